-- +goose Up

CREATE TABLE internal.cosmology (
    tile_id      bigint  NOT NULL REFERENCES internal.tiles,
    method       text    NOT NULL,
    omega_m      real,
    omega_m_err  real,
    sigma_8      real,
    sigma_8_err  real,
    s8           real,
    s8_err       real,
    correlation  real,
    area_deg2    real,
    flags        text[]  NOT NULL,
    good         boolean NOT NULL,
    -- The probability of each cell of a grid; sigma_8 varies fastest.
    grid_omega_m real[],
    grid_sigma_8 real[],
    posterior    real[],
    PRIMARY KEY (tile_id, method)
);

CREATE TABLE internal.cosmology_patches (
    tile_id              bigint  NOT NULL REFERENCES internal.tiles,
    patch                integer NOT NULL,
    ra                   double precision,
    "dec"                double precision,
    area_deg2            real,
    omega_m              real,
    omega_m_err          real,
    sigma_8              real,
    sigma_8_err          real,
    s8                   real,
    s8_err               real,
    omega_m_baseline     real,
    omega_m_baseline_err real,
    sigma_8_baseline     real,
    sigma_8_baseline_err real,
    s8_baseline          real,
    s8_baseline_err      real,
    PRIMARY KEY (tile_id, patch)
);

CREATE VIEW public.cosmology AS
SELECT t.name AS map, c.method, c.omega_m, c.omega_m_err, c.sigma_8, c.sigma_8_err, c.s8, c.s8_err, c.correlation,
       c.area_deg2, c.flags, c.good, m.name AS model
FROM internal.cosmology c JOIN internal.tiles t USING (tile_id) LEFT JOIN internal.models m USING (model_id)
WHERE NOT t.retracted;

CREATE VIEW public.cosmology_patches AS
SELECT t.name AS map, p.patch, p.ra, p."dec", p.area_deg2, p.omega_m, p.omega_m_err, p.sigma_8, p.sigma_8_err, p.s8, p.s8_err,
       p.omega_m_baseline, p.omega_m_baseline_err, p.sigma_8_baseline, p.sigma_8_baseline_err, p.s8_baseline, p.s8_baseline_err
FROM internal.cosmology_patches p JOIN internal.tiles t USING (tile_id)
WHERE NOT t.retracted;

CREATE VIEW public.cosmology_posterior AS
SELECT t.name AS map, c.method, cell.omega_m, cell.sigma_8, (cell.sigma_8 * sqrt(cell.omega_m / 0.3))::real AS s8, cell.probability
FROM internal.cosmology c JOIN internal.tiles t USING (tile_id),
LATERAL (
    SELECT c.grid_omega_m[(n - 1) / cardinality(c.grid_sigma_8) + 1] AS omega_m,
           c.grid_sigma_8[(n - 1) % cardinality(c.grid_sigma_8) + 1] AS sigma_8, probability
    FROM unnest(c.posterior) WITH ORDINALITY cells (probability, n)
) cell
WHERE NOT t.retracted;

INSERT INTO internal.glossary VALUES
    ('map', NULL, 'Name of the convergence map; see the view tiles for its file and set-up.'),
    ('method', NULL, 'cnn (the network) or power_spectrum.'),
    ('omega_m', NULL, 'Matter density, Omega_m.'),
    ('sigma_8', NULL, 'Amplitude of matter fluctuations, sigma_8.'),
    ('s8', NULL, 'sigma_8 * sqrt(omega_m / 0.3), the combination that lensing measures best.'),
    ('correlation', NULL, 'Correlation of omega_m and sigma_8 in the posterior.'),
    ('cosmology.area_deg2', 'deg2', 'Unmasked area that was used, counted once where patches overlap.'),
    ('patch', NULL, 'RING HEALPix pixel at nside 8 of the patch''s centre, or its number in a flat map, row by row.'),
    ('probability', NULL, 'Posterior probability of this cell of the grid. The cells of one map and method sum to 1.');
INSERT INTO internal.glossary
SELECT name || suffix, NULL, format(meaning, name)
FROM unnest('{omega_m, sigma_8, s8}'::text[]) name, (VALUES
    ('_err', 'Standard deviation of %s in the posterior.'),
    ('_baseline', '%s from the power spectrum; the column without the suffix is the network''s.'),
    ('_baseline_err', 'Standard deviation of %s_baseline.')) v (suffix, meaning);

CALL internal.describe('public.cosmology',
    'One row for each convergence map and method: posterior means and deviations. The errors hold h, n_s, the source redshifts and the noise level fixed, and omit intrinsic alignments, baryons and shear bias. Where cnn is flagged lognormal, quote power_spectrum.');
CALL internal.describe('public.cosmology_patches',
    'One row for each 10 x 10 degree patch of a map. Patches overlap, so do not combine them as if independent: cosmology has the map''s estimate and its flags.');
CALL internal.describe('public.cosmology_posterior', 'One row for each cell of the posterior of each map and method.');
