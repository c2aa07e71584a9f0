package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"

	"nightshift/catalog"
	"nightshift/ingest/announce"
	"nightshift/models/progress"
	"nightshift/ops/config"
	"nightshift/preprocess/survey"
)

// env is what every command's Run method is given.
type env struct {
	ctx            context.Context // ends on SIGINT or SIGTERM
	stdin          io.Reader
	stdout, stderr io.Writer
	settings       *config.Layers

	mutex sync.Mutex
	// barShown says that the cursor is at the end of a progress bar.
	barShown bool
}

// profile returns the named survey's profile; "" means the configured one.
func (e *env) profile(name string) (*survey.Profile, error) { return e.settings.Survey(name) }

// parser returns what groups files into tiles, with the named survey as its default.
func (e *env) parser(name string) (announce.Parser, error) {
	p, err := e.profile(name)
	return announce.Parser{Surveys: e.settings.Surveys, Default: p}, err
}

// withCatalog calls use with the catalog, and closes it afterwards.
func withCatalog(e *env, d config.Database, use func(*catalog.DB) error) error {
	db, err := d.Catalog(e.ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}

// notef tells the user something, on stderr.
func (e *env) notef(format string, args ...any) {
	e.write(e.stderr, fmt.Sprintf(format, args...)+"\n", false)
}

// printf writes a result, on stdout.
func (e *env) printf(format string, args ...any) {
	e.write(e.stdout, fmt.Sprintf(format, args...), false)
}

func (e *env) write(w io.Writer, text string, bar bool) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.barShown {
		_, _ = io.WriteString(e.stderr, "\r\x1b[K")
	}
	e.barShown = bar
	_, _ = io.WriteString(w, text)
}

// printJSON writes a result as JSON, on stdout.
func (e *env) printJSON(value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		e.printf("%s\n", text)
	}
	return err
}

// printTable writes rows in aligned columns, on stdout. The first is the header.
func (e *env) printTable(rows [][]string) {
	printable := func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row[:len(row)-1] {
			_, _ = fmt.Fprint(columns, strings.Map(printable, cell), "\t")
		}
		_, _ = fmt.Fprintln(columns, strings.Map(printable, row[len(row)-1]))
	}
	_ = columns.Flush() // a Builder cannot fail
	e.printf("%s", text.String())
}

// progress returns a reporter that draws on stderr: a bar on a terminal, and
// elsewhere a line every ten seconds and at the end of each stage.
func (e *env) progress() progress.Func {
	width, every := 0, 10*time.Second
	if f, ok := e.stderr.(*os.File); ok {
		if width, _, _ = term.GetSize(int(f.Fd())); width > 0 {
			every = 100 * time.Millisecond
		}
	}
	var (
		mutex        sync.Mutex
		current      string
		first        int
		began, shown time.Time
	)
	return func(stage string, done, total int, note string) {
		mutex.Lock()
		defer mutex.Unlock()
		now, finished := time.Now(), done >= total
		if stage != current {
			current, first, began = stage, done, now
		}
		if !finished && now.Sub(shown) < every {
			return
		}
		if shown = now; finished {
			current = "" // the stage may come again
		}
		line := fmt.Sprintf("%d/%d", done, total)
		if !finished && done > first {
			line += ", " + (now.Sub(began) * time.Duration(total-done) / time.Duration(done-first)).Round(time.Second).String() + " left"
		}
		if finished || width == 0 {
			e.notef("%s", strings.TrimSpace(stage+" "+line+"  "+note))
			return
		}
		const cells = 20
		filled := cells * max(done, 0) / total
		bar := []rune(stage + " " + strings.Repeat("█", filled) + strings.Repeat("░", cells-filled) + " " + line + "  " + note)
		e.write(e.stderr, string(bar[:min(len(bar), width-1)]), true)
	}
}
