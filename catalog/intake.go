package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
)

// Kind says what a row of the ledger stands for.
type Kind string

// The kinds of ledger row.
const (
	KindTile    Kind = "tile"
	KindMap     Kind = "map"
	KindMessage Kind = "message" // an announcement that could not be understood
)

// The states of a ledger row.
const (
	Waiting    = "waiting"
	Incomplete = "incomplete"
	Queued     = "queued"
	Running    = "running"
	Done       = "done"
	Failed     = "failed"
)

// Inline stands for the URI of a file that came as the value of a message.
const Inline = "inline:"

// Inputs are what was announced about a tile or a map.
type Inputs struct {
	// Images holds a URI for each band.
	Images map[string]string `json:"images,omitempty"`
	// Files are URIs whose names or headers give their bands: a cube, a file of
	// many detectors, or a weight or mask plane.
	Files   []string `json:"files,omitempty"`
	Catalog string   `json:"catalog,omitempty"`
	PSField string   `json:"psfield,omitempty"`

	URI           string   `json:"uri,omitempty"`
	Mask          string   `json:"mask,omitempty"`
	GalaxyDensity *float64 `json:"galaxy_density,omitempty"`
	ShapeNoise    *float64 `json:"shape_noise,omitempty"`
	Smoothing     *float64 `json:"smoothing,omitempty"`
	PixelScale    *float64 `json:"pixel_scale,omitempty"`
	PixelWindow   *float64 `json:"pixel_window,omitempty"`
	SourceNZ      string   `json:"source_nz,omitempty"`
	Ordering      string   `json:"ordering,omitempty"`
}

// MissingBands returns those of bands that have no image.
func (in Inputs) MissingBands(bands []string) []string {
	return slices.DeleteFunc(slices.Clone(bands), func(band string) bool { return in.Images[band] != "" })
}

// Announcement is news of a tile or map, or of a message that was no use.
type Announcement struct {
	Kind         Kind
	Survey, Name string
	Inputs       Inputs
	// Whole says that nothing more is to come, and that Inputs replace those of
	// any earlier run. Otherwise they add to what was announced before, and the
	// tile waits until each of Bands has an image.
	Whole bool
	Bands []string
	// Payload is the file of the one band whose URI is Inline.
	Payload  []byte
	Priority Priority
	// Error is why a KindMessage could not be understood.
	Error string
}

// Record writes announcements to the ledger, each with its job, in one
// transaction. Repeating it is harmless. A tile that still lacks bands after
// patience is marked incomplete by its job.
func (db *DB) Record(ctx context.Context, announcements []Announcement, patience time.Duration) error {
	// One order of locking for every daemon. News of one tile keeps its order.
	ordered := slices.SortedStableFunc(slices.Values(announcements), func(a, b Announcement) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Survey, b.Survey), cmp.Compare(a.Kind, b.Kind))
	})
	return db.transact(ctx, func(tx pgx.Tx) error {
		entries, err := lockEntries(ctx, tx, ordered)
		if err != nil {
			return err
		}
		var batch pgx.Batch
		var jobs []pendingJob
		for i, a := range ordered {
			entry := entries[i]
			entry.apply(a, &batch)
			if i+1 < len(ordered) && entries[i+1] == entry {
				continue
			}
			batch.Queue(`UPDATE internal.tiles SET inputs = $2, state = $3, error = nullif($4, ''), crashes = 0,
				revision = revision + 1, announced_at = now() WHERE tile_id = $1`,
				entry.id, entry.inputs, entry.state, text(a.Error))
			if entry.needsJob {
				job := pendingJob{tile: entry.id, priority: entry.priority}
				if entry.state == Waiting {
					job.at = time.Now().Add(patience)
				}
				jobs = append(jobs, job)
			}
		}
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		return db.enqueue(ctx, tx, jobs)
	})
}

// entry is a locked row of the ledger.
type entry struct {
	id       int64
	inputs   Inputs
	state    string
	priority Priority
	needsJob bool
}

