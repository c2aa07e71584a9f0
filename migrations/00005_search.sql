-- +goose Up

-- Each search walks a list of strips (a zone and a range of right ascension)
-- and reads the index once for each. OFFSET 0 keeps that nested loop whatever
-- the caller joins or filters. The searches are single SELECTs, so Postgres
-- inlines them and skips the columns that the caller does not use. No range in
-- them is empty, or the planner would drop the check of the arguments with it.

CREATE FUNCTION public.separation(ra1 double precision, dec1 double precision, ra2 double precision, dec2 double precision)
RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
-- Adding and taking 1 rounds away differences whose squares would underflow, which Postgres refuses.
RETURN degrees(2 * asin(sqrt(float8smaller(1, sin(radians(dec2 - dec1 + 1 - 1) / 2) ^ 2
    + cos(radians(dec1)) * cos(radians(dec2)) * sin(radians(ra2 - ra1 + 1 - 1) / 2) ^ 2))));
COMMENT ON FUNCTION public.separation IS 'Angle between two positions given in degrees. [deg]';

-- cone_strips covers a cone with strips, each from ra_from up to but not
-- including ra_to. What lies from sure_from to sure_to is in the cone for certain.
-- ROWS is that of a small cone, which is where planning matters.
-- +goose StatementBegin
CREATE FUNCTION internal.cone_strips(ra double precision, "dec" double precision, radius double precision)
RETURNS TABLE (zone smallint, ra_from double precision, ra_to double precision, sure_from double precision, sure_to double precision)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 1 AS $$
DECLARE
    widest double precision := 180;
    half   double precision;
    sure   double precision := -1;
    south  double precision;
    north  double precision;
BEGIN
    IF NOT (abs("dec") <= 90 AND radius BETWEEN 0 AND 180 AND abs(ra) <= 720) THEN
        RAISE EXCEPTION 'no cone has ra %, dec % and radius %', ra, "dec", radius
            USING ERRCODE = 'invalid_parameter_value',
                  HINT = 'All three are degrees: dec from -90 to 90, radius from 0 to 180.';
    END IF;
    IF abs("dec") + radius < 89.999 THEN
        widest := degrees(asin(sin(radians(radius)) / cos(radians("dec")))) + 1e-7;
    END IF;
    half := widest;
    "dec" := "dec" + 1 - 1; -- as in separation
    -- internal.zone, spelt out: readers cannot look names up in that schema.
    FOR z IN greatest(0, floor(("dec" - radius + 90) * 20 - 1e-6)) .. least(3600, floor(("dec" + radius + 90) * 20 + 1e-6)) LOOP
        zone := z;
        IF radius > 0.04 THEN
            -- The haversine formula solved for the difference in right ascension,
            -- with each term at its most generous within the zone, then its least.
            south := z * 0.05 - 90;
            north := least(south + 0.05, 90);
            half := least(widest, 1e-5 + degrees(2 * asin(sqrt(least(1, greatest(0,
                (sin(radians(radius) / 2) ^ 2 - sin(radians(greatest(south - "dec", "dec" - north, 0)) / 2) ^ 2 + 1e-15)
                / (cos(radians("dec")) * cos(radians(greatest(north, -south))))))))));
            sure := -1e-5 + degrees(2 * asin(sqrt(least(1, greatest(0,
                (sin(radians(radius) / 2) ^ 2 - sin(radians(greatest(north - "dec", "dec" - south)) / 2) ^ 2 - 1e-15)
                / (cos(radians("dec")) * cos(radians(least(abs(north), abs(south))))))))));
        END IF;
        IF half > 179 THEN
            ra_from := 0;
            ra_to := 360;
            sure_from := ra - sure;
            sure_to := ra + sure;
            RETURN NEXT;
            CONTINUE;
        END IF;
        FOR turn IN floor((ra - half) / 360) .. floor((ra + half) / 360) LOOP
            ra_from := ra - 360 * turn - half;
            ra_to := ra - 360 * turn + half;
            sure_from := ra - 360 * turn - sure;
            sure_to := ra - 360 * turn + sure;
            RETURN NEXT;
        END LOOP;
    END LOOP;
END $$;
-- +goose StatementEnd

-- Most cones of a cross-match lie in one zone, away from the poles and RA 0.
-- quick_strips finds their strip without the call, which is a third of their time.
CREATE FUNCTION internal.is_one_strip(ra double precision, "dec" double precision, radius double precision)
RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN radius BETWEEN 0 AND 0.003 AND abs("dec") < 88 AND abs(ra - 180) < 179.9
   AND floor(("dec" + (90 - radius - 1e-7)) * 20) = floor(("dec" + (90 + radius + 1e-7)) * 20);

-- +goose StatementBegin
CREATE FUNCTION internal.quick_strips(ra double precision, "dec" double precision, radius double precision)
RETURNS TABLE (zone smallint, ra_from double precision, ra_to double precision, sure_from double precision, sure_to double precision)
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT internal.zone("dec"), ra - (1.001 * radius + 1e-7) / cos(radians("dec")), ra + (1.001 * radius + 1e-7) / cos(radians("dec")),
           1::double precision, 0::double precision
    WHERE internal.is_one_strip(ra, "dec", radius)
    UNION ALL
    SELECT * FROM internal.cone_strips(ra, "dec", radius) WHERE NOT internal.is_one_strip(ra, "dec", radius);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION internal.box_strips(ra_min double precision, ra_max double precision, dec_min double precision, dec_max double precision)
