package realsky

import (
	"math"
	"os"
	"testing"

	"nightshift/models/backend"
	"nightshift/models/photoz"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/source"
	"nightshift/preprocess/table"
	"nightshift/preprocess/testenv"
	"nightshift/preprocess/tile"
)

// surveyed is a star or galaxy of SDSS's own catalogue.
type surveyed struct {
	source.Source
	galaxy bool
	// clean is true at r < 21, unless it is at an edge or saturated.
	clean bool
}

func photoObj(t testing.TB) *table.Table {
	return must(table.ReadFile(testenv.Data(t, "fields", stripe82, "photoObj-"+stripe82+".fits")))
}

func readSurveyed(t *testing.T) (objects []surveyed) {
	const bright, edge, saturated, galaxy, star = 1 << 1, 1 << 2, 1 << 18, 3, 6
	rows := photoObj(t)
	column := func(name string) []float64 { return must(rows.Column(name).Floats()) }
	ra, dec, kind, flags, children := column("RA"), column("DEC"), column("OBJC_TYPE"), column("OBJC_FLAGS"), column("NCHILD")
	mag, magErr, petro := column("MODELMAG"), column("MODELMAGERR"), column("PETROTHETA")
	for k := range rows.Rows {
		if children[k] == 0 && int64(flags[k])&bright == 0 && (kind[k] == galaxy || kind[k] == star) {
			s := source.Source{RA: ra[k], Dec: dec[k], Mag: mag[5*k:][:5], MagErr: magErr[5*k:][:5], PetroRadius: petro[5*k+r]}
			objects = append(objects, surveyed{s, kind[k] == galaxy, s.Mag[r] > 0 && s.Mag[r] < 21 && int64(flags[k])&(edge|saturated) == 0})
		}
	}
	return objects
}

func TestObjectsAreThoseOfTheSurvey(t *testing.T) {
	f, objects := load(t, stripe82), readSurveyed(t)
	galaxies, stars, theirs := indexOf(f.Sources), sky.NewIndex(sky.Arcsecond), sky.NewIndex(sky.Arcsecond)
	for _, at := range f.Stars {
		stars.Add(f.Frames[r].WCS.PixelToSky(at[0], at[1]))
	}
	var clean, bright, agreed int
	var distances []float64
	for _, o := range objects {
		theirs.Add(o.RA, o.Dec)
		_, distance, isGalaxy := galaxies.Nearest(o.RA, o.Dec)
		_, _, isStar := stars.Nearest(o.RA, o.Dec)
		if o.Mag[r] > 0 && o.Mag[r] < 21 {
			if bright++; o.galaxy && isGalaxy || !o.galaxy && isStar {
				agreed++
			}
		}
		if o.clean && o.galaxy {
			if clean++; isGalaxy {
				distances = append(distances, distance/sky.Arcsecond)
			}
		}
	}
	var good, unmatched int
	for _, s := range f.Sources {
		if _, _, ok := theirs.Nearest(s.RA, s.Dec); s.Flags.Good() {
			if good++; !ok {
				unmatched++
			}
		}
	}
	within(t, "clean galaxies, r < 21", float64(clean), 138, 138)
	within(t, "share found as galaxies", share(len(distances), clean), 0.95, 1)
	within(t, "median distance, arcsec", median(distances), 0, 0.2)
	within(t, "same class, r < 21", share(agreed, bright), 0.95, 1)
	within(t, "good galaxies", float64(good), 138, 400)
	within(t, "share of those that match nothing", share(unmatched, good), 0, 0.03)
}

func TestMagnitudesAreOnTheSurveysSystem(t *testing.T) {
	f := load(t, stripe82)
	psField := must(os.ReadFile(testenv.Data(t, "fields", stripe82, "psField-"+stripe82+".fit")))
	t.Run("stars", func(t *testing.T) { compareMagnitudes(t, f.Sources) })
	t.Run("psField", func(t *testing.T) {
		compareMagnitudes(t, must(tile.Measure(sdss, f.Set, tile.Options{Dust: noDust, PSField: psField})).Sources)
	})
}

func compareMagnitudes(t *testing.T, ours []source.Source) {
	index := indexOf(ours)
	var colours [4][]float64
	var errors [5][]float64
	var mags, radii []float64
	for _, o := range readSurveyed(t) {
		k, _, ok := index.Nearest(o.RA, o.Dec)
		if !ok || !o.clean || !o.galaxy {
			continue
		}
		for b := range colours {
			colours[b] = append(colours[b], colour(ours[k].Mag, b)-colour(o.Mag, b))
		}
		for b := range errors {
			errors[b] = append(errors[b], ours[k].MagErr[b]/o.MagErr[b])
		}
		mags, radii = append(mags, ours[k].Mag[r]-o.Mag[r]), append(radii, math.Abs(ours[k].PetroRadius/o.PetroRadius-1))
	}
	// In u most of these galaxies are below two sigma.
	for b, limit := range [...]struct{ median, nmad float64 }{{0.1, 0.25}, {0.02, 0.05}, {0.02, 0.035}, {0.02, 0.09}} {
		within(t, colourName(b)+" median difference", median(colours[b]), -limit.median, limit.median)
		within(t, colourName(b)+" NMAD", nmad(colours[b]), 0, limit.nmad)
	}
	within(t, "r median difference", median(mags), -0.03, 0.03)
	within(t, "r NMAD", nmad(mags), 0, 0.06)
	within(t, "Petrosian radius, median |ratio - 1|", median(radii), 0, 0.1)
	for b, ratios := range errors {
		within(t, sdss.Bands[b].Name+" error over the survey's", median(ratios), 0.8, 1.25)
	}
}

func TestRedshiftsDoNotDependOnWhoMeasured(t *testing.T) {
	f := load(t, stripe82)
	model := must(photoz.Load(must(photoz.Starter()), must(backend.Open("cpu"))))
	defer model.Close()
	score := func(catalog *source.Catalog) ([]source.Source, []photoz.Estimate) {
		measured := must(tile.Measure(sdss, f.Set, tile.Options{Catalog: catalog, Dust: must(dust.Constant(0.0556))}))
		return measured.Sources, must(model.Predict(measured.Sources, measured.Stamp))
	}
	ours, ourZ := score(nil)
	theirs, theirZ := score(must(source.FromTable(photoObj(t), sdss, source.Options{})))
	ourIndex, theirIndex := indexOf(ours), indexOf(theirs)
	var differences, scaled, errors []float64
	for _, o := range readSurveyed(t) {
		a, _, found := ourIndex.Nearest(o.RA, o.Dec)
		if b, _, _ := theirIndex.Nearest(o.RA, o.Dec); found && o.clean && o.galaxy {
			d := ourZ[a].ZPhot - theirZ[b].ZPhot
			differences, scaled, errors = append(differences, d), append(scaled, d/(1+theirZ[b].ZPhot)), append(errors, theirZ[b].ZErr)
		}
	}
	within(t, "median dz/(1+z)", median(scaled), -0.005, 0.005)
	within(t, "NMAD of dz, against the median z_err", nmad(differences), 0, median(errors))
}
