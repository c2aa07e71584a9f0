package cli

import (
	"cmp"
	"path/filepath"

	"nightshift/preprocess/dust"
)

type dustFetchCmd struct {
	Dir string `arg:"" optional:"" default:"sfd" help:"Folder to keep the maps in (default: ${default})."`
	URL string `help:"Folder of a mirror to download from, in place of github.com/kbarbary/sfddata."`
}

func (c *dustFetchCmd) Run(e *env) error {
	report := e.progress()
	for _, file := range dust.SFDFiles {
		fetched, err := file.Fetch(e.ctx, cmp.Or(c.URL, dust.SFDSource), c.Dir, func(mib int) {
			report.Report(file.Name, mib, file.MiB, "MiB")
		})
		if err != nil {
			return err
		}
		if !fetched {
			e.notef("%s is already there, and verified", file.Name)
		}
	}
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return err
	}
	e.notef("The maps are verified. Give their folder to --dust:")
	e.printf("%s\n", dir)
	return nil
}