RETURNS TABLE (zone smallint, ra_from double precision, ra_to double precision)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 10 AS $$
BEGIN
    IF NOT (-90 <= dec_min AND dec_min <= dec_max AND dec_max <= 90 AND abs(ra_min) <= 360 AND abs(ra_max) <= 360) THEN
        RAISE EXCEPTION 'no box has ra from % to % and dec from % to %', ra_min, ra_max, dec_min, dec_max
            USING ERRCODE = 'invalid_parameter_value',
                  HINT = 'The order is ra_min, ra_max, dec_min, dec_max, in degrees.';
    END IF;
    IF ra_max - ra_min >= 360 THEN
        ra_min := 0;
        ra_max := 360;
    END IF;
    ra_min := ra_min + 360 * (ra_min < 0)::int;
    ra_max := ra_max + 360 * (ra_max < 0)::int;
    RETURN QUERY
    SELECT z::smallint, piece.*
    FROM generate_series(floor((dec_min + 90) * 20)::int, floor((dec_max + 90) * 20)::int) z,
         (SELECT ra_min, ra_max WHERE ra_min <= ra_max
          UNION ALL SELECT ra_min, 360 WHERE ra_min > ra_max
          UNION ALL SELECT 0, ra_max WHERE ra_min > ra_max) piece;
END $$;
-- +goose StatementEnd

-- polygon_view sees a polygon from the centre of the sphere, where great
-- circles are straight lines: its outline on the plane that touches the sky at
-- the mean of its vertices, and the cone around that point that holds it.
CREATE FUNCTION internal.tangent(ra0 double precision, dec0 double precision, ra double precision, "dec" double precision)
RETURNS point LANGUAGE sql IMMUTABLE PARALLEL SAFE
-- Scaled to arcseconds, since the geometric operators round at 1e-6.
RETURN point(cosd("dec") * sind(ra - ra0), cosd(dec0) * sind("dec") - sind(dec0) * cosd("dec") * cosd(ra - ra0))
     * point(206264.8 / (sind(dec0) * sind("dec") + cosd(dec0) * cosd("dec") * cosd(ra - ra0)), 0);

-- +goose StatementBegin
CREATE FUNCTION internal.polygon_view(ras double precision[], decs double precision[],
    OUT ra double precision, OUT "dec" double precision, OUT radius double precision, OUT outline polygon)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SECURITY DEFINER SET search_path = '' SET extra_float_digits = 1 AS $$
BEGIN
    SELECT atan2d(y, x), atan2d(z, sqrt(x * x + y * y)) INTO ra, "dec"
    FROM (SELECT sum(cosd(d) * cosd(a)) x, sum(cosd(d) * sind(a)) y, sum(sind(d)) z FROM unnest(ras, decs) v (a, d)) mean;
    SELECT max(public.separation(ra, "dec", a, d)) + 1e-7 INTO radius FROM unnest(ras, decs) v (a, d);
    IF cardinality(ras) < 3 OR cardinality(ras) <> cardinality(decs) OR NOT radius < 89
        OR EXISTS (SELECT FROM unnest(ras, decs) v (a, d) WHERE a IS NULL OR (abs(d) <= 90) IS NOT TRUE) THEN
        RAISE EXCEPTION 'a polygon needs three or more vertices, all within 89 degrees of their mean'
            USING ERRCODE = 'invalid_parameter_value',
                  HINT = 'Give an array of right ascensions and an array of as many declinations, in degrees.';
    END IF;
    SELECT string_agg(internal.tangent(ra, "dec", a, d)::text, ',' ORDER BY n)::polygon INTO outline
    FROM unnest(ras, decs) WITH ORDINALITY v (a, d, n);
END $$;
-- +goose StatementEnd

