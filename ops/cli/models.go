package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/models/backend"
	"nightshift/models/bundle"
	"nightshift/models/lensing"
	"nightshift/models/photoz"
	"nightshift/ops/config"
)

type modelsCmd struct {
	List     modelsListCmd     `cmd:"" help:"List the models, oldest first."`
	Show     modelsShowCmd     `cmd:"" help:"Show a model's card, and each decision about it."`
	Promote  modelsPromoteCmd  `cmd:"" help:"Make a model the champion, with no gate."`
	Rollback modelsRollbackCmd `cmd:"" help:"Go back to the model that a champion displaced."`
	Export   modelsExportCmd   `cmd:"" help:"Write a model to a file, as a bundle or as ONNX."`
	Import   modelsImportCmd   `cmd:"" help:"Add a bundle to the registry."`
	Prune    modelsPruneCmd    `cmd:"" help:"Delete the estimates that rescoring has displaced."`
}

// byOperator is the reason for a decision that was given none.
const byOperator = "an operator said so"

type modelsListCmd struct {
	JSON bool `name:"json" help:"Print JSON."`
	config.Database
}

func (c *modelsListCmd) Run(e *env) error {
	return withCatalog(e, c.Database, func(db *catalog.DB) error {
		models, err := db.Models(e.ctx)
		if err != nil {
			return err
		}
		if c.JSON {
			return e.printJSON(models)
		}
		rows := [][]string{{"MODEL", "KIND", "SCOPE", "ORIGIN", "CREATED", "STATUS"}}
		for _, m := range models {
			rows = append(rows, []string{m.Name, m.Kind, m.Scope, m.Origin, m.CreatedAt.UTC().Format(time.RFC3339), m.Status})
		}
		e.printTable(rows)
		return nil
	})
}

// findModel returns the one model that a word stands for: its name, the start
// of that, or else the scope or the kind of which it is champion.
func findModel(e *env, db *catalog.DB, word string) (catalog.Model, error) {
	models, err := db.Models(e.ctx)
	if err != nil {
		return catalog.Model{}, err
	}
	for _, matches := range []func(catalog.Model) bool{
		func(m catalog.Model) bool { return m.Name == word || m.Champion && (m.Scope == word || m.Kind == word) },
		func(m catalog.Model) bool { return word != "" && strings.HasPrefix(m.Name, word) },
	} {
		if found := slices.DeleteFunc(slices.Clone(models), func(m catalog.Model) bool { return !matches(m) }); len(found) > 0 {
			return onlyModel(found)
		}
	}
	return catalog.Model{}, fmt.Errorf("model %q is %w: see nightshift models list", word, catalog.ErrNotFound)
}

// onlyModel fails unless there is just one of some models.
func onlyModel(models []catalog.Model) (catalog.Model, error) {
	if len(models) == 1 {
		return models[0], nil
	}
	var names []string
	for _, m := range models {
		names = append(names, m.Name)
	}
	return catalog.Model{}, fmt.Errorf("say which model: %s", strings.Join(names, ", "))
}

// oneModel holds the arguments that choose a model of the registry.
type oneModel struct {
	Model string `arg:"" help:"Name of a model, or its start. A survey, set-up or kind stands for its champion."`
	config.Database
}

func (o *oneModel) with(e *env, use func(*catalog.DB, catalog.Model) error) error {
	return withCatalog(e, o.Database, func(db *catalog.DB) error {
		m, err := findModel(e, db, o.Model)
		if err != nil {
			return err
		}
		return use(db, m)
	})
}

type modelsShowCmd struct {
	oneModel
	JSON bool `name:"json" help:"Print JSON."`
}

func (c *modelsShowCmd) Run(e *env) error {
	return c.with(e, func(db *catalog.DB, m catalog.Model) error {
		card, err := db.Card(e.ctx, m.Name)
		if err != nil {
			return err
		}
		decisions, err := db.Decisions(e.ctx, m.Name)
		if err != nil {
			return err
		}
		if c.JSON {
			return e.printJSON(struct {
				catalog.Model
				Card      string             `json:"card"`
				Decisions []catalog.Decision `json:"decisions"`
			}{m, card, decisions})
		}
		e.printf("%s (%s)\n\n%s\n", m.Name, m.Status, card)
		rows := [][]string{{"DECIDED", "DECISION", "REASON"}}
		for _, d := range decisions {
			rows = append(rows, []string{d.At.UTC().Format(time.RFC3339), d.Decision, d.Reason})
		}
		e.printTable(rows)
		return nil
	})
}

type modelsPromoteCmd struct {
	oneModel
	Reason string `placeholder:"TEXT" help:"Why, for the record."`
}

func (c *modelsPromoteCmd) Run(e *env) error {
	return c.with(e, func(db *catalog.DB, m catalog.Model) error { return promoteModel(e, db, m, c.Reason) })
}

func promoteModel(e *env, db *catalog.DB, m catalog.Model, reason string) error {
	if err := db.Promote(e.ctx, m.Name, cmp.Or(reason, byOperator)); err != nil {
		return err
	}
	announceChampion(e, m.Name, m.Scope)
	return nil
}

func announceChampion(e *env, name, scope string) {
	e.printf("%s is the champion for %s. nightshift rescore brings earlier rows up to date.\n", name, scope)
}

