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

// eachRow passes the values of each row to use. A null is one value.
func (c parquetColumn) eachRow(use func(row []parquet.Value) error) (err error) {
	defer describeParquetFailure(&err)
	if err := c.checkPages(); err != nil {
		return err
	}
	rows, isFlat := 0, c.MaxRepetitionLevel() == 0
	var list []parquet.Value // the row so far, which may span batches
	emit := func(row []parquet.Value) error {
		if rows++; rows > c.rows {
			return fmt.Errorf("the column has more than the table's %d rows", c.rows)
		}
		return use(row)
	}
	err = c.eachBatch(func(values []parquet.Value) (err error) {
		for i := 0; i < len(values) && err == nil; i++ {
			if isFlat {
				err = emit(values[i : i+1])
				continue
			}
			if values[i].RepetitionLevel() == 0 && len(list) > 0 {
				err, list = emit(list), list[:0]
			}
			if list = append(list, values[i].Clone()); len(list) > MaxColumns {
				return checkSize(1, len(list))
			}
		}
		return err
	})
	if err == nil && len(list) > 0 {
		err = emit(list)
	}
	if err == nil && rows < c.rows {
		return fmt.Errorf("the column has %d of the table's %d rows", rows, c.rows)
	}
	return err
}
