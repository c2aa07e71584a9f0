-- +goose Up

-- grant_access does what the current user is allowed to of these: it creates
-- the role nightshift_reader, which has no password until an operator sets one,
-- limits its statements, and lets it read the views and releases.
-- +goose StatementBegin
CREATE PROCEDURE internal.grant_access() LANGUAGE plpgsql AS $$
DECLARE
    target text;
BEGIN
    BEGIN
        -- Compiling a lateral search takes longer than running it.
        IF current_setting('jit')::boolean THEN
            EXECUTE format('ALTER DATABASE %I SET jit = off', current_database());
        END IF;
    EXCEPTION WHEN insufficient_privilege THEN NULL;
    END;
    BEGIN
        IF to_regrole('nightshift_reader') IS NULL THEN
            CREATE ROLE nightshift_reader LOGIN;
            ALTER ROLE nightshift_reader SET statement_timeout = '5min';
            ALTER ROLE nightshift_reader SET idle_in_transaction_session_timeout = '30min';
        END IF;
    EXCEPTION
        WHEN insufficient_privilege THEN RETURN;
        WHEN duplicate_object OR unique_violation THEN NULL; -- another database's daemon made it
    END;
    FOR target IN
        SELECT name FROM internal.described
        WHERE NOT has_table_privilege('nightshift_reader', to_regclass(name), 'SELECT')
    LOOP
        EXECUTE format('GRANT SELECT ON %s TO nightshift_reader', target);
    END LOOP;
    FOR target IN
        SELECT 'release_' || name FROM internal.releases
        WHERE NOT has_schema_privilege('nightshift_reader', to_regnamespace('release_' || name), 'USAGE')
    LOOP
        EXECUTE format('GRANT USAGE ON SCHEMA %I TO nightshift_reader', target);
    END LOOP;
END $$;
-- +goose StatementEnd
