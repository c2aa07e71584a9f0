package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"

	"nightshift/preprocess/fits"
)

const fitsMagic = "SIMPLE  ="

func parseFITS(data []byte) (*Table, error) {
	file, err := fits.Parse(data)
	if err != nil {
		return nil, err
	}
	return fitsTable(file)
}

// openFITS opens a file that is too large for memory, such as a whole survey's
// spectra. The garbage collector closes it with the table.
func openFITS(path string) (*Table, error) {
	disk, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer disk.Close()
	magic := make([]byte, len(fitsMagic))
	if _, err := io.ReadFull(disk, magic); err != nil || string(magic) != fitsMagic {
		return nil, fmt.Errorf("%s: %w", path, cmp.Or(err, errTooLarge))
	}
	file, err := fits.Open(path)
	if err != nil {
		return nil, err
	}
	t, err := fitsTable(file)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return t, nil
}

// fitsTable reads the first table, passing over the one of metadata that
// SExtractor puts before the catalogue.
func fitsTable(file *fits.File) (*Table, error) {
	if byColumn, _ := file.HDUs[0].Header.Bool("COLFITS"); byColumn {
		return nil, errors.New("the file is TOPCAT's colfits, with each column in one cell: save it as fits")
	}
	objects := &fits.File{}
	for _, hdu := range file.HDUs {
		if hdu.IsTable() && hdu.Name() != "LDAC_IMHEAD" {
			objects.HDUs = append(objects.HDUs, hdu)
		}
	}
	source, _, err := objects.FirstTable()
	if err != nil {
		return nil, err
	}
	t := &Table{Rows: source.Rows}
	if err := checkSize(t.Rows, 1); err != nil {
		return nil, err
	}
	if n := len(objects.HDUs); n > 1 && objects.HDUs[0].Name() != qpAncillary {
		t.Notes = append(t.Notes, "the file holds "+strconv.Itoa(n)+" tables; only the first is read")
	}
	for _, c := range source.Columns {
		t.Columns = append(t.Columns, fitsColumn(c, t.Rows))
	}
	return t, nil
}

func fitsColumn(c *fits.Column, rows int) *Column {
	if c.Type == fits.Text {
		return stringColumn(c.Name, c.Unit, c.Strings)
	}
	return numberColumn(c.Name, c.Unit, c.Repeat, func(exact bool) (numbers, error) {
		if err := checkSize(rows, c.Repeat); err != nil {
			return numbers{}, err
		}
		switch {
		case c.Type == fits.Bool || c.Type == fits.Bit:
			values, null, err := c.Bools()
			n := numbers{floats: make([]float64, len(values))}
			for i, v := range values {
				if null != nil && null[i] {
					n.floats[i] = math.NaN()
				} else if v {
					n.floats[i] = 1
				}
			}
			return n, err
		case exact && c.IsInteger():
			values, null, err := c.Int64s()
			return numbers{integers: values, null: null, unsigned: c.IsUint64()}, err
		}
		values, err := c.Float64s()
		return numbers{floats: values, single: c.Type == fits.Float32}, err
	})
}
