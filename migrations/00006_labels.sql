-- +goose Up

CREATE TABLE internal.label_batches (
    batch_id    integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name        text        NOT NULL,
    -- The survey whose identifiers source_id holds, or the lensing set-up of maps.
    scope       text        NOT NULL,
    -- What a batch of maps has in common. NULL for redshifts.
    maps        jsonb,
    state       text        NOT NULL CHECK (state IN ('pending', 'accepted', 'trusted', 'held', 'rejected')),
    reason      text,
    -- Set by an operator, whom no later check overrules.
    by_operator boolean     NOT NULL DEFAULT false,
    imported_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE internal.labels (
    label_id    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A digest of identifier, position and redshift, so that an import can be repeated.
    digest      uuid    NOT NULL UNIQUE,
    batch_id    integer NOT NULL REFERENCES internal.label_batches,
    source_id   bigint,
    source_name text,
    -- NULL for a label that came with an identifier alone, until its source is seen.
    ra          double precision,
    "dec"       double precision,
    zone        smallint GENERATED ALWAYS AS (CASE WHEN "dec" IS NOT NULL THEN internal.zone("dec") END) STORED,
    z           real    NOT NULL,
    z_err       real
);
CREATE INDEX ON internal.labels (zone, ra);
CREATE INDEX ON internal.labels (batch_id);
CREATE INDEX ON internal.labels (source_id) WHERE ra IS NULL;
CREATE INDEX ON internal.labels (source_name) WHERE ra IS NULL;

-- Simulated convergence maps of known cosmology.
CREATE TABLE internal.skies (
    sky_id   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest   uuid    NOT NULL UNIQUE,
    batch_id integer NOT NULL REFERENCES internal.label_batches,
    sky      text    NOT NULL,
    path     text    NOT NULL,
    omega_m  double precision NOT NULL,
    sigma_8  double precision NOT NULL
);
CREATE INDEX ON internal.skies (batch_id);

-- On each tile a label belongs to at most one observation.
CREATE TABLE internal.matches (
    label_id       bigint   NOT NULL,
    tile_id        bigint   NOT NULL,
    observation_id uuid     NOT NULL,
    zone           smallint NOT NULL,
    PRIMARY KEY (label_id, tile_id)
);
CREATE INDEX ON internal.matches (observation_id);

-- The pixels of labelled observations, exactly as the network was served them.
CREATE TABLE internal.stamps (
    observation_id uuid   PRIMARY KEY,
    tile_id        bigint NOT NULL,
    pixels         bytea  NOT NULL
);
ALTER TABLE internal.stamps ALTER pixels SET STORAGE EXTERNAL; -- noise does not compress
CREATE INDEX ON internal.stamps (tile_id);

-- show_labels gives each observation that these labels match its z_spec: that
-- of a trusted label first, then of an accepted one, then the earliest.
-- +goose StatementBegin
CREATE PROCEDURE internal.show_labels(ids bigint[], only_tile bigint DEFAULT NULL) LANGUAGE sql AS $$
    UPDATE internal.observations o SET (label_id, z_spec) = (
        SELECT l.label_id, l.z
        FROM internal.matches m JOIN internal.labels l USING (label_id) JOIN internal.label_batches b USING (batch_id)
        WHERE m.observation_id = o.observation_id AND b.state NOT IN ('held', 'rejected')
        ORDER BY b.state <> 'trusted', b.state <> 'accepted', l.label_id LIMIT 1)
    FROM (SELECT DISTINCT observation_id, zone FROM internal.matches
          WHERE label_id = ANY (ids) AND tile_id = coalesce(only_tile, tile_id)) touched
    WHERE (o.observation_id, o.zone) = (touched.observation_id, touched.zone);
$$;
-- +goose StatementEnd

-- match_labels gives each label, on each tile, the observation that has its
-- identifier, or else the nearest within an arcsecond. An identifier counts only
-- within three arcseconds: farther off it is another table's row number.
-- +goose StatementBegin
CREATE PROCEDURE internal.match_labels(ids bigint[], only_tile bigint DEFAULT NULL) LANGUAGE sql AS $$
    INSERT INTO internal.matches
    SELECT DISTINCT ON (l.label_id, o.tile_id) l.label_id, o.tile_id, o.observation_id, o.zone
    FROM internal.labels l, internal.cone_strips(l.ra, l."dec", 3 / 3600.0) s,
    LATERAL (SELECT * FROM internal.observations o
             WHERE o.zone = s.zone AND o.ra >= s.ra_from AND o.ra < s.ra_to OFFSET 0) o
    WHERE l.label_id = ANY (ids) AND o.tile_id = coalesce(only_tile, o.tile_id)
      AND public.separation(l.ra, l."dec", o.ra, o."dec") * 3600
          <= CASE WHEN l.source_id = o.source_id OR l.source_name = o.source_name THEN 3 ELSE 1 END
    ORDER BY l.label_id, o.tile_id, (l.source_id = o.source_id OR l.source_name = o.source_name) IS NOT TRUE,
             public.separation(l.ra, l."dec", o.ra, o."dec"), o.observation_id
    ON CONFLICT DO NOTHING;
    CALL internal.show_labels(ids, only_tile);
$$;
-- +goose StatementEnd

CREATE VIEW public.label_batches AS
SELECT batch_id AS batch, name AS file, CASE WHEN maps IS NULL THEN 'photoz' ELSE 'lensing' END AS kind, scope,
       state, reason, by_operator, imported_at,
       (SELECT count(*) FROM internal.labels l WHERE l.batch_id = b.batch_id) +
       (SELECT count(*) FROM internal.skies s WHERE s.batch_id = b.batch_id) AS labels
FROM internal.label_batches b;

CREATE VIEW public.labels AS
SELECT l.label_id, l.source_id, l.source_name, l.ra, l."dec", l.z AS z_spec, l.z_err AS z_spec_err,
       l.batch_id AS batch, b.state,
       (SELECT o.object_id FROM internal.matches m
        JOIN internal.observations o USING (observation_id, zone) JOIN internal.tiles t ON t.tile_id = m.tile_id
        WHERE m.label_id = l.label_id ORDER BY t.survey <> b.scope, NOT o.best, o.object_id LIMIT 1) AS object_id
FROM internal.labels l JOIN internal.label_batches b USING (batch_id);

INSERT INTO internal.glossary VALUES
    ('label_id', NULL, 'Identifier of the label.'),
    ('z_spec_err', NULL, 'One-sigma error of z_spec.'),
    ('batch', NULL, 'Number of the import; see the view label_batches.'),
    ('file', NULL, 'Name of the file.'),
    ('imported_at', NULL, 'When the file was imported.'),
    ('labels', NULL, 'Number of spectroscopic redshifts, or of simulated maps.'),
    ('label_batches.kind', NULL, 'What the labels teach: photoz or lensing.'),
    ('label_batches.scope', NULL, 'The survey whose identifiers the file holds, or the lensing set-up of its maps.'),
    ('by_operator', NULL, 'Whether an operator set the state. If not, each retraining checks the batch again.'),
    ('state', NULL, 'Of the batch: pending (not yet checked), accepted, trusted, held (implausible) or rejected. Held and rejected labels are not used.'),
    ('labels.object_id', NULL, 'The galaxy that the label matches, or NULL while there is none.');

CALL internal.describe('public.labels', 'One row for each spectroscopic redshift.');
CALL internal.describe('public.label_batches', 'One row for each imported file of spectroscopic redshifts or of simulated maps.');
