// Package web is the daemon's read-only status page. All that it serves is in
// the binary.
package web

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/ops/monitor"
	"nightshift/preprocess/survey"
)

//go:embed assets pages
var files embed.FS

const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

const (
	// readers is how many pages may query the catalog at once, so that the
	// workers keep their connections.
	readers     = 2
	pageTimeout = 20 * time.Second
)

// Config is what the page needs of a daemon.
type Config struct {
	Monitor *monitor.Monitor
	// Fetcher gets a tile's files again, for thumbnails. Its DB is not used.
	Fetcher pipeline.Fetcher
	Surveys survey.Set
	// Loopback says that the listener is one. The page then answers only to
	// localhost and to addresses, so that a web site cannot read it by pointing a
	// name of its own at 127.0.0.1.
	Loopback bool
	Log      *slog.Logger
}

type site struct {
	Config
	pages   *template.Template
	reading chan struct{}
	summary monitor.Cached[*summary]
	sheets  *sheets
}

// New returns the handler of the pages and of what they load.
func New(c Config) http.Handler {
	s := &site{Config: c, reading: make(chan struct{}, readers), sheets: newSheets()}
	s.pages = template.Must(template.New("").Funcs(formats).ParseFS(files, "pages/*.html"))
	// Every page lies at the top, so that its relative links hold under a proxy's prefix.
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.page("tonight", s.tonight))
	mux.Handle("GET /tiles", s.page("tiles", s.tiles))
	mux.Handle("GET /tile", s.page("tile", s.tile))
	mux.Handle("GET /models", s.page("models", s.models))
	mux.HandleFunc("GET /thumbnails", s.thumbnails)
	mux.Handle("GET /assets/{name}", http.FileServerFS(files))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-cache")
		if s.Loopback && !localName(r.Host) {
			http.Error(w, "This page listens on loopback, and answers only to localhost or an IP address. A proxy must send one as Host.",
				http.StatusMisdirectedRequest)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func localName(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil || strings.EqualFold(host, "localhost")
}

// problem is an error that a visitor may be shown.
type problem struct {
	status int
	text   string
}

func (p problem) Error() string { return p.text }

// explain turns any error into a problem. Those of Postgres go only to the log.
func (s *site) explain(r *http.Request, err error) problem {
	if p, ok := errors.AsType[problem](err); ok {
		return p
	}
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		return problem{http.StatusNotFound, "The ledger has no such tile."}
	case r.Context().Err() != nil, errors.Is(err, context.DeadlineExceeded), catalog.Unavailable(err):
		return errNoCatalog
	}
	s.Log.Error("the status page failed", "path", r.URL.Path, "error", err)
	return problem{http.StatusInternalServerError, "The page failed. The daemon's log says why."}
}

var errNoCatalog = problem{http.StatusServiceUnavailable, "Postgres is not answering. Work resumes by itself when it does; nightshift doctor says what is wrong."}

// view makes what a page shows.
type view[T any] = func(ctx context.Context, db *catalog.DB, r *http.Request) (T, error)

// read runs a view once it is its turn.
func (s *site) read[T any](r *http.Request, v view[T]) (none T, _ error) {
	db := s.Monitor.Catalog()
	if db == nil {
		return none, errNoCatalog
	}
	ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
	defer cancel()
	select {
	case s.reading <- struct{}{}:
		defer func() { <-s.reading }()
		return v(ctx, db, r)
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// layout is what every page is given.
type layout struct {
	Name   string
	Health monitor.Health
	Body   any
}

func (s *site) page(name string, v view[any]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		page, file, status := layout{Name: name, Health: s.Monitor.Health(r.Context())}, name, http.StatusOK
		var err error = errNoCatalog
		if page.Health.Postgres == monitor.OK {
			page.Body, err = s.read(r, v)
		}
		if err != nil {
			p := s.explain(r, err)
			page.Body, file, status = p.text, "problem", p.status
		}
		var html bytes.Buffer
		if err := s.pages.ExecuteTemplate(&html, file+".html", page); err != nil {
			s.refuse(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = html.WriteTo(w) // the visitor has gone
	}
}

// refuse answers with a problem in plain text.
func (s *site) refuse(w http.ResponseWriter, r *http.Request, err error) {
	p := s.explain(r, err)
	http.Error(w, p.text, p.status)
}