// lockEntries returns the row of each announcement, made if it is new.
// Neighbours that name the same row share an entry.
func lockEntries(ctx context.Context, tx pgx.Tx, ordered []Announcement) ([]*entry, error) {
	entries := make([]*entry, len(ordered))
	var batch pgx.Batch
	for i, a := range ordered {
		if i > 0 && a.Name == ordered[i-1].Name && a.Survey == ordered[i-1].Survey && a.Kind == ordered[i-1].Kind {
			entries[i] = entries[i-1]
			continue
		}
		e := new(entry)
		entries[i] = e
		batch.Queue(`INSERT INTO internal.tiles AS t (kind, survey, name, state) VALUES ($1, $2, $3, 'incomplete')
			ON CONFLICT (name, survey, kind) DO UPDATE SET state = t.state
			RETURNING tile_id, inputs, state, coalesce(priority, 0)`, a.Kind, a.Survey, text(a.Name),
		).QueryRow(func(row pgx.Row) error { return row.Scan(&e.id, &e.inputs, &e.state, &e.priority) })
	}
	return entries, tx.SendBatch(ctx, &batch).Close()
}

func (e *entry) apply(a Announcement, batch *pgx.Batch) {
	if a.Kind == KindMessage {
		e.state = Failed
		return
	}
	state := Queued
	switch {
	case a.Whole && e.state != Waiting:
		e.inputs = a.Inputs
		batch.Queue(`DELETE FROM internal.payloads WHERE tile_id = $1`, e.id)
	case a.Whole:
		e.inputs.add(a.Inputs)
	default:
		e.inputs.add(a.Inputs)
		// Files alone, with no image of a band, are a tile that was announced whole.
		filesAlone := len(e.inputs.Images) == 0 && len(e.inputs.Files) > 0 && len(a.Inputs.Files) == 0
		if !filesAlone && len(e.inputs.MissingBands(a.Bands)) > 0 {
			state = Waiting
		}
	}
	for band, uri := range a.Inputs.Images {
		if uri == Inline {
			batch.Queue(`INSERT INTO internal.payloads VALUES ($1, $2, $3)
				ON CONFLICT (tile_id, band) DO UPDATE SET data = $3`, e.id, band, a.Payload)
		}
	}
	// A job that has not begun will see the new inputs, so it serves for these too.
	if state != e.state || a.Priority < e.priority {
		e.state, e.priority, e.needsJob = state, a.Priority, true
	}
}

func (in *Inputs) add(more Inputs) {
	images := map[string]string{}
	maps.Copy(images, in.Images)
	maps.Copy(images, more.Images)
	in.Images = images
	in.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(in.Files, more.Files))))
	in.Catalog = cmp.Or(more.Catalog, in.Catalog)
	in.PSField = cmp.Or(more.PSField, in.PSField)
}

// maxAttempts is beyond reach: the worker parks a tile itself, with its cause,
// long before River would drop the job.
const maxAttempts = 1000

type pendingJob struct {
	tile     int64
	priority Priority
	at       time.Time // zero for now
}

// enqueue gives each tile a new job, which supersedes any that it had.
func (db *DB) enqueue(ctx context.Context, tx pgx.Tx, jobs []pendingJob) error {
	if len(jobs) == 0 {
		return nil
	}
	params := make([]river.InsertManyParams, len(jobs))
	for i, job := range jobs {
		params[i] = river.InsertManyParams{
			Args:       TileJob{TileID: job.tile},
			InsertOpts: &river.InsertOpts{Queue: TileQueue, Priority: int(job.priority), ScheduledAt: job.at, MaxAttempts: maxAttempts},
		}
	}
	inserted, err := db.jobs.InsertManyTx(ctx, tx, params)
	if err != nil {
		return err
	}
	ids := make([]int64, len(inserted))
	for i, result := range inserted {
		ids[i] = result.Job.ID
	}
	_, err = tx.Exec(ctx, `UPDATE internal.tiles SET job_id = j.id, priority = j.priority
		FROM internal.river_job j WHERE j.id = ANY ($1) AND tile_id = (j.args ->> 'tile_id')::bigint`, ids)
	return err
}
