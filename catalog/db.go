// Package catalog holds all the SQL that the program runs: the tile ledger and
// its jobs, galaxies, cosmology, labels, models and releases.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
)

// privateSchema holds the tables, ours and River's. Readers cannot enter it. It
// is named for no likely user, whose search path would put it before the views.
const privateSchema = "internal"

// spareConnections serve what is not a tile worker: intake, River, heartbeats,
// a retraining run and its lock.
const spareConnections = 8

// ErrNotFound is wrapped by errors about a name that the catalog does not hold.
var ErrNotFound = errors.New("not in the catalog")

// DB is a connection pool to one catalog. It is safe for concurrent use.
type DB struct {
	pool   *pgxpool.Pool
	jobs   *river.Client[pgx.Tx] // inserts only
	pooled bool
}

// Open connects to the database at url, with room for the given number of
// concurrent tile workers. It does not look at the schema: see Migrate and Check.
func Open(ctx context.Context, url string, workers int) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx hides the password only in addresses that it can parse.
		return nil, errors.New("the database setting is not a Postgres address, such as postgres://user@host/name")
	}
	config.MaxConns = max(config.MaxConns, int32(workers+spareConnections))
	config.ConnConfig.RuntimeParams["application_name"] = "nightshift"
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	db := new(DB)
	if db.pooled, err = behindPooler(ctx, config.ConnConfig); err != nil {
		return nil, fmt.Errorf("connecting to Postgres: %w", err)
	}
	if db.pooled {
		// A named statement would be prepared on one server connection and run on another.
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	if db.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	if db.jobs, err = db.NewJobClient(&river.Config{
		Logger:        slog.New(slog.DiscardHandler),
		FetchCooldown: river.FetchCooldownMin, // also the least time between two calls to the workers
	}); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// behindPooler reports whether the address is that of a pooler such as
// PgBouncer, which greets a client with a process id of its own making.
func behindPooler(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx) //nolint:errcheck // the answer stands
	var pid uint32
	err = conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&pid)
	return pid != conn.PgConn().PID(), err
}

// Ping fails unless the database answers.
func (db *DB) Ping(ctx context.Context) error { return db.pool.Ping(ctx) }

// Close waits for the connections in use and closes the pool.
func (db *DB) Close() { db.pool.Close() }

// Unavailable reports whether err says that the database cannot be reached or
// cannot serve just now, so that the same call may succeed later.
func Unavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection, rollback, resources, shutdown, and a standby after a failover.
		class := pgErr.Code[:min(2, len(pgErr.Code))]
		return class == "08" || class == "40" || class == "53" || class == "57" || pgErr.Code == "25006"
	}
	_, network := errors.AsType[net.Error](err)
	return network || pgconn.SafeToRetry(err) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

func (db *DB) transact(ctx context.Context, work func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, db.pool, work)
}

// querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// list runs a query and returns its rows as structs, column by column.
func list[T any](ctx context.Context, q querier, sql string, args ...any) ([]T, error) {
	rows, _ := q.Query(ctx, sql, args...) // CollectRows returns the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// column runs a query of one column.
func column[T any](ctx context.Context, q querier, sql string, args ...any) ([]T, error) {
	rows, _ := q.Query(ctx, sql, args...) // CollectRows returns the error
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

// Classes of advisory lock. All are held by a transaction, so they work through
// PgBouncer and end with the process that took them.
const (
	lockMigration int32 = 0x4e530000 + iota
	lockImport
	lockLabels
	lockSky
	lockChampion
	lockRetrain
)

func lock(ctx context.Context, tx pgx.Tx, class int32) error {
	_, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1, 0)", class)
	return err
}

// known turns a number that is not finite into NULL.
func known(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

// knownEach is known for an array.
func knownEach(xs []float64) []*float64 {
	out := make([]*float64, len(xs))
	for i, x := range xs {
		out[i] = known(x)
	}
	return out
}

// text makes any bytes storable: Postgres takes neither NUL nor invalid UTF-8.
func text(s string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\uFFFD"), "\uFFFD")
}
