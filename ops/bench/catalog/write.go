package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"nightshift/catalog"
	"nightshift/preprocess/survey"
)

const writers = 4

// load grows the catalog, and gives q3c the same galaxies at its best: in one
// plain table, in the order of its index.
func (b *bench) load(ctx context.Context) error {
	if err := b.exec(ctx, `CREATE EXTENSION IF NOT EXISTS q3c`, `DROP TABLE IF EXISTS peer`); err != nil {
		return err
	}
	if err := b.db.Migrate(ctx, []*survey.Profile{sdss}, nil); err != nil {
		return err
	}
	if err := b.db.ImportModel(ctx, catalog.NewModel{Name: model, Kind: "photoz", Scope: sdss.Name, Origin: catalog.Imported}, []byte{0}, ""); err != nil {
		return err
	}
	var rows int
	if err := b.conn.QueryRow(ctx, `SELECT coalesce(sum(objects), 0) FROM tiles`).Scan(&rows); err != nil {
		return err
	}
	for rows < b.rows {
		s, err := b.write(ctx, min(10*cellsInStripe, (b.rows-rows)/meanTile+1))
		if err != nil {
			return err
		}
		rows += s.rows
		fmt.Printf("loaded %d rows: %v\n", rows, s)
	}
	return b.exec(ctx, `SET work_mem = '512MB'`,
		`CREATE UNLOGGED TABLE peer AS SELECT * FROM galaxies ORDER BY q3c_ang2ipix(ra, "dec")`,
		`CREATE INDEX ON peer (q3c_ang2ipix(ra, "dec"))`, `VACUUM ANALYZE`)
}

func (b *bench) timeWriting(ctx context.Context) error {
	if _, err := b.write(ctx, cellsInStripe); err != nil { // warms the server
		return err
	}
	s, err := b.write(ctx, 3*cellsInStripe)
	if err == nil {
		fmt.Printf("writing %d more rows: %v\n", s.rows, s)
	}
	return err
}

// stint is a spell of writing.
type stint struct {
	rows, tiles int
	took, cpu   time.Duration
}

func (s stint) String() string {
	return fmt.Sprintf("%.0f a second; %.0f a second of CPU, or %.1f ms a tile",
		float64(s.rows)/s.took.Seconds(), float64(s.rows)/s.cpu.Seconds(), 1000*s.cpu.Seconds()/float64(s.tiles))
}

// write times writeTiles. Its CPU time is that of this process and of the
// server's, but for autovacuum.
func (b *bench) write(ctx context.Context, tiles int) (s stint, err error) {
	cpu := func() time.Duration {
		var pids []int32
		err = errors.Join(err, b.conn.QueryRow(ctx, `SELECT array_agg(pid) FROM pg_stat_activity
			WHERE backend_type <> 'autovacuum worker'`).Scan(&pids))
		return cpuTime(append(pids, int32(os.Getpid()))...)
	}
	used, began := cpu(), time.Now()
	if err == nil {
		s.rows, err = b.writeTiles(ctx, tiles)
	}
	s.tiles, s.took, s.cpu = tiles, time.Since(began), cpu()-used
	return s, err
}

// writeTiles takes the next tiles through the ledger and the writer, as the daemon
// does. The time includes making them up.
func (b *bench) writeTiles(ctx context.Context, tiles int) (int, error) {
	var recorded int
	if err := b.conn.QueryRow(ctx, `SELECT count(*) FROM internal.tiles`).Scan(&recorded); err != nil {
		return 0, err
	}
	news := make([]catalog.Announcement, tiles)
	for i := range news {
		news[i] = catalog.Announcement{Kind: catalog.KindTile, Survey: sdss.Name, Name: tileName(recorded + i), Whole: true, Priority: catalog.Live}
	}
	if err := b.db.Record(ctx, news, time.Hour); err != nil {
		return 0, err
	}
	type job struct {
		Tile, Job int64
		Number    int
	}
	found, _ := b.conn.Query(ctx, `SELECT tile_id, job_id, left(name, 6)::int * $1 + right(name, 4)::int
		FROM internal.tiles WHERE state <> 'done' ORDER BY name`, cellsInStripe) // CollectRows returns the error
	jobs, err := pgx.CollectRows(found, pgx.RowToStructByPos[job])
	if err != nil {
		return 0, err
	}
	var written atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for _, j := range jobs {
		group.Go(func() error {
			claim, err := b.db.Claim(ctx, j.Tile, j.Job)
			if err != nil {
				return err
			}
			result := observe(j.Number)
			written.Add(int64(len(result.Observations)))
			return b.db.WriteTile(ctx, claim, result)
		})
	}
	err = group.Wait()
	return int(written.Load()), err
}
