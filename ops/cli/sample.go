package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"nightshift/models/photoz/dataset"
	"nightshift/ops/config"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// sampleFlags say where labelled galaxies are, and how to read them.
type sampleFlags struct {
	Tables []string `arg:"" name:"table" type:"existingfile" help:"Galaxies with spectroscopic redshifts: CSV, FITS, ECSV, VOTable or Parquet."`

	Column        map[string]string `group:"Tables" mapsep:"," placeholder:"ROLE=NAME" help:"Name a column, as in redshift=zbest or mag=cModelMag_*."`
	Dereddened    *bool             `group:"Tables" negatable:"observed" help:"Whether magnitudes are corrected for dust, where their names do not tell."`
	FluxZeroPoint float64           `group:"Tables" placeholder:"MAG" help:"AB magnitude of a flux of 1, for flux columns that have no unit."`

	Cutouts   []string `group:"Cutouts" sep:"none" type:"existingfile" placeholder:"ARRAY" help:"A .npy or FITS array with a cutout for each row. Repeat it for each table."`
	Frames    []string `group:"Cutouts" sep:"none" placeholder:"FILE|DIR" help:"Frames to cut the galaxies from. May be repeated."`
	Render    bool     `group:"Cutouts" help:"Draw simulated cutouts from the rows."`
	PlantLink bool     `group:"Cutouts" help:"Draw simulated cutouts whose shapes tell the redshift, to test an image branch."`

	config.Dust
}

// AfterApply takes --dust or --ebv to mean that magnitudes are observed. The
// same settings in the config file are meant for tiles, and say nothing of a table.
func (f *sampleFlags) AfterApply(parsed *kong.Context) error {
	for _, p := range parsed.Path {
		if f.Dereddened == nil && p.Flag != nil && !p.Resolved && (p.Flag.Name == "dust" || p.Flag.Name == "ebv") {
			f.Dereddened = new(false)
		}
	}
	return nil
}

// load reads the sample. out is the command's output, which must not be one of
// its inputs; stamps that are cut from frames are kept in its folder.
func (f *sampleFlags) load(e *env, p *survey.Profile, out string) (*dataset.Set, error) {
	if written, err := os.Stat(out); err == nil {
		if written.IsDir() {
			return nil, fmt.Errorf("--out %s is a folder: name a file", out)
		}
		for _, path := range slices.Concat(f.Tables, f.Cutouts, f.Frames) {
			if read, err := os.Stat(path); err == nil && os.SameFile(read, written) {
				return nil, fmt.Errorf("--out %s is one of the inputs", out)
			}
		}
	}
	if _, err := os.Stat(filepath.Dir(out)); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	files := dataset.Files{
		Tables: f.Tables, Cutouts: f.Cutouts, Frames: f.Frames, Scratch: filepath.Dir(out), Render: f.Render, PlantLink: f.PlantLink,
		Columns: source.Options{Columns: f.Column, FluxZeroPoint: f.FluxZeroPoint}, Notef: e.notef, Progress: e.progress(),
	}
	if f.Dereddened != nil {
		if files.Columns.Reddening = source.Observed; *f.Dereddened {
			files.Columns.Reddening = source.Dereddened
		}
	}
	var err error
	if files.Dust, err = f.DustMap(); err != nil {
		return nil, err
	}
	if file, ok := e.stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		files.AskDereddened = func(table string) (bool, error) { return askDereddened(e, table) }
	}
	set, err := dataset.Load(e.ctx, p, files)
	if errors.Is(err, source.ErrReddeningUntold) {
		err = fmt.Errorf("%w; say so with --dereddened or --observed", err)
	}
	return set, err
}

func askDereddened(e *env, table string) (bool, error) {
	answers := make(chan string)
	go func() { // reading cannot be interrupted, and the question must be
		defer close(answers)
		for lines := bufio.NewScanner(e.stdin); ; {
			e.notef("Are the magnitudes in %s already corrected for Milky Way dust? [y/n]", table)
			if !lines.Scan() {
				return
			}
			if answer := strings.ToLower(strings.TrimSpace(lines.Text())); slices.Contains([]string{"y", "yes", "n", "no"}, answer) {
				answers <- answer
				return
			}
		}
	}()
	select {
	case <-e.ctx.Done():
		return false, e.ctx.Err()
	case answer, ok := <-answers:
		if !ok {
			return false, source.ErrReddeningUntold
		}
		return answer[0] == 'y', nil
	}
}

// reportPaths returns the two files of a report, whichever of them out names.
func reportPaths(out string) (jsonPath, htmlPath string) {
	stem := strings.TrimSuffix(strings.TrimSuffix(out, ".html"), ".json")
	return stem + ".json", stem + ".html"
}

// writeReport writes a result as JSON and as HTML, and prints its summary.
func writeReport(e *env, out string, result interface {
	fmt.Stringer
	WriteJSON(io.Writer) error
	WriteHTML(io.Writer) error
},
) error {
	e.printf("%s\n", strings.TrimRight(result.String(), "\n"))
	jsonPath, htmlPath := reportPaths(out)
	for path, write := range map[string]func(io.Writer) error{jsonPath: result.WriteJSON, htmlPath: result.WriteHTML} {
		var text strings.Builder
		if err := write(&text); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text.String()), 0o644); err != nil {
			return err
		}
	}
	e.notef("wrote %s and %s", htmlPath, jsonPath)
	return nil
}
