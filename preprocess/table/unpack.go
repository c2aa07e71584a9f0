package table

import (
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// unpack returns the content of gzip, bzip2, zstd or zip data, and other data as it is.
func unpack(data []byte) ([]byte, error) {
	// Tables shrink by less than this. Anything more is measured before it is
	// kept, so that a bomb is refused without filling the memory.
	const usualRatio = 16
	limit := min(usualRatio*len(data), MaxBytes)
	content, size, err := unpackUpTo(data, limit)
	if err == nil && size > limit && size <= MaxBytes {
		content, size, err = unpackUpTo(data, size)
	}
	if size > MaxBytes {
		return nil, errTooLarge
	}
	return content, err
}

// unpackUpTo keeps at most limit bytes, and counts to just past MaxBytes.
func unpackUpTo(data []byte, limit int) (content []byte, size int, err error) {
	var r io.ReadCloser
	switch packed := bytes.NewReader(data); {
	case hasPrefix(data, "\x1f\x8b"):
		r, err = gzip.NewReader(packed)
	case hasPrefix(data, "BZh") && hasPrefix(data[min(4, len(data)):], "1AY&SY"):
		r = io.NopCloser(bzip2.NewReader(packed))
	case hasPrefix(data, "\x28\xb5\x2f\xfd"):
		var z *zstd.Decoder
		if z, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)); err == nil {
			r = z.IOReadCloser()
		}
	case hasPrefix(data, "PK\x03\x04"):
		if r, err = openOnlyMember(packed); err != nil {
			return nil, 0, err
		}
	default:
		return data, len(data), nil
	}
	var rest int64
	if err == nil {
		defer r.Close()
		if content, err = io.ReadAll(io.LimitReader(r, int64(limit))); err == nil {
			rest, err = io.Copy(io.Discard, io.LimitReader(r, int64(MaxBytes+1-len(content))))
		}
	}
	if err != nil {
		return nil, 0, fmt.Errorf("the compressed file is truncated or damaged: %w", err)
	}
	return content, len(content) + int(rest), nil
}

var errWorkbook = errors.New("this is a spreadsheet's own format: save it as CSV, with any column of ids formatted as text")

func openOnlyMember(data *bytes.Reader) (io.ReadCloser, error) {
	archive, err := zip.NewReader(data, data.Size())
	if err != nil {
		return nil, fmt.Errorf("the zip file is truncated or damaged: %w", err)
	}
	files := slices.DeleteFunc(archive.File, func(f *zip.File) bool {
		return strings.HasSuffix(f.Name, "/") || strings.HasPrefix(path.Base(f.Name), ".")
	})
	if slices.ContainsFunc(files, func(f *zip.File) bool { return f.Name == "xl/workbook.xml" || f.Name == "mimetype" }) {
		return nil, errWorkbook
	}
	if len(files) != 1 {
		return nil, fmt.Errorf("the zip file holds %d files: unpack it, and name the table", len(files))
	}
	return files[0].Open()
}

func hasPrefix(data []byte, prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