-- create_searches defines the searches over the galaxies of a schema: the live
-- catalog's here, and later each release's.
-- +goose StatementBegin
CREATE PROCEDURE internal.create_searches(schema name) LANGUAGE plpgsql AS $create$
BEGIN
    EXECUTE format($ddl$
    CREATE FUNCTION %1$I.cone(ra double precision, "dec" double precision, radius_deg double precision)
    RETURNS SETOF %1$I.galaxies LANGUAGE sql STABLE PARALLEL SAFE
    BEGIN ATOMIC
        SELECT g.* FROM internal.quick_strips(cone.ra, cone."dec", radius_deg) s,
        LATERAL (
            SELECT * FROM %1$I.galaxies g
            WHERE g.zone = s.zone AND g.ra >= s.ra_from AND g.ra < s.ra_to
              -- The planner drops whichever of these would not pay for itself. The first
              -- trims a strip that is far taller than the cone; the second prunes partitions.
              AND (radius_deg > 0.1 OR g."dec" BETWEEN cone."dec" - (abs(radius_deg) + 1e-9) AND cone."dec" + (abs(radius_deg) + 1e-9))
              AND (radius_deg <= 0.003 OR g.zone BETWEEN internal.zone(cone."dec" - radius_deg - 1e-9) AND internal.zone(cone."dec" + radius_deg + 1e-9))
            OFFSET 0
        ) g
        WHERE g.ra BETWEEN s.sure_from AND s.sure_to OR public.separation(cone.ra, cone."dec", g.ra, g."dec") <= radius_deg;
    END;
    COMMENT ON FUNCTION %1$I.cone IS 'The galaxies within radius_deg of a position. All three arguments are degrees.';

    CREATE FUNCTION %1$I.sky_box(ra_min double precision, ra_max double precision, dec_min double precision, dec_max double precision)
    RETURNS SETOF %1$I.galaxies LANGUAGE sql STABLE PARALLEL SAFE
    BEGIN ATOMIC
        SELECT g.* FROM internal.box_strips(ra_min, ra_max, dec_min, dec_max) s,
        LATERAL (
            SELECT * FROM %1$I.galaxies g
            WHERE g.zone = s.zone AND g.ra BETWEEN s.ra_from AND s.ra_to AND g."dec" BETWEEN least(dec_min, dec_max) AND dec_max
            OFFSET 0
        ) g;
    END;
    COMMENT ON FUNCTION %1$I.sky_box IS
        'The galaxies in a range of right ascension and declination, in degrees. From 350 to 10 crosses RA 0.';

    CREATE FUNCTION %1$I.sky_polygon(ras double precision[], decs double precision[])
    RETURNS SETOF %1$I.galaxies LANGUAGE sql STABLE PARALLEL SAFE
    BEGIN ATOMIC
        SELECT g.* FROM internal.polygon_view(ras, decs) p,
        LATERAL (SELECT * FROM %1$I.cone(p.ra, p."dec", p.radius) OFFSET 0) g
        WHERE p.outline @> internal.tangent(p.ra, p."dec", g.ra, g."dec");
    END;
    COMMENT ON FUNCTION %1$I.sky_polygon IS
        'The galaxies inside a polygon whose sides are great circles. Give its vertices in order, in degrees.';

    CREATE FUNCTION %1$I.crossmatch(ra double precision, "dec" double precision, radius_arcsec double precision DEFAULT 1)
    RETURNS SETOF %1$I.galaxies LANGUAGE sql STABLE PARALLEL SAFE
    BEGIN ATOMIC
        SELECT g.* FROM %1$I.cone(crossmatch.ra, crossmatch."dec", radius_arcsec / 3600) g
        ORDER BY public.separation(crossmatch.ra, crossmatch."dec", g.ra, g."dec"), g.object_id LIMIT 1;
    END;
    COMMENT ON FUNCTION %1$I.crossmatch IS
        'The nearest galaxy within radius_arcsec of a position in degrees, if any: FROM mine m LEFT JOIN crossmatch(m.ra, m.dec) g ON true.';

    CREATE FUNCTION %1$I.nearest(ra double precision, "dec" double precision, n integer DEFAULT 1)
    RETURNS SETOF %1$I.galaxies LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 AS $nearest$
    DECLARE
        crowd  CONSTANT bigint := 2::bigint * n + 500;
        radius double precision := 0.005;
        narrow double precision := 0; -- holds too few
        wide   double precision;      -- holds enough
        held   bigint;
    BEGIN
        -- Doubling alone would, from outside the footprint, sort much of the survey.
        LOOP
            held := (SELECT count(*) FROM (SELECT FROM %1$I.cone($1, $2, radius) LIMIT crowd) few);
            IF held < n AND radius < 180 THEN
                narrow := radius;
            ELSE
                wide := radius;
                EXIT WHEN held < crowd;
            END IF;
            EXIT WHEN wide - narrow < 0.001;
            radius := coalesce((narrow + wide) / 2, least(2 * radius, 180));
        END LOOP;
        RETURN QUERY SELECT g.* FROM %1$I.cone($1, $2, wide) g
        ORDER BY public.separation($1, $2, g.ra, g."dec"), g.object_id LIMIT n;
    END $nearest$;
    COMMENT ON FUNCTION %1$I.nearest IS 'The n galaxies nearest to a position in degrees, at any distance, nearest first.';
    $ddl$, schema);
END $create$;
-- +goose StatementEnd

CALL internal.create_searches('public');

-- +goose StatementBegin
CREATE FUNCTION internal.pixels_within(nside integer) RETURNS integer
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF nside NOT IN (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096) THEN
        RAISE EXCEPTION 'nside is %, and must be a power of two up to 4096', nside USING ERRCODE = 'invalid_parameter_value';
    END IF;
    RETURN (4096 / nside) * (4096 / nside);
END $$;
-- +goose StatementEnd

CREATE FUNCTION public.healpix_at(healpix integer, nside integer) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN healpix / internal.pixels_within(nside);
COMMENT ON FUNCTION public.healpix_at IS 'The NESTED pixel at a coarser nside that holds a galaxy''s healpix.';
