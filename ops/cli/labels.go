package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"nightshift/catalog"
	"nightshift/models/backend"
	"nightshift/models/bundle"
	"nightshift/models/lensing"
	"nightshift/ops/config"
	"nightshift/ops/retrain"
	"nightshift/preprocess/source"
)

type labelsCmd struct {
	Import labelsImportCmd `cmd:"" help:"Import spectroscopic redshifts, or register simulated convergence maps."`
	List   labelsListCmd   `cmd:"" help:"List the batches, oldest first."`
	Accept labelsAcceptCmd `cmd:"" help:"Use a batch, whatever the champion makes of it."`
	Trust  labelsTrustCmd  `cmd:"" help:"Freeze a batch: challengers are judged by it, and never trained on it."`
	Reject labelsRejectCmd `cmd:"" help:"Stop using a batch, and hide its redshifts."`
}

type labelsImportCmd struct {
	Tables  []string          `arg:"" name:"table" type:"path" help:"Tables of spectra, or folders of maps with a cosmologies.csv. Each becomes a batch."`
	Trusted bool              `help:"Freeze these labels: challengers are judged by them, and never trained on them."`
	Column  map[string]string `mapsep:"," placeholder:"ROLE=NAME" help:"Name a column, as in redshift=zbest or redshift_warning=flag."`
	JSON    bool              `name:"json" help:"Print JSON."`

	Maps      bool    `group:"Maps from files" help:"Each table lists maps with no noise, in the columns file, omega_m and sigma_8."`
	Smoothing float64 `group:"Maps from files" placeholder:"ARCMIN" help:"As for train lensing: at least the maps' pixel side, if that is above 3.4."`
	SourceNZ  string  `group:"Maps from files" name:"source-nz" placeholder:"NAME|FILE" help:"Source redshifts: fluri2018, or a table of z and n."`
	Mask      string  `group:"Maps from files" type:"existingfile" placeholder:"FILE" help:"The survey's mask, to train and judge with."`
	mapFileFlags

	config.Survey
	config.Database
}

// imported is what became of one table.
type imported struct {
	File  string      `json:"file"`
	Kind  bundle.Kind `json:"kind"`
	Scope string      `json:"scope"`
	// Kept counts the rows that are labels, and Skipped the rest by their reason.
	Kept    int            `json:"kept"`
	Skipped map[string]int `json:"skipped,omitempty"`
	catalog.LabelImport
	// State and Reason are those of the new batch.
	State  string `json:"state,omitempty"`
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
}

func (c *labelsImportCmd) Run(e *env) error {
	return withCatalog(e, c.Database, func(db *catalog.DB) error {
		results, failures := make([]imported, len(c.Tables)), error(nil)
		for i, path := range c.Tables {
			results[i].File = path
			read := c.importSpectra
			if info, err := os.Stat(path); c.Maps || filepath.Base(path) == lensing.TableName || err == nil && info.IsDir() {
				read = c.importMaps
			}
			if err := read(e, db, &results[i]); err != nil {
				results[i].Error, failures = err.Error(), errors.Join(failures, err)
			}
		}
		failures = errors.Join(failures, vetImports(e, db, results))
		if c.JSON {
			return errors.Join(failures, e.printJSON(results))
		}
		for _, r := range results {
			r.print(e)
		}
		return failures
	})
}

func (c *labelsImportCmd) importSpectra(e *env, db *catalog.DB, r *imported) error {
	p, err := e.profile(c.Survey.Survey)
	if err != nil {
		return err
	}
	labels, err := source.ReadLabels(r.File, p, c.Column)
	if err != nil {
		return err
	}
	for _, note := range append(labels.Notes, labels.Counts.String()) {
		e.notef("%s: %s", filepath.Base(r.File), note)
	}
	r.Kind, r.Scope, r.Kept, r.Skipped = bundle.Photoz, p.Name, len(labels.Kept), map[string]int{}
	for reason, count := range labels.Counts {
		if source.Reason(reason) != source.Kept && count > 0 {
			r.Skipped[source.Reason(reason).String()] = count
		}
	}
	if r.Kept == 0 {
		return fmt.Errorf("%s: no row is a galaxy with a reliable redshift", r.File)
	}
	r.LabelImport, err = db.ImportLabels(e.ctx, catalog.NewBatch{File: filepath.Base(r.File), Scope: p.Name, Trusted: c.Trusted}, labels.Kept)
	return err
}

