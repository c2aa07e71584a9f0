-- +goose Up

CREATE TABLE internal.releases (
    name       text PRIMARY KEY CHECK (name ~ '^[a-z][a-z0-9_]{0,39}$'),
    created_at timestamptz NOT NULL DEFAULT now(),
    galaxies   bigint      NOT NULL
);

CREATE VIEW public.releases AS
SELECT name AS release, 'release_' || name AS schema, created_at, galaxies FROM internal.releases;

INSERT INTO internal.glossary VALUES
    ('release', NULL, 'Name of the release.'),
    ('schema', NULL, 'The schema that holds it, as in SELECT * FROM release_dr1.galaxies.');
CALL internal.describe('public.releases', 'One row for each frozen copy of the catalog.');

-- +goose StatementBegin
CREATE FUNCTION internal.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is frozen', TG_TABLE_SCHEMA USING ERRCODE = 'insufficient_privilege';
END $$;
-- +goose StatementEnd

-- A release is a copy, so that nothing done to the live catalog or its schema
-- can reach it. Call this in a REPEATABLE READ transaction.
-- +goose StatementBegin
CREATE PROCEDURE internal.create_release(release text) LANGUAGE plpgsql AS $$
DECLARE
    schema   CONSTANT name := 'release_' || release;
    relation name;
    copy     text;
    chosen   text;
    copied   bigint;
BEGIN
    INSERT INTO internal.releases (name, galaxies) VALUES (release, 0);
    EXECUTE format('CREATE SCHEMA %I', schema);
    EXECUTE format('COMMENT ON SCHEMA %I IS %L', schema, format('Release %s of the catalog, frozen at %s.', release, now()));
    FOR relation IN
        SELECT unnest('{galaxies, tiles, footprint, cosmology, cosmology_patches, cosmology_posterior, models, flags}'::name[])
        UNION ALL -- the surveys that have bands which galaxies does not show
        SELECT 'galaxies_' || lower(survey) FROM internal.surveys WHERE cardinality(slots) > 5
    LOOP
        copy := format('%I.%I', schema, relation);
        EXECUTE format('CREATE TABLE %s AS SELECT * FROM public.%I %s', copy, relation,
            CASE relation WHEN 'galaxies' THEN 'ORDER BY zone, ra' END);
        GET DIAGNOSTICS copied = ROW_COUNT;
        IF relation = 'galaxies' THEN
            UPDATE internal.releases SET galaxies = copied WHERE name = release;
            EXECUTE format('CREATE INDEX ON %1$s (zone, ra, "dec"); CREATE INDEX ON %1$s (tile);
                CREATE INDEX ON %1$s (source_id) WHERE source_id IS NOT NULL', copy);
        END IF;
        IF starts_with(relation, 'galaxies') THEN
            EXECUTE format('ALTER TABLE %s ADD PRIMARY KEY (object_id)', copy);
        END IF;
        EXECUTE format('CREATE TRIGGER frozen BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s
            EXECUTE FUNCTION internal.refuse_change(); ANALYZE %1$s', copy);
        CALL internal.describe(copy::regclass, obj_description(format('public.%I', relation)::regclass, 'pg_class'));
    END LOOP;
    FOR relation, chosen IN SELECT 'galaxies_' || lower(survey), survey FROM internal.surveys WHERE cardinality(slots) = 5 LOOP
        copy := format('%I.%I', schema, relation);
        EXECUTE format('CREATE VIEW %s AS SELECT %s FROM %I.galaxies WHERE survey = %L', copy,
            (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
             WHERE attrelid = format('public.%I', relation)::regclass), schema, chosen);
        CALL internal.describe(copy::regclass, obj_description(format('public.%I', relation)::regclass, 'pg_class'));
    END LOOP;
    CALL internal.create_searches(schema);
    CALL internal.grant_access();
END $$;
-- +goose StatementEnd
