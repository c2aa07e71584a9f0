package catalog

import "context"

// Server is what the Postgres server, and the user's rights on it, are like.
type Server struct {
	// Major is its version, and Schema the catalog's, or zero in an empty database.
	Major, Schema  int
	User, Database string
	// MayCreate says that the user can make schemas, and MayWrite that it can
	// change the ledger, if there is one.
	MayCreate, MayWrite bool
	ReadOnly, Durable   bool
	// Connections is the most that the server takes, and Wanted the most that this pool opens.
	Connections, Wanted int
	Pooled              bool
}

// Server asks the server about itself. It fails if the schema is newer than
// this program's.
func (db *DB) Server(ctx context.Context) (Server, error) {
	s := Server{Wanted: int(db.pool.Config().MaxConns), Pooled: db.pooled}
	err := db.pool.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_user, current_database(),
		has_database_privilege(current_database(), 'CREATE'),
		NOT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE (n.nspname, c.relname) = ('internal', 'tiles')
			AND NOT (has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'UPDATE'))),
		current_setting('transaction_read_only')::bool, current_setting('fsync')::bool, current_setting('max_connections')::int`,
	).Scan(&s.Major, &s.User, &s.Database, &s.MayCreate, &s.MayWrite, &s.ReadOnly, &s.Durable, &s.Connections)
	if err == nil && s.MayWrite {
		s.Schema, err = db.schemaVersion(ctx)
	}
	return s, err
}