type modelsRollbackCmd struct {
	Model  string `arg:"" optional:"" help:"The champion to undo, by name, survey, set-up or kind. It may be left out if only one has displaced another."`
	Reason string `placeholder:"TEXT" help:"Why, for the record."`
	config.Database
}

func (c *modelsRollbackCmd) Run(e *env) error {
	return withCatalog(e, c.Database, func(db *catalog.DB) error {
		m, err := c.champion(e, db)
		if err != nil {
			return err
		}
		restored, err := db.Rollback(e.ctx, m.Name, cmp.Or(c.Reason, byOperator))
		if err == nil {
			announceChampion(e, restored, m.Scope)
		}
		return err
	})
}

func (c *modelsRollbackCmd) champion(e *env, db *catalog.DB) (catalog.Model, error) {
	if c.Model != "" {
		return findModel(e, db, c.Model)
	}
	models, err := db.Reversible(e.ctx)
	if err != nil || len(models) == 0 {
		return catalog.Model{}, cmp.Or(err, errors.New("no champion has displaced another, so there is nothing to go back to"))
	}
	return onlyModel(models)
}

type modelsExportCmd struct {
	Model string `arg:"" help:"A model of the registry, named as for models show; or a bundle's file, which needs no database."`
	Out   string `short:"o" placeholder:"FILE" help:"The file to write; by default the model's name with .bundle or .onnx."`
	ONNX  bool   `name:"onnx" help:"Write the network alone, for other tools. A file named .onnx implies it."`
	config.Database
}

func (c *modelsExportCmd) Run(e *env) error {
	b, err := c.source(e)
	if err != nil {
		return err
	}
	out := cmp.Or(c.Out, b.Name()+".bundle")
	if c.ONNX || strings.EqualFold(filepath.Ext(out), ".onnx") {
		out = cmp.Or(c.Out, b.Name()+".onnx")
		err = withLoaded(b, func(m loadedModel) error {
			graph, err := m.ONNX()
			if err != nil {
				return err
			}
			return os.WriteFile(out, graph, 0o644)
		})
	} else {
		err = b.WriteFile(out)
	}
	if err == nil {
		e.notef("wrote %s", out)
	}
	return err
}

func (c *modelsExportCmd) source(e *env) (b *bundle.Bundle, err error) {
	if info, err := os.Stat(c.Model); err == nil && !info.IsDir() {
		return bundle.ReadFile(c.Model)
	}
	err = (&oneModel{c.Model, c.Database}).with(e, func(db *catalog.DB, m catalog.Model) (err error) {
		b, err = pipeline.Stored(e.ctx, db, m.Name)
		return err
	})
	return b, err
}

// loadedModel is a model of either kind.
type loadedModel interface {
	ONNX() ([]byte, error)
	Scope() string
	Close()
}

func withLoaded(b *bundle.Bundle, use func(loadedModel) error) error {
	be, err := backend.Open("cpu")
	if err != nil {
		return err
	}
	defer be.Finalize()
	var m loadedModel
	if b.Kind == bundle.Lensing {
		m, err = lensing.Load(b, be)
	} else {
		m, err = photoz.Load(b, be)
	}
	if err != nil {
		return err
	}
	defer m.Close()
	return use(m)
}

type modelsImportCmd struct {
	File    string `arg:"" type:"existingfile" help:"A bundle, from train or models export."`
	Promote bool   `help:"Make it the champion, with no gate. It becomes that anyway if there is none."`
	Reason  string `placeholder:"TEXT" help:"Why, for the record."`
	config.Database
}

func (c *modelsImportCmd) Run(e *env) error {
	b, err := bundle.ReadFile(c.File)
	if err != nil {
		return err
	}
	// One that the daemons could not load would stop every tile of its survey.
	err = withLoaded(b, func(m loadedModel) error {
		if m.Scope() != b.Scope {
			return fmt.Errorf("the bundle is damaged: it is marked for %q, and was trained for %q", b.Scope, m.Scope())
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	file, err := b.Encode()
	if err != nil {
		return err
	}
	return withCatalog(e, c.Database, func(db *catalog.DB) error {
		reason := cmp.Or(c.Reason, "from "+filepath.Base(c.File))
		if err := db.ImportModel(e.ctx, pipeline.Describe(b, catalog.Imported), file, reason); err != nil {
			return err
		}
		m, err := db.Model(e.ctx, b.Name())
		if err != nil {
			return err
		}
		if c.Promote || m.Champion {
			return promoteModel(e, db, m, c.Reason)
		}
		e.printf("%s is in the registry. To use it, run nightshift models promote %[1]s\n", m.Name)
		return nil
	})
}

type modelsPruneCmd struct {
	Model string `arg:"" optional:"" help:"The model whose displaced estimates go."`
	All   bool   `help:"Those of every model."`
	config.Database
}

// Validate is kong's hook for checking arguments.
func (c *modelsPruneCmd) Validate() error {
	if c.All == (c.Model != "") {
		return errors.New("name one model, or give --all")
	}
	return nil
}

func (c *modelsPruneCmd) Run(e *env) error {
	return withCatalog(e, c.Database, func(db *catalog.DB) (err error) {
		var m catalog.Model
		if !c.All {
			if m, err = findModel(e, db, c.Model); err != nil {
				return err
			}
		}
		deleted, err := db.PruneEstimates(e.ctx, m.Name)
		if err == nil {
			e.printf("%d displaced estimates deleted.\n", deleted)
		}
		return err
	})
}
