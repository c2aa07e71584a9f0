package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"nightshift/preprocess/survey"
)

// commonSlots are the bands that the view galaxies has columns for.
var commonSlots = []string{"u", "g", "r", "i", "z"}

func surveyView(survey string) string { return "galaxies_" + strings.ToLower(survey) }

// registerSurvey gives each of a survey's bands a place in the magnitude
// arrays, and makes the view that names them. Places are never taken back, so
// reordering or dropping a band in a profile cannot mislabel stored rows.
func registerSurvey(ctx context.Context, tx pgx.Tx, p *survey.Profile) error {
	view := pgx.Identifier{"public", surveyView(p.Name)}.Sanitize()
	var slots []string
	var hasView bool
	err := tx.QueryRow(ctx, `SELECT coalesce((SELECT slots FROM internal.surveys WHERE survey = $1), $2),
		to_regclass($3) IS NOT NULL`, p.Name, commonSlots, view).Scan(&slots, &hasView)
	if err != nil {
		return err
	}
	var shown []string
	if hasView {
		shown, err = column[string](ctx, tx, `SELECT substr(attname, 9) FROM pg_attribute
			WHERE attrelid = $1::text::regclass AND starts_with(attname, 'mag_err_') ORDER BY attnum`, view)
		if err != nil {
			return err
		}
	}
	before := len(shown)
	for _, band := range p.BandNames() {
		band = strings.ToLower(band)
		if !slices.Contains(slots, band) {
			slots = append(slots, band)
		}
		if !slices.Contains(shown, band) {
			shown = append(shown, band)
		}
	}
	if len(shown) == before {
		return nil
	}

	// Magnitudes come last, so that a new band only adds columns.
	var magnitudes strings.Builder
	for _, band := range shown {
		mag, magErr := pgx.Identifier{"mag_" + band}.Sanitize(), pgx.Identifier{"mag_err_" + band}.Sanitize()
		if more := slices.Index(slots, band) - len(commonSlots); more >= 0 {
			fmt.Fprintf(&magnitudes, ", more_mags[%[1]d] AS %[2]s, more_mag_errs[%[1]d] AS %[3]s", more+1, mag, magErr)
		} else {
			fmt.Fprintf(&magnitudes, ", %s, %s", mag, magErr)
		}
	}
	var create string
	err = tx.QueryRow(ctx, `SELECT format('CREATE OR REPLACE VIEW %s AS
		SELECT object_id, source_id, source_name, ra, "dec", tile, mjd, petro_radius, ebv, z_phot, z_err, z_quantiles,
		       z_baseline, z_spec, in_training, flags, good, model, observation_id, healpix, zone%s
		FROM internal.observations WHERE best AND survey = %L', $1::text, $2::text, $3::text)`,
		view, magnitudes.String(), p.Name).Scan(&create)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, create); err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(`INSERT INTO internal.surveys VALUES ($1, $2) ON CONFLICT (survey) DO UPDATE SET slots = $2`, p.Name, slots)
	batch.Queue(`CALL internal.define_bands($1)`, shown)
	batch.Queue(`CALL internal.describe($1::text::regclass, $2)`, view,
		"The galaxies of the survey "+p.Name+", with a magnitude column for each of its bands.")
	return tx.SendBatch(ctx, &batch).Close()
}

// bandSlots returns the place of each of a survey's bands in the magnitude
// arrays, from 0.
func bandSlots(ctx context.Context, q querier, p *survey.Profile) ([]int, error) {
	slots, err := column[string](ctx, q, `SELECT unnest(slots) FROM internal.surveys WHERE survey = $1`, p.Name)
	if err != nil {
		return nil, err
	}
	places := make([]int, len(p.Bands))
	for i, band := range p.Bands {
		if places[i] = slices.Index(slots, strings.ToLower(band.Name)); places[i] < 0 {
			return nil, fmt.Errorf("band %s of survey %s is %w: run nightshift migrate with its profile", band.Name, p.Name, ErrNotFound)
		}
	}
	return places, nil
}
