package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"nightshift/migrations"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

const versionTable = privateSchema + ".schema_versions"

// Flag explains one flag, for the view of the same name.
type Flag struct {
	AppliesTo, Name string
	Spoils          bool
	Meaning         string
}

// SchemaVersion is the version of the schema that this program works with.
func SchemaVersion() int {
	files, _ := fs.Glob(migrations.Files, "*.sql") // the pattern is valid
	return len(files)
}

func (db *DB) schemaVersion(ctx context.Context) (int, error) {
	var exists bool
	err := db.pool.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", versionTable).Scan(&exists)
	if err != nil || !exists {
		return 0, err
	}
	var version int
	if err := db.pool.QueryRow(ctx, "SELECT max(version_id) FROM "+versionTable).Scan(&version); err != nil {
		return 0, err
	}
	if version > SchemaVersion() {
		return 0, fmt.Errorf("the catalog has schema version %d and this program knows up to %d: upgrade nightshift",
			version, SchemaVersion())
	}
	return version, nil
}

// Check fails unless the schema is exactly this program's.
func (db *DB) Check(ctx context.Context) error {
	version, err := db.schemaVersion(ctx)
	if err == nil && version < SchemaVersion() {
		err = fmt.Errorf("the catalog has schema version %d and this program needs %d: run nightshift migrate",
			version, SchemaVersion())
	}
	return err
}

// Migrate brings the schema up to date, gives each survey its view, explains
// the flags of galaxies and tiles and the further ones given, and grants the
// reader role its access. Several processes may call it at once.
func (db *DB) Migrate(ctx context.Context, surveys []*survey.Profile, flags []Flag) error {
	// The lock is held by a transaction of its own, since goose and River
	// commit as they go.
	return db.transact(ctx, func(guard pgx.Tx) error {
		if err := lock(ctx, guard, lockMigration); err != nil {
			return err
		}
		if err := db.applyMigrations(ctx); err != nil {
			return err
		}
		for _, p := range surveys {
			if err := registerSurvey(ctx, guard, p); err != nil {
				return fmt.Errorf("making the view of survey %s: %w", p.Name, err)
			}
		}
		if err := explainFlags(ctx, guard, flags); err != nil {
			return err
		}
		_, err := guard.Exec(ctx, "CALL internal.grant_access()")
		return err
	})
}

func (db *DB) applyMigrations(ctx context.Context) error {
	version, err := db.schemaVersion(ctx)
	if err != nil {
		return err
	}
	if version == 0 {
		if _, err := db.pool.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+privateSchema); err != nil {
			return fmt.Errorf("creating the catalog (the user has to own the database): %w", err)
		}
	}
	jobs, err := rivermigrate.New(riverpgxv5.New(db.pool),
		&rivermigrate.Config{Schema: privateSchema, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := jobs.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrating the job queue: %w", err)
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(db.pool), migrations.Files,
		goose.WithTableName(versionTable))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return errors.Join(err, provider.Close())
}

func explainFlags(ctx context.Context, tx pgx.Tx, more []Flag) error {
	flags := append([]Flag{
		{"tiles", survey.BadSeeing, true, "The seeing in some band is worse than the survey's limit."},
		{"tiles", survey.Shallow, true, "Some band is shallower than the survey's limit."},
	}, more...)
	for _, f := range source.FlagTable {
		flags = append(flags, Flag{"galaxies", f.Name, f.Spoils, f.Meaning})
	}
	var batch pgx.Batch
	for _, f := range flags {
		batch.Queue(`INSERT INTO internal.flags VALUES ($1, $2, $3, $4)
			ON CONFLICT (applies_to, flag) DO UPDATE SET spoils = $3, meaning = $4`,
			f.AppliesTo, f.Name, f.Spoils, f.Meaning)
	}
	return tx.SendBatch(ctx, &batch).Close()
}
