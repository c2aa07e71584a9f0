-- +goose Up

-- The quantiles are at quantile_levels().
CREATE TYPE internal.summary AS (quantity text, galaxies bigint, quantiles real[]);

-- summarize gives the distribution of each colour, of the seeing and of z_phot,
-- over the first galaxies of some tiles that are soundly measured and within the
-- champion's magnitudes. It does not ask whether they are good: that would hide
-- the very galaxies that have drifted away from the training set. Colours and
-- z_phot are less the training set's trend with magnitude, or a shallow night
-- would differ from a deep one by more than a wrong zero point does.
-- +goose StatementBegin
CREATE FUNCTION internal.summarize(survey text, tiles bigint[], most integer) RETURNS SETOF internal.summary
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = '' ROWS 7 AS $$
DECLARE
    slots     CONSTANT text[] := (SELECT s.slots FROM internal.surveys s WHERE s.survey = summarize.survey);
    p         CONSTANT jsonb := (SELECT population FROM internal.models WHERE champion AND kind = 'photoz' AND scope = survey);
    bands     CONSTANT text[] := ARRAY(SELECT jsonb_array_elements_text(p -> 'bands'));
    places    CONSTANT integer[] := ARRAY(SELECT array_position(slots, lower(band)) FROM unnest(bands) band);
    reference CONSTANT integer := array_position(slots, lower(p ->> 'reference'));
    brightest CONSTANT real := p -> 'brightest';
    faintest  CONSTANT real := p -> 'faintest';
    edges     CONSTANT real[] := ARRAY(SELECT jsonb_array_elements_text(p -> 'edges'));
BEGIN
    RETURN QUERY
    WITH sample AS MATERIALIZED (
        SELECT o.*, width_bucket(o.mag[reference], edges) + 1 AS bin FROM unnest(tiles) wanted (id), LATERAL (
            SELECT internal.mags(o) AS mag, seeing, z_phot FROM internal.observations o
            WHERE tile_id = wanted.id AND penalty < 10 AND (internal.mags(o))[reference] BETWEEN brightest AND faintest
              AND NOT flags @> '{outside_colour_cuts}' OFFSET 0) o
        LIMIT most)
    SELECT q.name, v.* FROM (
        SELECT bands[b - 1] || '-' || bands[b], b FROM generate_series(2, cardinality(bands)) b
        UNION ALL VALUES ('seeing', 0), ('z_phot', 1)) q (name, b),
    LATERAL (SELECT ARRAY(SELECT jsonb_array_elements_text(p -> 'offsets' -> replace(q.name, 'z_phot', 'redshift'))::real) OFFSET 0) t (offsets),
    LATERAL (
        SELECT count(x), percentile_cont(public.quantile_levels()) WITHIN GROUP (ORDER BY x)::real[]
        FROM (SELECT CASE b WHEN 0 THEN seeing WHEN 1 THEN z_phot ELSE mag[places[b - 1]] - mag[places[b]] END
                     - coalesce(t.offsets[bin], 0) FROM sample) s (x)
        HAVING count(x) > 0) v;
END $$;
-- +goose StatementEnd

-- A night's version changes with its tiles and with the champion. Its tiles are
-- in an arbitrary but fixed order, so that the first ones are a fair sample.
CREATE VIEW internal.nights AS
SELECT t.survey, t.night, format('%s %s %s', m.model_id, count(*), sum(extract(epoch FROM t.finished_at))) AS version,
       array_agg(t.tile_id ORDER BY hashint8(t.tile_id)) AS tiles
FROM internal.tiles t JOIN internal.models m ON m.champion AND m.kind = 'photoz' AND m.scope = t.survey
WHERE t.night IS NOT NULL AND NOT t.retracted
GROUP BY t.survey, t.night, m.model_id;

CREATE TABLE internal.night_summaries (
    survey    text NOT NULL,
    night     date NOT NULL,
    version   text NOT NULL,
    summaries internal.summary[] NOT NULL,
    PRIMARY KEY (survey, night)
);

-- +goose StatementBegin
CREATE FUNCTION internal.summarize_night(survey text, night date, version text, tiles bigint[]) RETURNS SETOF internal.summary
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = '' ROWS 7 AS $$
BEGIN
    RETURN QUERY SELECT one.* FROM internal.night_summaries s, unnest(s.summaries) one
    WHERE (s.survey, s.night, s.version) = ($1, $2, $3);
    IF NOT FOUND THEN
        RETURN QUERY SELECT * FROM internal.summarize(survey, tiles, 20000);
    END IF;
