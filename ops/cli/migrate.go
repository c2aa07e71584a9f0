package cli

import (
	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/ops/config"
)

type migrateCmd struct {
	config.Database
}

func (c *migrateCmd) Run(e *env) error {
	db, err := c.Connect(e.ctx, 0)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := pipeline.Prepare(e.ctx, db, e.settings.Surveys); err != nil {
		return err
	}
	e.printf("The catalog has schema version %d.\n", catalog.SchemaVersion())
	return nil
}
