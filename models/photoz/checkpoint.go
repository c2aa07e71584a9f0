package photoz

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"nightshift/models/bundle"
	"nightshift/preprocess/cutout"
)

// Checkpoint keeps the state of each stage of a long run. Its file is a bundle
// whose scope is the run's fingerprint.
type Checkpoint struct {
	path   string
	stages *bundle.Bundle
}

// OpenCheckpoint reads the checkpoint at path, or starts one. An empty path
// keeps nothing. The samples and the settings, as JSON, identify the run;
// the checkpoint of another is an error, as it may stand for days of work.
func OpenCheckpoint(path string, samples []Sample, settings ...any) (*Checkpoint, error) {
	c := &Checkpoint{path: path, stages: bundle.New("checkpoint", "")}
	if path == "" {
		return c, nil
	}
	var err error
	if c.stages.Scope, err = fingerprint(samples, settings); err != nil {
		return nil, err
	}
	saved, err := bundle.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// This finds an unwritable folder before any work is done.
		return c, cmp.Or(c.stages.WriteFile(path), os.Remove(path))
	case err != nil:
		return nil, fmt.Errorf("%w; delete this checkpoint to start again", err)
	case saved.Scope != c.stages.Scope:
		return nil, fmt.Errorf("%s is the checkpoint of a run with other data or settings: repeat that run to finish it, or delete the file", path)
	}
	c.stages = saved
	return c, nil
}

// fingerprint digests the settings, every row, and some of the stamps.
func fingerprint(samples []Sample, settings []any) (string, error) {
	sum := sha256.New()
	err := json.NewEncoder(sum).Encode(settings)
	write := func(values any) { err = cmp.Or(err, binary.Write(sum, binary.LittleEndian, values)) }
	for _, sample := range samples {
		for i, s := range sample.Sources {
			write(slices.Concat(s.Mag, s.MagErr, []float64{s.RA, s.Dec, s.PetroRadius, s.EBV, s.Seeing, sample.Redshifts[i]}))
			if sample.Stamp != nil && i%(1+len(sample.Sources)/16) == 0 {
				pixels := make([]float32, cutout.Plane*len(s.Mag))
				err = cmp.Or(err, sample.Stamp(i, pixels))
				write(pixels)
			}
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// Load reads a stage's state into value, and reports whether there was one.
func (c *Checkpoint) Load(stage string, value any) (bool, error) {
	if c.stages.Parts[stage] == nil {
		return false, nil
	}
	return true, c.stages.JSON(stage, value)
}

// Save writes a stage's state, as JSON.
func (c *Checkpoint) Save(stage string, value any) error {
	if c.path == "" {
		return nil
	}
	if err := c.stages.PutJSON(stage, value); err != nil {
		return err
	}
	return c.stages.WriteFile(c.path)
}
