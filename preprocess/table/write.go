package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// encoder turns rows into bytes. Where a format's header depends on the rows,
// those go to a spool, from which finish writes the file.
type encoder struct {
	header string
	// appendRow is called from several goroutines at once.
	appendRow func(dst []byte, fields []Field, row []cell) []byte
	footer    string
	finish    func(out io.Writer, rows *spool) error
}

func newEncoder(format Format, fields []Field) (encoder, error) {
	switch format {
	case CSV:
		return plainCSV.encoder("", fields), nil
	case ECSV:
		return enhancedCSV.encoder(ecsvComments(fields), fields), nil
	case VOTable:
		return voTableEncoder(fields), nil
	case FITS:
		return encoder{appendRow: appendSpooled, finish: writeFITS}, nil
	case Parquet:
		return encoder{appendRow: appendSpooled, finish: writeParquet}, nil
	}
	return encoder{}, fmt.Errorf("cannot write the format %q", format)
}

const writeBuffer = 256 << 10

// Writer writes a table row by row, in memory that does not grow with the rows.
// FITS and Parquet rows wait in a temporary file until Close.
type Writer struct {
	encoder
	out    io.Writer
	spool  *spool        // or nil
	stream *bufio.Writer // into the spool, or else out
	// chunks holds one for each goroutine that may encode.
	chunks chan *chunk
	closed bool
	// file is the temporary file that Close renames to path, if Create made it.
	file *os.File
	path string
}

// chunk is where one goroutine encodes rows.
type chunk struct {
	row     *Row
	rows    int
	bytes   []byte
	extents []extent
}

// NewWriter starts a table on w. Close completes it, and leaves w open.
func NewWriter(w io.Writer, format Format, fields []Field) (*Writer, error) {
	return newWriter(w, format, fields, "")
}

func newWriter(out io.Writer, format Format, fields []Field, spoolDir string) (*Writer, error) {
	if err := checkFields(fields); err != nil {
		return nil, err
	}
	e, err := newEncoder(format, fields)
	if err != nil {
		return nil, err
	}
	w := &Writer{encoder: e, out: out, chunks: make(chan *chunk, runtime.GOMAXPROCS(0)+1)}
	if e.finish != nil {
		if w.spool, err = newSpool(fields, spoolDir); err != nil {
			return nil, err
		}
		out = w.spool.file
	}
	for range cap(w.chunks) {
		w.chunks <- &chunk{row: newRow(fields), extents: make([]extent, len(fields))}
	}
	w.stream = bufio.NewWriterSize(out, writeBuffer)
	_, _ = w.stream.WriteString(e.header) // The stream keeps its error.
	return w, nil
}

// Create starts a table in the format that path's suffix names. The file
// appears, whole, at Close; until then an older file of that name is untouched.
func Create(path string, fields []Field) (*Writer, error) {
	format, err := FormatOf(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Create(fmt.Sprintf("%s.%d.partial", path, os.Getpid()))
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	// That folder has room for the table, which the system's may not.
	w, err := newWriter(file, format, fields, filepath.Dir(path))
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	w.file, w.path = file, path
	return w, nil
}

// Write adds a row, with a value for each field as Row.Value takes them.
func (w *Writer) Write(values ...any) error {
	c := <-w.chunks
	defer func() { w.chunks <- c }()
	err := w.encode(c, 0, 1, func(_ int, row *Row) {
		for _, value := range values {
			row.Value(value)
		}
	})
	if err != nil {
		return err
	}
	return w.emit(c)
}

// WriteRows adds n rows in order, encoding them on all cores: fill is called
// from several goroutines at once, and gives row i its values.
func (w *Writer) WriteRows(n int, fill func(i int, row *Row)) error {
	const rowsPerChunk = 2048
	return inTurns((n+rowsPerChunk-1)/rowsPerChunk, w.chunks,
		func(job int, c *chunk) error {
			return w.encode(c, job*rowsPerChunk, min(n, (job+1)*rowsPerChunk), fill)
		},
		func(_ int, c *chunk) error { return w.emit(c) })
}

func (w *Writer) encode(c *chunk, from, to int, fill func(int, *Row)) error {
	if w.closed {
		return os.ErrClosed
	}
	c.bytes, c.rows = c.bytes[:0], to-from
	clear(c.extents)
	for i := from; i < to; i++ {
		fill(i, c.row)
		if err := c.row.end(); err != nil {
			return err
		}
		c.bytes = w.appendRow(c.bytes, c.row.fields, c.row.cells)
		if w.spool != nil {
			measure(c.extents, c.row.fields, c.row.cells)
		}
	}
	return nil
}

func (w *Writer) emit(c *chunk) error {
	if w.spool != nil {
		w.spool.count(c)
	}
	_, err := w.stream.Write(c.bytes)
	return err
}

// Close completes the table. It does nothing after a Close or Discard.
func (w *Writer) Close() error {
	if w.closed {
		return nil
	}
	defer w.Discard()
	_, _ = w.stream.WriteString(w.footer) // The stream keeps its error.
	err := w.stream.Flush()
	if err == nil && w.spool != nil {
		err = w.finish(w.out, w.spool)
	}
	if err != nil || w.file == nil {
		return err
	}
	if err := w.file.Close(); err != nil {
		return err
	}
	return os.Rename(w.file.Name(), w.path)
}

// Discard gives up a table that is not closed, and leaves no partial file.
// Defer it after Create or NewWriter.
func (w *Writer) Discard() {
	if w.closed {
		return
	}
	w.closed = true
	if w.spool != nil {
		_ = w.spool.file.Close()
	}
	if w.file != nil {
		// Both fail, harmlessly, when Close has renamed the file.
		_ = w.file.Close()
		_ = os.Remove(w.file.Name())
	}
}