func (c *labelsImportCmd) importMaps(e *env, db *catalog.DB, r *imported) error {
	sources, err := optionalSources(c.SourceNZ)
	if err != nil {
		return err
	}
	if c.Mask != "" {
		if _, err := lensing.OpenMask(c.Mask); err != nil {
			return err
		}
	}
	set, err := c.read(r.File, sources)
	if err != nil {
		return err
	}
	r.Kind, r.Kept = bundle.Lensing, len(set.Skies)
	r.Scope, r.LabelImport, err = retrain.ImportMaps(e.ctx, db, catalog.NewBatch{File: filepath.Base(r.File), Trusted: c.Trusted}, set,
		retrain.Maps{Stated: c.stated(sources), Smoothing: c.Smoothing, Mask: c.Mask})
	return err
}

// vetImports has the champions check the new batches, and notes the state of each.
func vetImports(e *env, db *catalog.DB, results []imported) error {
	be, err := backend.Open("cpu")
	if err != nil {
		return err
	}
	defer be.Finalize()
	trainer, vetted := retrain.Trainer{DB: db, Backend: be, Surveys: e.settings.Surveys}, map[[2]string]bool{}
	for _, r := range results {
		if scope := [2]string{string(r.Kind), r.Scope}; r.Batch != 0 && !vetted[scope] {
			vetted[scope] = true
			if err := trainer.Vet(e.ctx, r.Kind, r.Scope); err != nil {
				return fmt.Errorf("the labels are stored, but not yet checked: %w", err)
			}
		}
	}
	batches, err := db.LabelBatches(e.ctx)
	for i := range results {
		if at := slices.IndexFunc(batches, func(b catalog.LabelBatch) bool { return b.Batch == results[i].Batch }); at >= 0 {
			results[i].State, results[i].Reason = batches[at].State, batches[at].Reason
		}
	}
	return err
}

func (r imported) print(e *env) {
	if r.Error != "" {
		return
	}
	if r.Kind == bundle.Photoz {
		e.printf("%s: %d labels, %d new; %d match a galaxy, and %d wait for theirs.\n", filepath.Base(r.File), r.Kept, r.New, r.Matched, r.Kept-r.Matched)
	} else {
		e.printf("%s: %d maps of the set-up %s, %d new.\n", filepath.Base(r.File), r.Kept, r.Scope, r.New)
	}
	if r.State != "" {
		e.printf("%s\n", describeBatch(r.Batch, r.State, r.Reason))
	}
}

func describeBatch(batch int, state, reason string) string {
	if reason != "" {
		reason = ": " + reason
	}
	text := fmt.Sprintf("Batch %d is %s%s.", batch, state, reason)
	if state == catalog.Held {
		text += fmt.Sprintf(" It is not used unless you run nightshift labels accept %d.", batch)
	}
	return text
}

type labelsListCmd struct {
	JSON bool `name:"json" help:"Print JSON."`
	config.Database
}

func (c *labelsListCmd) Run(e *env) error {
	return withCatalog(e, c.Database, func(db *catalog.DB) error {
		batches, err := db.LabelBatches(e.ctx)
		if err != nil {
			return err
		}
		if c.JSON {
			return e.printJSON(batches)
		}
		rows := [][]string{{"BATCH", "FILE", "KIND", "SCOPE", "LABELS", "IMPORTED", "STATE", "REASON"}}
		for _, b := range batches {
			rows = append(rows, []string{
				strconv.Itoa(b.Batch), b.File, b.Kind, b.Scope, strconv.Itoa(b.Labels), b.ImportedAt.UTC().Format(time.RFC3339), b.State, b.Reason,
			})
		}
		e.printTable(rows)
		return nil
	})
}

// batchRuling holds the arguments of an operator's ruling on a batch.
type batchRuling struct {
	Batch  int    `arg:"" help:"Number of the batch, from labels list."`
	Reason string `placeholder:"TEXT" help:"Why, for the record."`
	config.Database
}

func (r *batchRuling) rule(e *env, state string) error {
	return withCatalog(e, r.Database, func(db *catalog.DB) error {
		reason := cmp.Or(r.Reason, byOperator)
		if err := db.RuleOnLabels(e.ctx, r.Batch, state, reason); err != nil {
			return err
		}
		e.printf("%s\n", describeBatch(r.Batch, state, reason))
		return nil
	})
}

type (
	labelsAcceptCmd struct{ batchRuling }
	labelsTrustCmd  struct{ batchRuling }
	labelsRejectCmd struct{ batchRuling }
)

func (c *labelsAcceptCmd) Run(e *env) error { return c.rule(e, catalog.Accepted) }
func (c *labelsTrustCmd) Run(e *env) error  { return c.rule(e, catalog.Trusted) }
func (c *labelsRejectCmd) Run(e *env) error { return c.rule(e, catalog.Rejected) }
