// Package fetch reads announced files from folders, HTTP(S) servers and S3,
// and only from under the configured sources.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// MaxBytes is the largest file that is read.
const MaxBytes = 4 << 30

// stallTimeout is how long a server may stay silent.
const stallTimeout = time.Minute

// An error is permanent unless it is Down or ErrInterrupted.
var (
	errUnavailable = errors.New("the source is unavailable")
	// ErrInterrupted says that reading this file failed in a way that may pass.
	ErrInterrupted = errors.New("the download failed")
	// ErrOutside says that a URI lies under no source.
	ErrOutside = errors.New("it lies outside the configured sources")
)

// scheme is one kind of store.
type scheme interface {
	// allow adds a source.
	allow(prefix string) error
	// open returns a file's content and its size, or -1 if that is not known.
	open(ctx context.Context, uri string) (io.ReadCloser, int64, error)
	// list yields the URIs below a prefix. A URI that is no prefix yields itself.
	list(ctx context.Context, uri string) iter.Seq2[string, error]
}

// Store reads files. It is safe for concurrent use.
type Store struct {
	folders folders
	web     *web
	buckets buckets
	sources []string
}

// New returns a store of the given sources. It touches none of them.
func New(sources []string, s3 S3) (*Store, error) {
	s := &Store{web: newWeb(), buckets: buckets{config: s3}, sources: sources}
	for _, source := range sources {
		kind, err := s.schemeOf(source)
		if err == nil {
			err = kind.allow(source)
		}
		if err != nil {
			return nil, fmt.Errorf("source %s: %w", Redact(source), err)
		}
	}
	return s, nil
}

// Sources returns the sources as they were given. Redact each to show it.
func (s *Store) Sources() []string { return s.sources }

func (s *Store) schemeOf(uri string) (scheme, error) {
	switch schemeName(uri) {
	case "", "file":
		return &s.folders, nil
	case "http", "https":
		return s.web, nil
	case "s3":
		return &s.buckets, nil
	}
	return nil, errors.New("only paths and file://, http://, https:// and s3:// are read")
}

func schemeName(uri string) string {
	name, _, ok := strings.Cut(uri, "://")
	if !ok || strings.Contains(name, "/") {
		return ""
	}
	return strings.ToLower(name)
}

// File is an open file that has not been read.
type File struct {
	// Size is the length in bytes, or -1 if the server does not say.
	Size int64

	uri    string
	body   io.ReadCloser
	cancel context.CancelFunc
}

// Open opens the file at a URI. Its errors name the URI, without secrets.
func (s *Store) Open(ctx context.Context, uri string) (*File, error) {
	f := &File{uri: uri}
	kind, err := s.schemeOf(uri)
	if err != nil {
		return nil, f.fault(err)
	}
	ctx, f.cancel = context.WithCancel(ctx)
	if f.body, f.Size, err = kind.open(ctx, uri); err != nil {
		f.cancel()
		return nil, f.fault(err)
	}
	if f.Size > MaxBytes {
		f.Close()
		return nil, f.fault(errTooLarge)
	}
	return f, nil
}

var errTooLarge = fmt.Errorf("it is larger than the limit of %d GiB", MaxBytes>>30)

func (f *File) fault(err error) error { return fmt.Errorf("%s: %w", Redact(f.uri), err) }

// Close releases the file.
func (f *File) Close() {
	_ = f.body.Close() // nothing was written
	f.cancel()
}

// Disk returns a local file itself, which is open until Close, or nil for a download.
func (f *File) Disk() *os.File {
	disk, _ := f.body.(*os.File)
	return disk
}

// ReadAll returns the content, in buffer if that has room.
func (f *File) ReadAll(buffer []byte) ([]byte, error) {
	stall := time.AfterFunc(stallTimeout, f.cancel)
	defer stall.Stop()
	body := watchedReader{f.body, stall}
	var err error
	switch {
	case f.Size < 0:
		buffer, err = io.ReadAll(io.LimitReader(body, MaxBytes+1))
	case int64(cap(buffer)) < f.Size:
		buffer = make([]byte, f.Size)
		fallthrough
	default:
		var n int
		if n, err = io.ReadFull(body, buffer[:f.Size]); err != nil {
			err = fmt.Errorf("after %d of %d bytes: %w", n, f.Size, err)
		}
		buffer = buffer[:n]
	}
	if err != nil {
		return nil, f.fault(fmt.Errorf("%w: %w", ErrInterrupted, err))
	}
	if int64(len(buffer)) > MaxBytes {
		return nil, f.fault(errTooLarge)
	}
	return buffer, nil
}

// watchedReader restarts a timer whenever data arrives.
type watchedReader struct {
	io.Reader
	stall *time.Timer
}

func (r watchedReader) Read(p []byte) (int, error) {
	defer r.stall.Reset(stallTimeout)
	return r.Reader.Read(p)
}

// List yields the URI of each file below a folder or bucket prefix, those of
// one folder together. The URI of a file yields that file.
func (s *Store) List(ctx context.Context, uri string) iter.Seq2[string, error] {
	kind, err := s.schemeOf(uri)
	if err != nil {
		return func(yield func(string, error) bool) { yield("", fmt.Errorf("%s: %w", Redact(uri), err)) }
	}
	return kind.list(ctx, uri)
}

// Redact returns a URI without its user, password and query.
func Redact(uri string) string {
	if name := schemeName(uri); name == "" || name == "s3" {
		return uri
	}
	u, err := url.Parse(uri)
	if err != nil {
		return schemeName(uri) + "://(malformed)"
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return u.String()
}

// Path returns the decoded path of a URI, or its bucket and key. The last
// element is the file's name.
func Path(uri string) string {
	switch schemeName(uri) {
	case "":
		return uri
	case "s3":
		return uri[len("s3://"):]
	}
	u, err := url.Parse(uri)
	if err != nil {
		return ""
	}
	return u.Path
}

// Base returns the name of the file at a URI.
func Base(uri string) string { return path.Base(Path(uri)) }

// Local reports whether a URI is a path or a file:// URI.
func Local(uri string) bool { return schemeName(uri) == "" || schemeName(uri) == "file" }

// URI returns a path as an absolute file:// URI, and any URI as it is.
func URI(pathOrURI string) (string, error) {
	if schemeName(pathOrURI) != "" {
		return pathOrURI, nil
	}
	absolute, err := filepath.Abs(pathOrURI)
	return (&url.URL{Scheme: "file", Path: absolute}).String(), err
}

// under reports whether a slash-separated path is prefix or lies below it. A
// path with a ".." element lies below nothing: servers differ on its meaning.
func under(name, prefix string) bool {
	if strings.Contains("/"+strings.ReplaceAll(name, `\`, "/")+"/", "/../") {
		return false
	}
	prefix = strings.TrimSuffix(prefix, "/")
	return name == prefix || strings.HasPrefix(name, prefix+"/")
}
