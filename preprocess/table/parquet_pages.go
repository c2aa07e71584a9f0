package table

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// checkPages compares the size that each page claims with the footer's, because
// the library allocates it unseen.
func (c parquetColumn) checkPages() error {
	var total int64
	for _, group := range c.footer.RowGroups {
		chunk := &group.Columns[c.Index()].MetaData
		start := chunk.DataPageOffset
		if chunk.DictionaryPageOffset > 0 {
			start = chunk.DictionaryPageOffset
		}
		if total += chunk.TotalUncompressedSize; total > MaxBytes {
			return errTooLarge
		}
		for pages := c.data[start:][:chunk.TotalCompressedSize]; len(pages) > 0; {
			var header format.PageHeader
			in := new(thrift.CompactProtocol).NewReaderFromBytes(pages)
			if err := thrift.NewDecoder(in).Decode(&header); err != nil {
				return err
			}
			if int64(header.UncompressedPageSize) > chunk.TotalUncompressedSize || header.CompressedPageSize < 0 {
				return errors.New("it is damaged (a page is larger than its column)")
			}
			pages = pages[in.BytesRead()+int(header.CompressedPageSize):]
		}
	}
	return nil
}

// eachBatch passes the column's values to use, which must not keep them.
func (c parquetColumn) eachBatch(use func([]parquet.Value) error) error {
	pages, buffer := c.Pages(), make([]parquet.Value, 1024)
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for values := page.Values(); err == nil; {
			var n int
			n, err = values.ReadValues(buffer)
			if err := use(buffer[:n]); err != nil {
				return err
			}
		}
		if parquet.Release(page); !errors.Is(err, io.EOF) {
			return err
		}
	}
}

func (c parquetColumn) isList() bool { return c.MaxRepetitionLevel() > 0 }

// eachRun passes to use the values of each list, or those of many rows if the
// column holds no lists. A null is one value.
func (c parquetColumn) eachRun(use func(run []parquet.Value) error) (err error) {
	defer describeParquetFailure(&err)
	if err := c.checkPages(); err != nil {
		return err
	}
	rows := 0
	var list []parquet.Value // the row so far, which may span batches
	emit := func(run []parquet.Value, n int) error {
		if rows += n; rows > c.rows {
			return fmt.Errorf("the column has more than the table's %d rows", c.rows)
		}
		return use(run)
	}
	err = c.eachBatch(func(values []parquet.Value) (err error) {
		if !c.isList() {
			return emit(values, len(values))
		}
		for i := 0; i < len(values) && err == nil; i++ {
			if values[i].RepetitionLevel() == 0 && len(list) > 0 {
				err, list = emit(list, 1), list[:0]
			}
			if list = append(list, values[i].Clone()); len(list) > MaxColumns {
				return checkSize(1, len(list))
			}
		}
		return err
	})
	if err == nil && len(list) > 0 {
		err = emit(list, 1)
	}
	if err == nil && rows < c.rows {
		return fmt.Errorf("the column has %d of the table's %d rows", rows, c.rows)
	}
	return err
}
