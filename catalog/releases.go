package catalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Release is a frozen copy of the catalog.
type Release struct {
	Name      string    `json:"release"`
	Schema    string    `json:"schema"`
	CreatedAt time.Time `json:"created_at"`
	Galaxies  int64     `json:"galaxies"`
}

// CreateRelease copies the catalog, as of one moment, into a schema of its own.
// Ingest goes on meanwhile.
func (db *DB) CreateRelease(ctx context.Context, name string) (Release, error) {
	var release []Release
	err := pgx.BeginTxFunc(ctx, db.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `CALL internal.create_release($1)`, text(name))
		if err == nil {
			release, err = list[Release](ctx, tx, `SELECT * FROM public.releases WHERE release = $1`, name)
		}
		return err
	})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.TableName == "releases" {
		if pgErr.ConstraintName == "releases_pkey" {
			return Release{}, fmt.Errorf("release %s exists, and a release never changes: choose another name", name)
		}
		return Release{}, fmt.Errorf("%q cannot name a release: use a lower-case letter, then up to 39 more, digits or underscores", name)
	}
	if err != nil {
		return Release{}, err
	}
	return release[0], nil
}

// Releases lists the releases, oldest first.
func (db *DB) Releases(ctx context.Context) ([]Release, error) {
	return list[Release](ctx, db.pool, `SELECT * FROM public.releases ORDER BY created_at`)
}
