package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// The origins of a model.
const (
	Starter   = "starter"
	Imported  = "import"
	Retrained = "retrain"
)

// Model describes a bundle in the registry.
type Model struct {
	Name      string    `json:"model"`
	Kind      string    `json:"kind"`
	Scope     string    `json:"scope"`
	Champion  bool      `json:"champion"`
	Origin    string    `json:"origin"`
	CreatedAt time.Time `json:"created_at"`
	// Status is champion, displaced, imported, rejected or rolled back.
	Status string `json:"status"`
}

// NewModel is a bundle's entry for the registry.
type NewModel struct {
	Name, Kind, Scope, Origin, Card string
	// Population is nil for a lensing model.
	Population *Population
}

// Decision is one thing that was decided about a model.
type Decision struct {
	At       time.Time       `json:"decided_at"`
	Decision string          `json:"decision"`
	Reason   string          `json:"reason"`
	Evidence json.RawMessage `json:"evidence,omitempty"`
}

const selectModels = `SELECT name, kind, scope, champion, origin, created_at, CASE WHEN champion THEN 'champion' ELSE (
	SELECT replace(decision, 'promoted', 'displaced') FROM internal.decisions d WHERE d.model_id = m.model_id
	ORDER BY decision_id DESC LIMIT 1) END FROM internal.models m `

// Models lists the registry, oldest first.
func (db *DB) Models(ctx context.Context) ([]Model, error) {
	return list[Model](ctx, db.pool, selectModels+`ORDER BY model_id`)
}

// Model returns the model of that name.
func (db *DB) Model(ctx context.Context, name string) (Model, error) {
	return findModel(ctx, db.pool, name)
}

func findModel(ctx context.Context, q querier, name string) (Model, error) {
	models, err := list[Model](ctx, q, selectModels+`WHERE name = $1`, text(name))
	if err != nil {
		return Model{}, err
	}
	if len(models) == 0 {
		return Model{}, fmt.Errorf("model %q is %w: see nightshift models list", name, ErrNotFound)
	}
	return models[0], nil
}

// Champions returns the name of the champion of each scope of a kind.
func (db *DB) Champions(ctx context.Context, kind string) (map[string]string, error) {
	rows, _ := db.pool.Query(ctx, `SELECT scope, name FROM internal.models WHERE champion AND kind = $1`, kind)
	champions := map[string]string{}
	var scope, name string
	_, err := pgx.ForEachRow(rows, []any{&scope, &name}, func() error {
		champions[scope] = name
		return nil
	})
	return champions, err
}

// Bundle returns a model's file.
func (db *DB) Bundle(ctx context.Context, name string) ([]byte, error) {
	var file []byte
	err := db.pool.QueryRow(ctx, `SELECT bundle FROM internal.models WHERE name = $1`, name).Scan(&file)
	return file, err
}

// Card returns the text that describes a model to people.
func (db *DB) Card(ctx context.Context, name string) (card string, err error) {
	err = db.pool.QueryRow(ctx, `SELECT card FROM internal.models WHERE name = $1`, name).Scan(&card)
	return card, err
}

// Decisions returns a model's history, oldest first.
func (db *DB) Decisions(ctx context.Context, name string) ([]Decision, error) {
	return list[Decision](ctx, db.pool, `SELECT decided_at, decision, reason, evidence FROM public.model_decisions
		WHERE model = $1 ORDER BY decided_at`, name)
}

// changeRegistry runs work while no one else changes a champion.
func (db *DB) changeRegistry(ctx context.Context, work func(pgx.Tx) error) error {
	return db.transact(ctx, func(tx pgx.Tx) error {
		if err := lock(ctx, tx, lockChampion); err != nil {
			return err
		}
		return work(tx)
	})
}

// AddStarter makes a built-in model the champion of its scope if that has
// none. The file is asked for only then.
func (db *DB) AddStarter(ctx context.Context, m NewModel, file func() ([]byte, error)) error {
	return db.changeRegistry(ctx, func(tx pgx.Tx) error {
		current, err := championOf(ctx, tx, m)
		if err != nil || current != "" {
			return err
		}
		data, err := file()
		if err != nil {
			return err
		}
		if _, err := insertModel(ctx, tx, m, data); err != nil {
			return err
		}
		return promote(ctx, tx, m, Decision{Reason: "it is built in, and there was no champion"})
	})
}

