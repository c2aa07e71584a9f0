// Command catalog measures the catalog on a Postgres of its own, kept in DIR.
//
//	catalog DIR ROWS...
//
// It grows the catalog to each number of observations in turn, and there times
// writing, and searching against q3c.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"nightshift/catalog"
	"nightshift/ops/embedded"
	"nightshift/preprocess/survey"
)

// bench is a running server.
type bench struct {
	db   *catalog.DB
	conn *pgx.Conn
	// tiles and rows count what has been written.
	tiles, rows int
	// disagreements are the searches in which q3c found other rows.
	disagreements []error
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	var sizes []int
	for _, arg := range args[min(1, len(args)):] {
		size, err := strconv.Atoi(arg)
		if err != nil {
			return err
		}
		sizes = append(sizes, size)
	}
	if len(sizes) == 0 || !slices.IsSorted(sizes) || sizes[0] < cellsInStripe*meanTile {
		return fmt.Errorf("usage: catalog DIR ROWS..., rising from at least %d", cellsInStripe*meanTile)
	}
	b := new(bench)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// Commits are durable. Each query has one core, and JIT would only slow either side.
	server, err := embedded.StartPostgres(ctx, args[0], 0, func(string) {},
		"shared_buffers=3GB", "max_wal_size=6GB", "maintenance_work_mem=1GB", "random_page_cost=1.1", "jit=off",
		"max_parallel_workers_per_gather=0")
	if err != nil {
		return err
	}
	defer server.Signal(syscall.SIGQUIT) // nothing is kept, so a last checkpoint would be wasted
	if b.db, err = catalog.Open(ctx, server.URL, writers); err != nil {
		return err
	}
	defer b.db.Close()
	if b.conn, err = pgx.Connect(ctx, server.URL); err != nil {
		return err
	}
	defer b.conn.Close(ctx)
	if err := b.prepare(ctx); err != nil {
		return err
	}
	var writing []stint
	for _, size := range sizes {
		s, err := b.measure(ctx, size)
		if err != nil {
			return err
		}
		writing = append(writing, s)
	}
	fmt.Println()
	for i, s := range writing {
		fmt.Printf("writing the last %d of %d rows: %v; %+.0f%% from the first size (%+.0f%% by CPU)\n",
			s.rows, sizes[i], s, 100*(s.rate(s.took)/writing[0].rate(writing[0].took)-1), 100*(s.rate(s.cpu)/writing[0].rate(writing[0].cpu)-1))
	}
	return errors.Join(b.disagreements...)
}

func (b *bench) prepare(ctx context.Context) error {
	if err := b.exec(ctx, `CREATE EXTENSION q3c`); err != nil {
		return err
	}
	var versions string
	if err := b.conn.QueryRow(ctx, `SELECT 'Postgres ' || current_setting('server_version') || ', q3c ' || q3c_version()`).Scan(&versions); err != nil {
		return err
	}
	fmt.Printf("%s; %d writers on %d cores\n", versions, writers, runtime.NumCPU())
	if err := b.db.Migrate(ctx, []*survey.Profile{sdss}, nil); err != nil {
		return err
	}
	return b.db.ImportModel(ctx, catalog.NewModel{Name: model, Kind: "photoz", Scope: sdss.Name, Origin: catalog.Imported}, []byte{0}, "")
}

// measure grows the catalog and searches it. It returns the last of the writing.
func (b *bench) measure(ctx context.Context, size int) (stint, error) {
	last, err := b.grow(ctx, size)
	if err != nil {
		return last, err
	}
	for _, step := range []func(context.Context) error{b.copyForPeer, b.describe, b.timeCones, b.timeCrossMatch} {
		if err := step(ctx); err != nil {
			return last, err
		}
	}
	return last, nil
}

func (b *bench) exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := b.conn.Exec(ctx, sql); err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
	}
	return nil
}

// cpuTime returns the processor time that processes have used so far. Unlike
// the time that passes, it hardly depends on what else the machine is doing.
func cpuTime(pids ...int32) (total time.Duration) {
	for _, pid := range pids {
		var used unix.Timespec
		if unix.ClockGettime(^pid<<3|2, &used) == nil { // Linux's clock of a process
			total += time.Duration(used.Nano())
		}
	}
	return total
}

func (b *bench) describe(ctx context.Context) error {
	var rows, galaxies, heap, indexes float64
	err := b.conn.QueryRow(ctx, `SELECT (SELECT sum(objects) FROM tiles), (SELECT reltuples FROM pg_class WHERE relname = 'peer'),
		sum(pg_table_size(relid)), sum(pg_indexes_size(relid)) FROM pg_partition_tree('internal.observations')`,
	).Scan(&rows, &galaxies, &heap, &indexes)
	if err == nil {
		fmt.Printf("\n%.0f observations of %.0f galaxies; bytes a row: %.0f of table and %.0f of indexes\n", rows, galaxies, heap/rows, indexes/rows)
	}
	return err
}
