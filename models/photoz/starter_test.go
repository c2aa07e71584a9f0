package photoz_test

import (
	"math"
	"testing"

	"nightshift/models/backend"
	"nightshift/models/photoz"
	"nightshift/models/photoz/dataset"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/source"
	"nightshift/preprocess/testenv"
)

func TestTheStarterOnRealGalaxies(t *testing.T) {
	be, err := backend.Open("cpu")
	if err != nil {
		t.Fatal(err)
	}
	b, err := photoz.Starter()
	if err != nil {
		t.Fatal(err)
	}
	m, err := photoz.Load(b, be)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	typical, _ := dust.Constant(0.03)
	// The NMAD of XGBoost tuned to each sample alone.
	for name, reference := range map[string]float64{"main": 0.0146, "blue": 0.0157, "boss": 0.0197} {
		set, err := dataset.Load(t.Context(), m.Info.Profile, dataset.Files{
			Tables: []string{testenv.Data(t, "galaxies", name+"-test.csv")}, Dust: typical, Columns: source.Options{Reddening: source.Observed},
		})
		if err != nil {
			t.Fatal(err)
		}
		estimates, err := m.Predict(set.Sources, nil)
		if err != nil {
			t.Fatal(err)
		}
		s := photoz.Score(estimates, set.Redshifts)
		if max(s.Network.NMAD, s.Baseline.NMAD) > 1.1*reference || math.Abs(s.Cover68-0.68) > 0.05 || math.Abs(s.Cover95-0.95) > 0.02 || s.Good < 0.85 {
			t.Errorf("%s: %+v, baseline %+v", name, s, s.Baseline)
		}
	}
}
