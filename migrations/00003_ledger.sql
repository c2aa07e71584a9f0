-- +goose Up

CREATE TABLE internal.tiles (
    tile_id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind         text        NOT NULL CHECK (kind IN ('tile', 'map', 'message')),
    survey       text        NOT NULL, -- empty for a map or a message
    name         text        NOT NULL,
    inputs       jsonb       NOT NULL DEFAULT '{}',
    -- Grows with each announcement and each claim, so that only the newest
    -- worker's result is committed.
    revision     integer     NOT NULL DEFAULT 0,
    state        text        NOT NULL CHECK (state IN ('waiting', 'incomplete', 'queued', 'running', 'done', 'failed')),
    -- The job that may work on the tile, and its priority. Any other finds nothing to do.
    job_id       bigint,
    priority     smallint,
    crashes      smallint    NOT NULL DEFAULT 0,
    error        text,
    announced_at timestamptz NOT NULL DEFAULT now(),
    finished_at  timestamptz,
    retracted    boolean     NOT NULL DEFAULT false,
    model_id     integer     REFERENCES internal.models,
    objects      integer,
    mjd          double precision,
    night        date,
    ra           double precision,
    "dec"        double precision,
    corner_ra    double precision[],
    corner_dec   double precision[],
    area_deg2    real,
    bands        text[],
    seeing       real[],
    sky          real[],
    zero_point   real[],
    depth        real[],
    dust         text,
    flags        text[]      NOT NULL DEFAULT '{}',
    UNIQUE (name, survey, kind)
);
CREATE INDEX ON internal.tiles (state, announced_at) INCLUDE (priority) WHERE state <> 'done';
CREATE INDEX ON internal.tiles (finished_at) INCLUDE (kind, priority, objects, area_deg2) WHERE state = 'done';
CREATE INDEX ON internal.tiles (night);
-- Cells of 2 by 2 degrees, for the status page's map.
CREATE INDEX ON internal.tiles ((floor("dec" / 2 + 45)::int * 180 + floor(ra / 2)::int % 180)) WHERE ra IS NOT NULL AND NOT retracted;

-- Files that came as the value of a message.
CREATE TABLE internal.payloads (
    tile_id bigint NOT NULL REFERENCES internal.tiles,
    band    text   NOT NULL,
    data    bytea  NOT NULL,
    PRIMARY KEY (tile_id, band)
);

-- redact takes the secrets out of each URL in plain or JSON text: the query
-- that signs it, and a user and password.
CREATE FUNCTION internal.redact(said text) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN regexp_replace(regexp_replace(said, '(://)[^/?"\s]*@', '\1', 'g'),
    '(https?://[^"?]*)\?([^"\\\s]|\\.)*', '\1', 'gi');

CREATE VIEW public.tiles AS
SELECT t.name AS tile, t.kind, nullif(t.survey, '') AS survey, t.state, internal.redact(t.error) AS error, t.objects,
       t.mjd, t.night, t.ra, t."dec", t.area_deg2, t.bands, t.seeing, t.sky, t.zero_point, t.depth,
       t.flags, t.retracted, t.dust, m.name AS model,
       internal.redact(t.inputs::text)::jsonb AS files,
       t.announced_at, t.finished_at
FROM internal.tiles t LEFT JOIN internal.models m USING (model_id);

CREATE VIEW public.footprint AS
SELECT name AS tile, survey, night, ra, "dec", corner_ra, corner_dec, area_deg2, flags = '{}' AS good
FROM internal.tiles WHERE corner_ra IS NOT NULL AND NOT retracted;

INSERT INTO internal.glossary VALUES
    ('tile', NULL, 'Name of the tile; see the view tiles for its files, conditions and dust source.'),
    ('tiles.tile', NULL, 'Name of the tile or map; for an unreadable message, its topic, partition and offset.'),
    ('tiles.kind', NULL, 'tile, map, or message for an announcement that could not be understood.'),
    ('survey', NULL, 'Name of the survey.'),
    ('tiles.state', NULL, 'waiting (for bands), incomplete (they never came), queued, running, done or failed.'),
    ('error', NULL, 'Why the tile failed or is delayed.'),
    ('objects', NULL, 'Number of galaxies measured on the tile, or of patches cut from the map.'),
    ('mjd', 'd', 'Modified Julian date of the observation.'),
    ('night', NULL, 'Date, at the telescope, of the evening on which the night began.'),
    ('ra', 'deg', 'Right ascension, ICRS, from 0 to 360.'),
    ('dec', 'deg', 'Declination, ICRS.'),
    ('corner_ra', 'deg', 'Right ascensions of the four corners of each detector, in order around it.'),
    ('corner_dec', 'deg', 'Declinations of the four corners of each detector, in order around it.'),
    ('area_deg2', 'deg2', 'Area of sky.'),
    ('bands', NULL, 'Names of the bands, in the order of the other arrays of this row.'),
    ('tiles.seeing', 'arcsec', 'FWHM of the PSF in each band.'),
    ('sky', 'nmgy/arcsec2', 'Sky level in each band; near zero where the survey has subtracted it.'),
    ('zero_point', 'mag', 'AB magnitude of a pixel value of 1 in each band.'),
    ('depth', 'mag', 'Five-sigma point-source depth in each band.'),
    ('retracted', NULL, 'Whether an operator has withdrawn the tile from galaxies.'),
    ('dust', NULL, 'Where E(B-V) came from.'),
    ('files', NULL, 'What was announced: the files, and for a map its stated noise and sources.'),
    ('announced_at', NULL, 'When the latest announcement was recorded.'),
    ('finished_at', NULL, 'When the latest attempt ended.'),
    ('footprint.good', NULL, 'True if the tile is within its survey''s limits of seeing and depth.');

CALL internal.describe('public.tiles', 'The ledger: one row for each tile or map that was announced.');
CALL internal.describe('public.footprint', 'One row for each tile whose galaxies are in the catalog. Tiles may overlap.');
