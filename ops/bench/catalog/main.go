// Command catalog measures the catalog on a Postgres of its own, kept in DIR.
//
//	catalog load DIR ROWS   grows it to ROWS observations and copies its galaxies for q3c
//	catalog time DIR ROWS   times searches of those, then the writing of further tiles
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"nightshift/catalog"
	"nightshift/ops/embedded"
)

// bench is a running server, and the size that is being measured.
type bench struct {
	db   *catalog.DB
	conn *pgx.Conn
	rows int
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	steps := map[string]func(*bench, context.Context) error{"load": (*bench).load, "time": (*bench).time}
	if len(args) != 3 || steps[args[0]] == nil {
		return errors.New("usage: catalog load|time DIR ROWS")
	}
	b := new(bench)
	if b.rows, err = strconv.Atoi(args[2]); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// Commits are durable. Each query has one core, and JIT would only slow either side.
	server, err := embedded.StartPostgres(ctx, args[1], 0, func(string) {},
		"shared_buffers=3GB", "max_wal_size=6GB", "maintenance_work_mem=512MB", "random_page_cost=1.1", "jit=off",
		"max_parallel_workers_per_gather=0")
	if err != nil {
		return err
	}
	defer server.Stop()
	if b.db, err = catalog.Open(ctx, server.URL, writers); err != nil {
		return err
	}
	defer b.db.Close()
	if b.conn, err = pgx.Connect(ctx, server.URL); err != nil {
		return err
	}
	defer b.conn.Close(ctx)
	return steps[args[0]](b, ctx)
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

func (b *bench) time(ctx context.Context) error {
	if err := b.describe(ctx); err != nil {
		return err
	}
	if err := b.timeSearches(ctx); err != nil {
		return err
	}
	return b.timeWriting(ctx)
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
