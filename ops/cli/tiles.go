package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"nightshift/catalog"
	"nightshift/ops/config"
)

type tilesCmd struct {
	List    tilesListCmd    `cmd:"" help:"List tiles and maps, most recently announced first."`
	Show    tilesShowCmd    `cmd:"" help:"Show all that is known of a tile or map."`
	Retry   tilesRetryCmd   `cmd:"" help:"Queue tiles or maps again, with the files that they have."`
	Retract tilesRetractCmd `cmd:"" help:"Withdraw tiles or maps. Objects fall back to their next best observation."`
	Restore tilesRestoreCmd `cmd:"" help:"Undo a retraction."`
}

// ledgerRows are the arguments that choose rows of the ledger. All must match.
type ledgerRows struct {
	Names []string `arg:"" optional:"" name:"name" help:"Names of tiles or maps."`
	Night string   `placeholder:"DATE" help:"Only tiles observed in the night that began on this date, such as 2027-01-05."`
	State []string `enum:"waiting,incomplete,queued,running,done,failed" help:"Only rows in these states: ${enum}."`
	Of    string   `name:"survey" placeholder:"NAME" help:"Only tiles of this survey."`
	JSON  bool     `name:"json" help:"Print JSON."`
	config.Database
}

// Validate is kong's hook for checking arguments.
func (r *ledgerRows) Validate() error {
	if _, err := time.Parse(time.DateOnly, r.Night); r.Night != "" && err != nil {
		return fmt.Errorf("--night is %q, and must be a date such as 2027-01-05", r.Night)
	}
	return nil
}

// with calls use with the catalog and the filter, unless a name is unknown.
func (r *ledgerRows) with(e *env, use func(*catalog.DB, catalog.TileFilter) error) error {
	db, err := r.Catalog(e.ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	f := catalog.TileFilter{Survey: r.Of, Night: r.Night}
	if len(r.State) > 0 {
		f.States = r.State
	}
	if len(r.Names) > 0 {
		f.Names = r.Names
		if err := db.CheckTileNames(e.ctx, r.Names); err != nil {
			return err
		}
	}
	return use(db, f)
}

// change applies an action to the chosen rows, and reports how many it changed.
func (r *ledgerRows) change(e *env, done string, action func(*catalog.DB, catalog.TileFilter) (int, error)) error {
	if len(r.Names) == 0 && len(r.State) == 0 && r.Night == "" {
		return errors.New("say which tiles: give their names, --night DATE or --state STATE")
	}
	return r.with(e, func(db *catalog.DB, f catalog.TileFilter) error {
		matched, err := db.TileIDs(e.ctx, f)
		if err != nil {
			return err
		}
		// A cron job that retries failures expects to find none; a night with no tile is a slip.
		if len(matched) == 0 && len(r.State) == 0 {
			return errors.New("no tile matches; nightshift tiles list shows each tile's survey and night")
		}
		changed, err := action(db, f)
		switch {
		case err != nil:
			return fmt.Errorf("%s %d of %d, and then: %w", done, changed, len(matched), err)
		case r.JSON:
			return e.printJSON(map[string]int{"matched": len(matched), done: changed})
		}
		e.printf("%d %s, of %d that match.\n", changed, done, len(matched))
		return nil
	})
}

type tilesListCmd struct {
	ledgerRows
	Limit uint `default:"100" help:"Most rows to list; 0 lists all."`
}

func (c *tilesListCmd) Run(e *env) error {
	return c.with(e, func(db *catalog.DB, f catalog.TileFilter) error {
		if c.Limit > 0 {
			f.Limit = int(c.Limit) + 1
		}
		tiles, err := db.Tiles(e.ctx, f)
		if err != nil {
			return err
		}
		if c.Limit > 0 && len(tiles) == f.Limit {
			tiles = tiles[:c.Limit]
			defer e.notef("These are the latest %d; --limit 0 lists all.", c.Limit)
		}
		if c.JSON {
			return e.printJSON(tiles)
		}
		rows := [][]string{{"TILE", "SURVEY", "STATE", "OBJECTS", "NIGHT", "MODEL", "NOTES"}}
		for _, t := range tiles {
			notes := slices.Clone(t.Flags)
			if t.Retracted {
				notes = append(notes, "retracted")
			}
			if t.Error != "" {
				notes = append(notes, t.Error)
			}
			survey := t.Survey
			if survey == "" {
				survey = "(" + string(t.Kind) + ")"
			}
			rows = append(rows, []string{t.Name, survey, t.State, strconv.Itoa(t.Objects), t.Night, t.Model, strings.Join(notes, "; ")})
		}
		e.printTable(rows)
		return nil
	})
}

type tilesShowCmd struct {
	Name string `arg:"" help:"Name of a tile or map."`
	JSON bool   `name:"json" help:"Print JSON: a list, since two surveys may share a name."`
	config.Database
}

func (c *tilesShowCmd) Run(e *env) error {
	db, err := c.Catalog(e.ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	tiles, err := db.TileDetails(e.ctx, c.Name)
	if err != nil {
		return err
	}
	if c.JSON {
		return e.printJSON(tiles)
	}
	var rows [][]string
	for _, tile := range tiles {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(tile, &fields); err != nil {
			return err
		}
		delete(fields, "tile")
		rows = appendFields(append(rows, []string{"tile", c.Name}), "", fields)
	}
	e.printTable(rows)
	return nil
}

// appendFields adds a row for each member of a JSON object, and of those inside it.
func appendFields(rows [][]string, prefix string, fields map[string]json.RawMessage) [][]string {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var inner map[string]json.RawMessage
		if json.Unmarshal(fields[name], &inner) == nil {
			rows = appendFields(rows, prefix+name+".", inner)
			continue
		}
		value := string(fields[name])
		_ = json.Unmarshal(fields[name], &value) // unquotes text, and leaves the rest
		rows = append(rows, []string{prefix + name, value})
	}
	return rows
}

type tilesRetryCmd struct{ ledgerRows }

func (c *tilesRetryCmd) Run(e *env) error {
	return c.change(e, "queued", func(db *catalog.DB, f catalog.TileFilter) (int, error) {
		return db.Requeue(e.ctx, f, catalog.Backfill)
	})
}

type tilesRetractCmd struct{ ledgerRows }

func (c *tilesRetractCmd) Run(e *env) error {
	return c.change(e, "retracted", func(db *catalog.DB, f catalog.TileFilter) (int, error) {
		return db.Retract(e.ctx, f, true)
	})
}

type tilesRestoreCmd struct{ ledgerRows }

func (c *tilesRestoreCmd) Run(e *env) error {
	return c.change(e, "restored", func(db *catalog.DB, f catalog.TileFilter) (int, error) {
		return db.Retract(e.ctx, f, false)
	})
}
