-- +goose Up

CREATE FUNCTION public.quantile_levels() RETURNS double precision[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN '{0.002, 0.01, 0.025, 0.05, 0.1, 0.16, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5,
         0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.84, 0.9, 0.95, 0.975, 0.99, 0.998}'::double precision[];
COMMENT ON FUNCTION public.quantile_levels IS 'The cumulative probability of each element of z_quantiles.';

-- +goose StatementBegin
CREATE FUNCTION public.z_cdf(z_quantiles real[], z double precision) RETURNS double precision
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    levels CONSTANT double precision[] := public.quantile_levels();
    k      CONSTANT integer := width_bucket(z, z_quantiles::double precision[]);
BEGIN
    RETURN CASE k WHEN 0 THEN 0 WHEN cardinality(levels) THEN 1
        ELSE levels[k] + (levels[k + 1] - levels[k]) * (z - z_quantiles[k]) / (z_quantiles[k + 1]::double precision - z_quantiles[k]) END;
END $$;
-- +goose StatementEnd
COMMENT ON FUNCTION public.z_cdf IS
    'The probability that the redshift is at most z: linear between the quantiles, with the 0.2% of each tail put at the outermost one.';

CREATE FUNCTION public.z_probability(z_quantiles real[], z_min double precision, z_max double precision)
RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN float8larger(0, public.z_cdf(z_quantiles, z_max) - public.z_cdf(z_quantiles, z_min));
COMMENT ON FUNCTION public.z_probability IS 'The probability that the redshift lies between z_min and z_max.';

-- +goose StatementBegin
CREATE FUNCTION internal.stack(state double precision[], z_quantiles real[], z_min double precision, z_max double precision, bins integer)
RETURNS double precision[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    width double precision;
    below double precision;
    above double precision;
    first integer;
BEGIN
    IF state IS NULL THEN
        IF (bins BETWEEN 1 AND 10000 AND z_min < z_max) IS NOT TRUE THEN
            RAISE EXCEPTION 'stacked_nz needs z_min < z_max and 1 to 10000 bins' USING ERRCODE = 'invalid_parameter_value';
        END IF;
        state := array_fill(0::double precision, ARRAY[bins]);
    END IF;
    IF z_quantiles IS NULL THEN
        RETURN state;
    END IF;
    width := (z_max - z_min) / bins;
    first := greatest(1, ceil((z_quantiles[1] - z_min) / width));
    below := public.z_cdf(z_quantiles, z_min + (first - 1) * width);
    FOR bin IN first .. bins LOOP
        EXIT WHEN below = 1;
        above := public.z_cdf(z_quantiles, z_min + bin * width);
        state[bin] := state[bin] + above - below;
        below := above;
    END LOOP;
    RETURN state;
END $$;
-- +goose StatementEnd

CREATE FUNCTION internal.add_stacks(a double precision[], b double precision[])
RETURNS double precision[] LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ARRAY(SELECT x + y FROM unnest(a, b) WITH ORDINALITY pair (x, y, n) ORDER BY n);

CREATE AGGREGATE public.stacked_nz(z_quantiles real[], z_min double precision, z_max double precision, bins integer) (
    SFUNC = internal.stack, STYPE = double precision[], COMBINEFUNC = internal.add_stacks, PARALLEL = SAFE);
COMMENT ON AGGREGATE public.stacked_nz(real[], double precision, double precision, integer) IS
    'The expected number of galaxies in each of equal bins from z_min to z_max: the sum of their redshift distributions.';

CREATE VIEW public.model_accuracy AS
WITH residuals AS (
    SELECT model, (z_phot::double precision - z_spec) / (1 + z_spec) AS dz, (z_baseline::double precision - z_spec) / (1 + z_spec) AS dz_baseline,
           abs(public.z_cdf(z_quantiles, z_spec) - 0.5) AS tail
    FROM public.photoz_estimates
    WHERE z_spec IS NOT NULL AND good AND in_training IS NOT TRUE
), medians AS (
    SELECT model, percentile_cont(0.5) WITHIN GROUP (ORDER BY dz) AS dz,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY dz_baseline) AS dz_baseline
    FROM residuals GROUP BY model
)
SELECT model, count(*) AS galaxies, avg(r.dz) AS bias,
       1.4826 * percentile_cont(0.5) WITHIN GROUP (ORDER BY abs(r.dz - m.dz)) AS nmad,
       1.4826 * percentile_cont(0.5) WITHIN GROUP (ORDER BY abs(r.dz_baseline - m.dz_baseline)) AS nmad_baseline,
       avg((abs(r.dz) > 0.15)::int)::double precision AS outliers,
       avg((tail <= 0.34)::int)::double precision AS coverage_68,
       avg((tail <= 0.475)::int)::double precision AS coverage_95
FROM residuals r JOIN medians m USING (model) GROUP BY model;

INSERT INTO internal.glossary VALUES
    ('galaxies', NULL, 'Number of galaxies.'),
    ('bias', NULL, 'Mean of dz = (z_phot - z_spec) / (1 + z_spec).'),
    ('nmad', NULL, '1.4826 times the median absolute deviation of dz.'),
    ('nmad_baseline', NULL, 'The same for z_baseline.'),
    ('outliers', NULL, 'Share of galaxies with |dz| > 0.15.'),
    ('coverage_68', NULL, 'Share of z_spec inside the central 68% interval.'),
    ('coverage_95', NULL, 'Share of z_spec inside the central 95% interval.');

CALL internal.describe('public.model_accuracy',
    'One row for each model: its accuracy on good galaxies with a z_spec, leaving out those that it is known to have been trained on.');
