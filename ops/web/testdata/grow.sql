-- Copies the one scored tile, at 1,500 tiles a night over a third of the sky. A
-- tenth of the copies are a queued backfill, and one in 200 has failed. The
-- latest 5,000 have galaxies.
INSERT INTO internal.tiles (kind, survey, name, state, priority, error, announced_at, finished_at, night,
                            ra, "dec", model_id, objects, area_deg2, inputs, bands, seeing, sky, zero_point, depth)
SELECT kind, survey, 'tile-' || n, s, CASE s WHEN 'queued' THEN 2 ELSE 1 END, nullif(s, 'done'), at, at, at::date,
       110 + n * 0.618034 % 1 * 240, asind(n * 0.414214 % 1 * 1.05 - 0.15), model_id, objects, area_deg2, inputs, bands, seeing, t.sky, zero_point, depth
FROM internal.tiles t, generate_series(:tiles, 1, -1) n,
LATERAL (SELECT now() - n * interval '57.6 s', CASE WHEN n > :tiles * 0.9 THEN 'queued' WHEN n % 200 = 0 THEN 'failed' ELSE 'done' END) v (at, s)
WHERE kind = 'tile';

INSERT INTO internal.observations (observation_id, tile_id, object_id, ra, "dec", zone, healpix, penalty, seeing, model_id,
                                   z_phot, z_err, z_baseline, best, good, mag_u, mag_g, mag_r, mag_i, mag_z, z_quantiles, flags, retracted, survey, tile)
SELECT gen_random_uuid(), t.tile_id, nextval('internal.object_ids'), t.ra, t."dec", internal.zone(t."dec"), healpix, penalty, o.seeing, o.model_id,
       z_phot, z_err, z_baseline, best, good, mag_u, mag_g, mag_r, mag_i, mag_z, z_quantiles, o.flags, false, t.survey, t.name
FROM (SELECT * FROM internal.tiles WHERE state = 'done' AND name LIKE 'tile-%' ORDER BY finished_at DESC LIMIT 5000) t, internal.observations o;

VACUUM ANALYZE;
