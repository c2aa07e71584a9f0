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
)

const writers = 4

// grow writes whole stripes, about a million rows at a time, until there are
// size rows. It returns the last two such stints together. Checkpoints and
// autovacuum run as they would in a night's work.
func (b *bench) grow(ctx context.Context, size int) (stint, error) {
	var earlier, last stint
	for b.rows < size {
		s, err := b.write(ctx, cellsInStripe*min(10, (size-b.rows)/(meanTile*cellsInStripe)+1))
		if err != nil {
			return s, err
		}
		earlier, last, b.rows, b.tiles = last, s, b.rows+s.rows, b.tiles+s.tiles
		fmt.Printf("%d rows: %v\n", b.rows, s)
	}
	return stint{earlier.rows + last.rows, earlier.tiles + last.tiles, earlier.took + last.took, earlier.cpu + last.cpu}, nil
}

// stint is a spell of writing.
type stint struct {
	rows, tiles int
	took, cpu   time.Duration
}

func (s stint) rate(in time.Duration) float64 { return float64(s.rows) / in.Seconds() }

func (s stint) String() string {
	return fmt.Sprintf("%.0f a second; %.0f a second of CPU, or %.1f ms a tile",
		s.rate(s.took), s.rate(s.cpu), 1000*s.cpu.Seconds()/float64(s.tiles))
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
	news := make([]catalog.Announcement, tiles)
	for i := range news {
		news[i] = catalog.Announcement{Kind: catalog.KindTile, Survey: sdss.Name, Name: tileName(b.tiles + i), Whole: true, Priority: catalog.Live}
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
