package retrain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nightshift/ops/testbed"
)

// drifting returns the quantities whose signal is raised, and logs each signal.
func (s *site) drifting(when string) string {
	s.Helper()
	signals, err := s.db.Drift(s.Context())
	must(s, err)
	var raised []string
	var values string
	for _, d := range signals {
		if values += fmt.Sprintf(" %s %.2f", d.Quantity, d.Signal); d.Signal > 1 {
			raised = append(raised, d.Quantity)
		}
	}
	s.Logf("%s:%s", when, values)
	if len(signals) < 5 {
		s.Errorf("%s there are %d signals, want the colours and z_phot", when, len(signals))
	}
	return strings.Join(raised, " ")
}

// fainter makes one band 0.05 mag fainter.
func fainter(galaxies []galaxy, band int) []galaxy {
	for i := range galaxies {
		galaxies[i].Mag = slices.Clone(galaxies[i].Mag)
		galaxies[i].Mag[band] += 0.05
	}
	return galaxies
}

func TestAZeroPointShiftIsDrift(t *testing.T) {
	s := newSite(t, trainedOn(t, sound))
	night := func(n int) []galaxy {
		s.night = s.night.AddDate(0, 0, 1)
		return realGalaxies(t, "blue-train", sound+5000*n, sound+5000*(n+1))
	}
	s.observe(night(0))
	wantEqual(t, "drift with no shift", s.drifting("unshifted"), "")
	for band, colours := range []string{"u-g", "g-r u-g", "g-r r-i", "i-z r-i", "i-z"} {
		if band > 0 && *rounds == 1 { // u is the hardest
			break
		}
		s.observe(fainter(night(band+1), band))
		raised := strings.TrimSpace(strings.TrimSuffix(s.drifting("shifted in "+sdss.Bands[band].Name), "z_phot"))
		wantEqual(t, "drift with a shift in "+sdss.Bands[band].Name, raised, colours)
		tonight := testbed.Column[string](t, s.url, "SELECT quantity FROM drift WHERE night = $1 AND drifting AND quantity <> 'z_phot' ORDER BY 1", s.night)
		wantEqual(t, "drift of that night", strings.Join(tonight, " "), colours)
		s.run("tiles", "retract", "--night", s.night.Format("2006-01-02"))
	}
	wantEqual(t, "drift once those nights are retracted", s.drifting("retracted"), "")
}

// A survey unlike the training set is compared with its own earlier nights.
func TestDriftLearnsWhatIsUsual(t *testing.T) {
	s := newSite(t, nil)
	nights := func() []string {
		return testbed.Column[string](t, s.url, "SELECT d::text FROM drift d ORDER BY night, quantity")
	}
	for n := range 4 {
		s.night = s.night.AddDate(0, 0, 1)
		if s.observe(fainter(realGalaxies(t, "blue-train", 1000*n, 1000*(n+1)), 1)); n == 0 {
			wantText(t, s.drifting("on the first night"), "g-r")
		}
	}
	wantEqual(t, "drift on the fourth night", s.drifting("on the fourth night"), "")
	direct := nights()
	must(t, s.db.SummarizeNights(t.Context()))
	if s.count("internal.night_summaries") != 4 || !slices.Equal(nights(), direct) {
		t.Error("the stored summaries change the view")
	}
	s.observe(fainter(fainter(realGalaxies(t, "blue-train", 6000, 10000), 1), 2))
	wantText(t, s.drifting("after a shift"), "g-r r-i")
	wantEqual(t, "drifting colours of the night", s.count("drift WHERE night = $1 AND drifting AND quantity = 'r-i'", s.night), 1)
}

func TestArrivingLabelsShowABias(t *testing.T) {
	s := newSite(t, trainedOn(t, sound))
	galaxies := realGalaxies(t, "blue-train", sound, sound+3000)
	s.observe(galaxies)
	s.label(galaxies[:1000])
	wantEqual(t, "drift with true labels", s.drifting("true labels"), "")
	for i := range galaxies {
		galaxies[i].z += 0.015
	}
	s.label(galaxies[1000:])
	wantText(t, s.drifting("labels 0.015 higher"), "residual")
	wantEqual(t, "biased batches", s.count("label_residuals WHERE bias < -0.01"), 1)
}
