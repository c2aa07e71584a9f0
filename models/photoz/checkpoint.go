package photoz

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"

	"nightshift/models/bundle"
)

// checkpoint keeps the state of each stage of a run, in the format of a bundle
// whose scope is the run's fingerprint.
type checkpoint struct {
	path   string
	stages *bundle.Bundle
}

// fingerprint identifies all that decides a run's result, but for the pixels.
func (t *trainer) fingerprint() string {
	sum, champion := sha256.New(), ""
	if t.Champion != nil {
		champion = t.Champion.bundle.Name()
	}
	// Writing to a hash cannot fail.
	_, _ = fmt.Fprintln(sum, *t.Profile, t.Arch, t.Loss, t.Seed, t.Fraction, t.Ignore, t.Baseline, t.Stamp != nil, champion, t.train, t.validation)
	for i := range t.Sources {
		_, _ = fmt.Fprintln(sum, t.Sources[i], t.Redshifts[i])
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// openCheckpoint reads the run's checkpoint if there is one. That of another
// run is an error, as it may stand for days of work.
func (t *trainer) openCheckpoint() (*checkpoint, error) {
	c := &checkpoint{path: t.Checkpoint, stages: bundle.New("checkpoint", "")}
	if c.path == "" {
		return c, nil
	}
	c.stages.Scope = t.fingerprint()
	saved, err := bundle.ReadFile(c.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return c, c.stages.WriteFile(c.path) // finds an unwritable folder before any work is done
	case err != nil:
		return nil, fmt.Errorf("%w; delete this checkpoint to start again", err)
	case saved.Scope == c.stages.Scope:
		c.stages = saved
	case len(saved.Parts) > 0:
		return nil, fmt.Errorf("%s is the checkpoint of a run with other data or settings: repeat that run to finish it, or delete the file", c.path)
	}
	return c, nil
}

// load reads a stage's state into value, and reports whether there was one.
func (c *checkpoint) load(stage string, value any) (bool, error) {
	if c.stages.Parts[stage] == nil {
		return false, nil
	}
	return true, c.stages.JSON(stage, value)
}

func (c *checkpoint) save(stage string, value any) error {
	if c.path == "" {
		return nil
	}
	if err := c.stages.PutJSON(stage, value); err != nil {
		return err
	}
	return c.stages.WriteFile(c.path)
}