END $$;
-- +goose StatementEnd

CREATE FUNCTION internal.median(x real[]) RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY v) FROM unnest(x) v);

CREATE FUNCTION internal.quantile(quantiles real[], level double precision) RETURNS real LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN quantiles[array_position(public.quantile_levels(), level)];

-- centre is the mean of the quantiles from 10% to 90%. A median would be twice
-- as noisy, since it falls between the red galaxies and the blue.
CREATE FUNCTION internal.centre(quantiles real[]) RETURNS real LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT avg(q) FROM unnest(quantiles, public.quantile_levels()) u (q, level) WHERE level BETWEEN 0.1 AND 0.9);

-- judge_drift compares a centre with those of earlier nights or, until there
-- are three, with the training set's. A survey's galaxies may not resemble a
-- spectroscopic sample, and then only its own past can show a small change. The limit
-- is four errors of the difference, four deviations between the nights, or the
-- least change that matters, whichever is largest.
-- +goose StatementBegin
CREATE FUNCTION internal.judge_drift(s internal.summary, population jsonb, earlier real[])
RETURNS TABLE (value double precision, training double precision, distance double precision, expected double precision, signal double precision)
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT v.value, v.training,
           (SELECT max(abs(public.z_cdf(s.quantiles, q) - level)) FROM unnest(t.quantiles, public.quantile_levels()) u (q, level)),
           e.expected,
           CASE WHEN s.galaxies >= 500 THEN abs(v.value - e.expected) / greatest(
               4 * (internal.quantile(s.quantiles, 0.84) - internal.quantile(s.quantiles, 0.16)) / 2
                 * sqrt(1.0 / s.galaxies + CASE WHEN v.usual IS NULL THEN 1 / (population ->> 'rows')::double precision ELSE 0 END),
               4 * 1.4826 * internal.median(ARRAY(SELECT abs(x - v.usual)::real FROM unnest(earlier) x)),
               CASE s.quantity WHEN 'seeing' THEN 0.4 * e.expected WHEN 'z_phot' THEN 0.02 * (1 + e.expected) ELSE 0.025 END) END
    FROM (SELECT ARRAY(SELECT jsonb_array_elements_text(
              population -> 'quantiles' -> replace(s.quantity, 'z_phot', 'redshift'))::real)) t (quantiles),
    LATERAL (SELECT internal.centre(s.quantiles)::double precision, internal.centre(t.quantiles)::double precision,
                    CASE WHEN cardinality(array_remove(earlier, NULL)) >= 3 THEN internal.median(earlier) END) v (value, training, usual),
    LATERAL (SELECT coalesce(v.usual, v.training)) e (expected);
END;
-- +goose StatementEnd

CREATE VIEW public.drift AS
SELECT n.survey, n.night, (n.s).quantity, (n.s).galaxies, j.*, j.signal > 1 AS drifting
FROM (
    SELECT survey, night, s, array_agg(CASE WHEN s.galaxies >= 500 THEN internal.centre(s.quantiles) END)
           OVER (PARTITION BY survey, s.quantity ORDER BY night ROWS BETWEEN 30 PRECEDING AND 1 PRECEDING) AS earlier
    FROM internal.nights, internal.summarize_night(survey, night, version, tiles) s) n
JOIN internal.models m ON m.champion AND m.kind = 'photoz' AND m.scope = n.survey,
internal.judge_drift(n.s, m.population, n.earlier) j;

-- The estimates that labels arrived for, held ones too.
CREATE VIEW internal.residuals AS
SELECT t.survey, l.batch_id, b.state, l.label_id, o.model_id, (o.z_phot::double precision - l.z) / (1 + l.z) AS dz,
       (l.z BETWEEN internal.quantile(o.z_quantiles, 0.16) AND internal.quantile(o.z_quantiles, 0.84))::integer AS covered
FROM internal.labels l JOIN internal.label_batches b USING (batch_id) JOIN internal.matches m ON m.label_id = l.label_id
JOIN internal.observations o USING (observation_id) JOIN internal.tiles t ON t.tile_id = m.tile_id
WHERE o.zone = m.zone AND o.best AND o.good AND o.in_training IS NOT TRUE AND b.state <> 'rejected';

