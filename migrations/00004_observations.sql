-- +goose Up

-- The sky is cut into declination zones 0.05 degrees high (Gray et al. 2007).
-- In an index on (zone, ra), any small region is a few short ranges.
CREATE FUNCTION internal.zone("dec" double precision) RETURNS smallint
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN floor((least(greatest("dec", -90), 90) + 90) * 20)::smallint;

-- slots names the band of each element of internal.mags() for a survey. It
-- begins with u, g, r, i, z and only ever grows.
CREATE TABLE internal.surveys (
    survey text PRIMARY KEY,
    slots  text[] NOT NULL
);

CREATE SEQUENCE internal.object_ids;

-- One row for each source on each tile, with its current estimate and all else
-- that galaxies shows, so that a search joins nothing. It has no foreign keys,
-- which would halve the speed of a load. Every key of the large tables holds
-- zone, so that Citus can distribute them by it. Columns are ordered by
-- alignment, and those that searches read come first.
CREATE TABLE internal.observations (
    ra             double precision NOT NULL,
    "dec"          double precision NOT NULL,
    object_id      bigint           NOT NULL,
    zone           smallint         NOT NULL,
    best           boolean          NOT NULL,
    good           boolean          NOT NULL,
    healpix        integer          NOT NULL,
    z_phot         real,
    z_err          real,
    mag_u          real,
    mag_g          real,
    mag_r          real,
    mag_i          real,
    mag_z          real,
    z_baseline     real,
    observation_id uuid             NOT NULL,
    tile_id        bigint           NOT NULL,
    source_id      bigint,
    label_id       bigint,
    mjd            double precision,
    -- Of an object's observations, the one with the lowest penalty is best.
    penalty        real             NOT NULL,
    z_spec         real,
    mag_err_u      real,
    mag_err_g      real,
    mag_err_r      real,
    mag_err_i      real,
    mag_err_z      real,
    petro_radius   real,
    ebv            real,
    seeing         real,
    model_id       integer,
    retracted      boolean          NOT NULL,
    in_training    boolean,
    survey         text             NOT NULL,
    tile           text             NOT NULL,
    model          text,
    flags          text[]           NOT NULL,
    z_quantiles    real[],
    source_name    text,
    -- The survey's bands beyond u, g, r, i and z.
    more_mags      real[],
    more_mag_errs  real[],
    PRIMARY KEY (observation_id, zone)
) PARTITION BY RANGE (zone);

