package retrain_test

import (
	"os"
	"path/filepath"
	"testing"

	"nightshift/models/bundle"
	"nightshift/models/lensing"
	"nightshift/ops/retrain"
)

// simulate writes maps to a new folder. change may falsify their cosmologies.
func (s *site) simulate(simulation lensing.Simulation, change func([]lensing.Sky)) string {
	s.Helper()
	set, err := simulation.Set()
	must(s, err)
	if change != nil {
		change(set.Skies)
	}
	folder := s.TempDir()
	must(s, set.WriteFolder(s.Context(), folder, nil))
	return folder
}

func TestMapsAreRegisteredAndChecked(t *testing.T) {
	s := newSite(t, nil)
	folder := s.simulate(lensing.Simulation{Seed: 1, Count: 20, PerCosmology: 4}, nil)
	out := s.run("labels", "import", folder)
	wantText(t, out, "20 maps of the set-up fluri2018, 20 new")
	wantText(t, out, "Batch 1 is accepted")
	wantText(t, s.retrain("lensing", "", retrain.NothingNew).Results[0].Reason, "to judge by")

	moved := filepath.Join(s.dir, "moved")
	must(t, os.Rename(folder, moved))
	wantText(t, s.run("labels", "import", "--maps", filepath.Join(moved, lensing.TableName)), ", 0 new")
	wantEqual(t, "maps at their new paths", s.count("internal.skies WHERE starts_with(path, $1)", moved), 20)

	wantText(t, s.run("labels", "import", s.simulate(lensing.Simulation{Seed: 2, Count: 16, PerCosmology: 4}, func(skies []lensing.Sky) {
		for i := range len(skies) / 2 {
			other := &skies[len(skies)-1-i]
			skies[i].At, other.At = other.At, skies[i].At
		}
	})), "Batch 2 is held")
	s.refuse("states noise", "labels", "import", s.simulate(lensing.Simulation{Seed: 3, GalaxyDensity: 30, ShapeNoise: 0.29}, nil))
	wantText(t, s.retrain("lensing", "--scope des", retrain.Failed).Error, "no maps are registered")

	// A model of a few maps is no match for one of thousands.
	s.run("labels", "import", s.simulate(lensing.Simulation{Seed: 4, Count: 72}, nil))
	wantText(t, s.retrain("lensing", "", retrain.Rejected).Results[0].Reason, `"better on the holdout"`)
	wantEqual(t, "the champion's origin", s.count("models WHERE champion AND origin = 'starter' AND kind = $1", bundle.Lensing), 1)
}