CREATE VIEW public.label_residuals AS
SELECT survey, batch_id AS batch, state, m.name AS model, count(*) AS galaxies, avg(dz) AS bias,
       percentile_cont(0.68) WITHIN GROUP (ORDER BY abs(dz)) AS sigma68,
       avg((abs(dz) > 0.15)::integer)::double precision AS outliers, avg(covered)::double precision AS coverage_68
FROM internal.residuals JOIN internal.models m USING (model_id) GROUP BY survey, batch_id, state, m.name;

CREATE VIEW public.drift_now AS
SELECT m.scope AS survey, d.*, d.signal > 1 AS drifting
FROM internal.models m,
LATERAL (
    WITH latest AS (
        SELECT tile_id, night, announced_at FROM internal.tiles
        WHERE survey = m.scope AND objects > 0 AND NOT retracted ORDER BY announced_at DESC, tile_id DESC LIMIT 2000),
    earlier AS (
        SELECT s.quantity, array_agg(internal.centre(s.quantiles)) AS centres
        FROM (SELECT * FROM internal.nights
              WHERE survey = m.scope AND night < (SELECT night FROM latest ORDER BY announced_at DESC, tile_id DESC LIMIT 1)
              ORDER BY night DESC LIMIT 30) n,
        internal.summarize_night(survey, night, version, tiles) s WHERE s.galaxies >= 500 GROUP BY s.quantity)
    SELECT s.quantity, s.galaxies, j.*
    FROM internal.summarize(m.scope, ARRAY(SELECT tile_id FROM latest ORDER BY announced_at DESC, tile_id DESC), 5000) s
    LEFT JOIN earlier USING (quantity), internal.judge_drift(s, m.population, earlier.centres) j
    UNION ALL
    SELECT q.quantity, r.galaxies, q.value, NULL, NULL, q.expected,
           CASE WHEN r.galaxies >= 100 THEN abs(q.value - q.expected) / greatest(4 * q.deviation / sqrt(r.galaxies), q.matters) END
    FROM (SELECT count(*) AS galaxies, percentile_cont(0.5) WITHIN GROUP (ORDER BY dz) AS dz,
                 percentile_cont(0.68) WITHIN GROUP (ORDER BY abs(dz)) AS sigma68, avg(covered)::double precision AS covered
          FROM (SELECT dz, covered FROM internal.residuals WHERE survey = m.scope ORDER BY label_id DESC LIMIT 2000) recent
          HAVING count(*) > 0) r,
    LATERAL (VALUES ('residual', r.dz, 0, 1.253 * r.sigma68, 0.005), ('coverage_68', r.covered, 0.68, 0.466, 0.08))
        q (quantity, value, expected, deviation, matters)
) d
WHERE m.champion AND m.kind = 'photoz';

INSERT INTO internal.glossary VALUES
    ('quantity', NULL, 'A colour such as g-r (mag), seeing (arcsec) or z_phot; in drift_now also residual, which is (z_phot - z_spec) / (1 + z_spec), and coverage_68.'),
    ('value', NULL, 'The mean of the central 80%, for colours and z_phot less the training set''s trend with magnitude; for residual, the median; for coverage_68, the share of z_spec inside the central 68% interval.'),
    ('training', NULL, 'The same value in the champion''s training set.'),
    ('distance', NULL, 'The Kolmogorov-Smirnov distance from the distribution in the champion''s training set.'),
    ('expected', NULL, 'What value should be: the median of up to 30 earlier nights or, with fewer than three, training.'),
    ('signal', NULL, 'The distance of value from expected, over the most that is tolerated. NULL with too few galaxies.'),
    ('drifting', NULL, 'Whether signal is above 1.'),
    ('label_residuals.sigma68', NULL, 'The half-width about zero that holds 68% of dz.');

CALL internal.describe('public.drift',
    'One row for each night and quantity: how its galaxies, or up to 20,000 of them, compare with the training set and with earlier nights.');
CALL internal.describe('public.drift_now', 'The same as drift for the latest 5,000 galaxies of each survey, and the residuals of its latest 2,000 labels.');
CALL internal.describe('public.label_residuals',
    'One row for each batch of labels and model: how good galaxies that it was not trained on compare with their labels.');