CREATE FUNCTION internal.mags(o internal.observations) RETURNS real[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY[o.mag_u, o.mag_g, o.mag_r, o.mag_i, o.mag_z] || o.more_mags;
CREATE FUNCTION internal.mag_errs(o internal.observations) RETURNS real[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY[o.mag_err_u, o.mag_err_g, o.mag_err_r, o.mag_err_i, o.mag_err_z] || o.more_mag_errs;

-- Eight stripes of equal area. More would make every search slower to plan.
-- +goose StatementBegin
DO $$
BEGIN
    FOR i IN 0..7 LOOP
        EXECUTE format('CREATE TABLE internal.observations_%s PARTITION OF internal.observations FOR VALUES FROM (%s) TO (%s)',
            i, internal.zone(asind(i / 4.0 - 1)), internal.zone(asind((i + 1) / 4.0 - 1)) + (i = 7)::int);
    END LOOP;
END $$;
-- +goose StatementEnd

CREATE INDEX ON internal.observations (zone, ra, "dec", best);
CREATE INDEX ON internal.observations (object_id);
CREATE INDEX ON internal.observations (tile_id);
CREATE INDEX ON internal.observations (tile text_pattern_ops); -- serves LIKE '006122-%' too
CREATE INDEX ON internal.observations (source_id) WHERE source_id IS NOT NULL;
CREATE INDEX ON internal.observations (source_name) WHERE source_name IS NOT NULL;
CREATE INDEX ON internal.observations (z_spec) WHERE z_spec IS NOT NULL;

-- Estimates that a later model displaced, until an operator prunes them.
CREATE TABLE internal.past_estimates (
    observation_id uuid     NOT NULL,
    tile_id        bigint   NOT NULL,
    model_id       integer  NOT NULL,
    z_phot         real,
    z_err          real,
    z_baseline     real,
    zone           smallint NOT NULL,
    good           boolean  NOT NULL,
    in_training    boolean,
    z_quantiles    real[],
    flags          text[]   NOT NULL,
    PRIMARY KEY (observation_id, zone, model_id)
);
CREATE INDEX ON internal.past_estimates (tile_id);

CREATE TABLE internal.merged_objects (
    object_id   bigint PRIMARY KEY,
    merged_into bigint NOT NULL
);

CREATE VIEW public.observations AS
SELECT observation_id, object_id, best, source_id, source_name, survey, ra, "dec", tile, mjd, retracted,
       mag_u, mag_g, mag_r, mag_i, mag_z, mag_err_u, mag_err_g, mag_err_r, mag_err_i, mag_err_z,
       petro_radius, ebv, z_phot, z_err, z_quantiles, z_baseline, z_spec, in_training, flags, good, model,
       healpix, zone, more_mags, more_mag_errs
FROM internal.observations;

CREATE VIEW public.galaxies AS
SELECT object_id, source_id, survey, ra, "dec", tile, mjd,
       mag_u, mag_g, mag_r, mag_i, mag_z, mag_err_u, mag_err_g, mag_err_r, mag_err_i, mag_err_z,
       petro_radius, ebv, z_phot, z_err, z_quantiles, z_baseline, z_spec, in_training, flags, good, model,
       source_name, observation_id, healpix, zone
FROM internal.observations WHERE best;

CREATE VIEW public.photoz_estimates AS
SELECT object_id, model, true AS current, z_phot, z_err, z_quantiles, z_baseline, z_spec, in_training, flags, good
FROM internal.observations WHERE best AND model IS NOT NULL
UNION ALL
SELECT o.object_id, m.name, false, p.z_phot, p.z_err, p.z_quantiles, p.z_baseline, o.z_spec, p.in_training, p.flags, p.good
FROM internal.observations o
JOIN internal.past_estimates p USING (observation_id, zone)
JOIN internal.models m ON m.model_id = p.model_id
WHERE o.best;

-- +goose StatementBegin
CREATE FUNCTION public.current_object_id(object_id bigint) RETURNS bigint
LANGUAGE sql STABLE STRICT PARALLEL SAFE SECURITY DEFINER SET search_path = ''
BEGIN ATOMIC
    WITH RECURSIVE chain (id) AS (
        SELECT current_object_id.object_id
        UNION
        SELECT m.merged_into FROM chain JOIN internal.merged_objects m ON m.object_id = chain.id
    )
    SELECT min(id) FROM chain WHERE NOT EXISTS (SELECT FROM internal.merged_objects m WHERE m.object_id = chain.id);
END;
-- +goose StatementEnd
COMMENT ON FUNCTION public.current_object_id IS
    'The object_id that an object has today: the same, unless it was merged into another object.';

INSERT INTO internal.glossary VALUES
    ('object_id', NULL, 'Identifier of the object, given at first sight and never reused. After a merge, current_object_id() leads from the retired one to its heir.'),
    ('observation_id', NULL, 'Identifier of the observation, derived from survey, tile and source.'),
    ('best', NULL, 'Whether this is the observation that galaxies shows for its object.'),
    ('source_id', NULL, 'The survey''s own integer identifier, exact; NULL for a source that Nightshift detected.'),
    ('source_name', NULL, 'The survey''s own identifier, where it is not an integer that fits source_id.'),
    ('more_mags', 'mag', 'Dereddened model magnitudes in the survey''s bands beyond u, g, r, i and z. The view galaxies_<survey> names them.'),
    ('more_mag_errs', 'mag', 'One-sigma errors of more_mags.'),
    ('petro_radius', 'arcsec', 'Petrosian radius in the survey''s reference band.'),
    ('ebv', 'mag', 'E(B-V) on the scale of Schlegel, Finkbeiner & Davis (1998) that was taken out of the magnitudes.'),
    ('z_phot', NULL, 'Photometric redshift from the network. Trust it only where good.'),
    ('z_err', NULL, 'Half the width of the central 68% interval of the redshift.'),
    ('z_quantiles', NULL, 'Quantiles of the redshift, at the probabilities quantile_levels(); see z_probability() and stacked_nz().'),
    ('z_baseline', NULL, 'Photometric redshift from XGBoost, as a cross-check.'),
    ('z_spec', NULL, 'Spectroscopic redshift; see the view labels.'),
    ('in_training', NULL, 'Whether the model was trained on this object; NULL if its training set has no positions.'),
    ('healpix', NULL, 'NESTED equatorial HEALPix pixel at nside 4096; healpix_at() gives coarser ones.'),
    ('zone', NULL, 'Declination zone, floor((dec + 90) * 20), by which the sky is indexed.'),
    ('current', NULL, 'Whether this is the estimate that galaxies shows.');

-- +goose StatementBegin
CREATE PROCEDURE internal.define_bands(bands text[])
BEGIN ATOMIC
    INSERT INTO internal.glossary
    SELECT prefix || band, 'mag', format(meaning, band)
    FROM unnest(bands) band, (VALUES
        ('mag_', 'Dereddened model magnitude in the survey''s %s band.'),
        ('mag_err_', 'One-sigma error of mag_%s.')) v (prefix, meaning)
    ON CONFLICT DO NOTHING;
END;
-- +goose StatementEnd
CALL internal.define_bands('{u,g,r,i,z}');

CALL internal.describe('public.galaxies',
    'Start here: one row for each object of each survey, from its best observation. Select WHERE good; search with cone(), sky_box(), sky_polygon(), nearest() and crossmatch().');
CALL internal.describe('public.observations', 'One row for each time that an object was measured on a tile.');
CALL internal.describe('public.photoz_estimates', 'One row for each object and each model that has scored its best observation.');
