package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"nightshift/preprocess/table"
)

// Export streams the rows of one query into the table that create starts, and
// returns their number. Its memory does not grow with the rows. The query runs
// in a read-only transaction, and needs no more than the reader's role.
func (db *DB) Export(ctx context.Context, query string, create func([]table.Field) (*table.Writer, error)) (rows int, err error) {
	err = pgx.BeginTxFunc(ctx, db.pool, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		e := exporter{create: create}
		if err := e.describe(ctx, tx, query); err != nil {
			return err
		}
		err := e.stream(ctx, tx.Conn().PgConn(), query)
		rows = e.written
		return err
	})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Hint != "" {
		err = fmt.Errorf("%w. %s", err, pgErr.Hint)
	}
	return rows, err
}

// exporter gathers rows as Postgres sent them, and has a batch at a time encoded.
type exporter struct {
	create   func([]table.Field) (*table.Writer, error)
	fields   []table.Field
	decoders []decoder
	levels   []float64 // of z_quantiles

	// cells holds the batch row by row, with nil for NULL. Their bytes are in arena.
	cells   [][]byte
	arena   []byte
	writer  *table.Writer
	written int
}

// A batch is full at either of these.
const (
	batchCells = 1 << 18
	batchBytes = 4 << 20
)

// commentWithUnit is the form of comment that internal.describe writes.
var commentWithUnit = regexp.MustCompile(`(?s)^(.*?)(?: \[([^\]]+)\])?$`)

// describe names and explains each column. One that does not come straight from
// a relation, as those of cone() do not, is explained by the column of galaxies
// that has its name and type.
func (e *exporter) describe(ctx context.Context, tx pgx.Tx, query string) error {
	statement, err := tx.Conn().PgConn().Prepare(ctx, "", query, nil)
	if err != nil {
		return err
	}
	if len(statement.Fields) == 0 {
		return errors.New("the query returns no columns: give one SELECT")
	}
	var batch pgx.Batch
	batch.Queue(`SELECT public.quantile_levels()`).QueryRow(func(row pgx.Row) error { return row.Scan(&e.levels) })
	e.fields, e.decoders = make([]table.Field, len(statement.Fields)), make([]decoder, len(statement.Fields))
	taken := map[string]bool{}
	for i, f := range statement.Fields {
		name := f.Name
		for n := 2; taken[name]; n++ { // as after a join
			name = fmt.Sprintf("%s_%d", f.Name, n)
		}
		taken[name], e.decoders[i] = true, decoderOf(f.DataTypeOID)
		batch.Queue(`SELECT coalesce(col_description($1, $2), (SELECT col_description(attrelid, attnum) FROM pg_attribute
			WHERE $1 = 0 AND attrelid = 'public.galaxies'::regclass AND attname = $3 AND atttypid = $4), '')`,
			f.TableOID, f.TableAttributeNumber, f.Name, f.DataTypeOID,
		).QueryRow(func(row pgx.Row) error {
			var comment string
			err := row.Scan(&comment)
			parts := commentWithUnit.FindStringSubmatch(comment)
			e.fields[i] = table.Field{Name: name, Description: parts[1], Unit: parts[2], Kind: e.decoders[i].kind}
			return err
		})
	}
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return fmt.Errorf("reading the units (is this database a catalog?): %w", err)
	}
	return nil
}

func (e *exporter) stream(ctx context.Context, conn *pgconn.PgConn, query string) error {
	formats := make([]int16, len(e.decoders))
	for i, d := range e.decoders {
		formats[i] = d.format
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer func() {
		if e.writer != nil {
			e.writer.Discard()
		}
	}()
	e.arena = make([]byte, 0, 2*batchBytes)
	result := conn.ExecParams(ctx, query, nil, nil, nil, formats)
	var err error
	for err == nil && result.NextRow() {
		for _, value := range result.Values() {
			if value != nil {
				e.arena = append(e.arena, value...)
				value = e.arena[len(e.arena)-len(value):]
			}
			e.cells = append(e.cells, value)
		}
		if len(e.cells) >= batchCells || len(e.arena) >= batchBytes {
			err = e.flush()
		}
	}
	if err != nil {
		cancel() // or Close would read all the rest
	}
	if _, closeErr := result.Close(); err != nil || closeErr != nil {
		return cmp.Or(err, closeErr)
	}
	if err := e.flush(); err != nil {
		return err
	}
	return e.writer.Close()
}

// flush writes the batch. The table starts with the first, so a query that
// fails at once writes nothing.
func (e *exporter) flush() error {
	if e.writer == nil {
		e.markQuantiles()
		var err error
		if e.writer, err = e.create(e.fields); err != nil {
			return err
		}
	}
	width := len(e.fields)
	rows := len(e.cells) / width
	err := e.writer.WriteRows(rows, func(i int, row *table.Row) {
		for c, value := range e.cells[i*width:][:width] {
			if value == nil {
				row.Value(nil)
			} else {
				e.decoders[c].put(row, value)
			}
		}
	})
	e.cells, e.arena, e.written = e.cells[:0], e.arena[:0], e.written+rows
	return err
}

// markQuantiles gives z_quantiles its levels, unless the first batch shows that
// the query has sliced it.
func (e *exporter) markQuantiles() {
	c := slices.IndexFunc(e.fields, func(f table.Field) bool { return f.Name == "z_quantiles" && f.Kind == table.Vector })
	if c < 0 {
		return
	}
	for row := range slices.Chunk(e.cells, len(e.fields)) {
		if row[c] != nil && len(elements(row[c], decodeFloat4, 0)) != len(e.levels) {
			return
		}
	}
	e.fields[c].Width, e.fields[c].Levels = len(e.levels), e.levels
}
