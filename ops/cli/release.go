package cli

import (
	"strconv"
	"time"

	"nightshift/ops/config"
)

type releaseCmd struct {
	Create releaseCreateCmd `cmd:"" help:"Freeze a copy of the catalog, for a paper to cite."`
	List   releaseListCmd   `cmd:"" help:"List the releases, oldest first."`
}

type releaseCreateCmd struct {
	Name string `arg:"" help:"Name of the release, such as dr1."`
	JSON bool   `name:"json" help:"Print JSON."`
	config.Database
}

func (c *releaseCreateCmd) Run(e *env) error {
	db, err := c.Catalog(e.ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	release, err := db.CreateRelease(e.ctx, c.Name)
	if err != nil {
		return err
	}
	if c.JSON {
		return e.printJSON(release)
	}
	e.printf("Release %s holds %d galaxies: SELECT * FROM %s.galaxies\n", release.Name, release.Galaxies, release.Schema)
	return nil
}

type releaseListCmd struct {
	JSON bool `name:"json" help:"Print JSON."`
	config.Database
}

func (c *releaseListCmd) Run(e *env) error {
	db, err := c.Catalog(e.ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	releases, err := db.Releases(e.ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		return e.printJSON(releases)
	}
	rows := [][]string{{"RELEASE", "SCHEMA", "CREATED", "GALAXIES"}}
	for _, r := range releases {
		rows = append(rows, []string{r.Name, r.Schema, r.CreatedAt.UTC().Format(time.RFC3339), strconv.FormatInt(r.Galaxies, 10)})
	}
	e.printTable(rows)
	return nil
}
