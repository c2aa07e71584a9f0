package announce

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// SDSSArchive is the folder of the SDSS Science Archive Server that holds
// frames/ and the photoObj tables.
const SDSSArchive = "https://data.sdss.org/sas/dr17/eboss/photoObj"

var sdssField = regexp.MustCompile(`^(\d{1,6})-([1-6])-(\d{1,4})$`)

// SDSSField returns the message of the field RUN-CAMCOL-FIELD, of rerun 301, in
// the archive or a mirror of it.
func SDSSField(archive, field string, withCatalog bool) (Message, error) {
	parts := sdssField.FindStringSubmatch(field)
	if parts == nil {
		return Message{}, fmt.Errorf("%q is not an SDSS field: write RUN-CAMCOL-FIELD, as 6122-1-13", field)
	}
	run, _ := strconv.Atoi(parts[1]) // the pattern allows only digits
	number, _ := strconv.Atoi(parts[3])
	archive, folder := strings.TrimSuffix(archive, "/"), fmt.Sprintf("301/%d/%s", run, parts[2])
	m := Message{Tile: fmt.Sprintf("%06d-%s-%04d", run, parts[2], number), Survey: "sdss",
		Images: map[string]string{}}
	for band := range strings.SplitSeq("ugriz", "") {
		m.Images[band] = fmt.Sprintf("%s/frames/%s/frame-%s-%s.fits.bz2", archive, folder, band, m.Tile)
	}
	if withCatalog {
		m.Catalog = fmt.Sprintf("%s/%s/photoObj-%s.fits", archive, folder, m.Tile)
	}
	return m, nil
}