// ImportModel adds a bundle to the registry, unless it is there. It
// becomes the champion if its scope has none.
func (db *DB) ImportModel(ctx context.Context, m NewModel, file []byte, reason string) error {
	return db.changeRegistry(ctx, func(tx pgx.Tx) error {
		if added, err := insertModel(ctx, tx, m, file); err != nil || !added {
			return err
		}
		if err := decide(ctx, tx, m.Name, Decision{Decision: "imported", Reason: reason}); err != nil {
			return err
		}
		if current, err := championOf(ctx, tx, m); err != nil || current != "" {
			return err
		}
		return promote(ctx, tx, m, Decision{Reason: "there was no champion"})
	})
}

// Promote makes a model the champion of its scope, unless it is that.
func (db *DB) Promote(ctx context.Context, name, reason string) error {
	return db.changeRegistry(ctx, func(tx pgx.Tx) error {
		m, err := findModel(ctx, tx, name)
		if err != nil || m.Champion {
			return err
		}
		return promote(ctx, tx, NewModel{Name: m.Name, Kind: m.Kind, Scope: m.Scope}, Decision{Reason: reason})
	})
}

// Reversible returns the champions that displaced another.
func (db *DB) Reversible(ctx context.Context) ([]Model, error) {
	return list[Model](ctx, db.pool, selectModels+`WHERE champion AND replaced_id IS NOT NULL ORDER BY model_id`)
}

// Rollback makes the model that a champion displaced the champion again, and
// returns its name.
func (db *DB) Rollback(ctx context.Context, champion, reason string) (restored string, err error) {
	err = db.changeRegistry(ctx, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `UPDATE internal.models m SET champion = false FROM internal.models earlier
			WHERE m.name = $1 AND m.champion AND earlier.model_id = m.replaced_id RETURNING earlier.name`, champion).Scan(&restored)
		if errors.Is(err, pgx.ErrNoRows) {
			return fmt.Errorf("%s is not a champion that displaced another, so there is nothing to go back to", champion)
		}
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `UPDATE internal.models SET champion = true WHERE name = $1`, restored); err != nil {
			return err
		}
		if err := decide(ctx, tx, champion, Decision{Decision: "rolled back", Reason: reason}); err != nil {
			return err
		}
		return decide(ctx, tx, restored, Decision{Decision: "promoted", Reason: champion + " was rolled back"})
	})
	return restored, err
}

func championOf(ctx context.Context, tx pgx.Tx, m NewModel) (name string, err error) {
	err = tx.QueryRow(ctx, `SELECT coalesce(min(name), '') FROM internal.models WHERE champion AND kind = $1 AND scope = $2`,
		m.Kind, m.Scope).Scan(&name)
	return name, err
}

func insertModel(ctx context.Context, tx pgx.Tx, m NewModel, file []byte) (bool, error) {
	tag, err := tx.Exec(ctx, `INSERT INTO internal.models (name, kind, scope, origin, card, population, bundle)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (name) DO NOTHING`,
		m.Name, m.Kind, m.Scope, m.Origin, text(m.Card), m.Population, file)
	return tag.RowsAffected() > 0, err
}

func promote(ctx context.Context, tx pgx.Tx, m NewModel, d Decision) error {
	displaced, err := column[int](ctx, tx, `UPDATE internal.models SET champion = false
		WHERE champion AND kind = $1 AND scope = $2 RETURNING model_id`, m.Kind, m.Scope)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `UPDATE internal.models SET champion = true, replaced_id = ($2::int[])[1] WHERE name = $1`, m.Name, displaced)
	if err != nil {
		return err
	}
	d.Decision = "promoted"
	return decide(ctx, tx, m.Name, d)
}

func decide(ctx context.Context, tx pgx.Tx, model string, d Decision) error {
	_, err := tx.Exec(ctx, `INSERT INTO internal.decisions (model_id, decision, reason, evidence)
		SELECT model_id, $2, $3, $4 FROM internal.models WHERE name = $1`, model, d.Decision, text(d.Reason), d.Evidence)
	return err
}
