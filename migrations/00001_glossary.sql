-- +goose Up

-- A column name means the same in every view, so its comment is written once.
CREATE TABLE internal.glossary (
    term    text PRIMARY KEY, -- "column", or "view.column" where one view differs
    unit    text,
    meaning text NOT NULL
);

-- The relations that are meant for astronomers, by qualified name.
CREATE TABLE internal.described (name text PRIMARY KEY);

-- describe offers a relation to astronomers, and comments on it and each of its
-- columns. A unit ends the comment, in square brackets; export reads it from there.
-- +goose StatementBegin
CREATE PROCEDURE internal.describe(relation regclass, about text) LANGUAGE plpgsql AS $$
DECLARE
    c record;
BEGIN
    INSERT INTO internal.described
    SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = describe.relation
    ON CONFLICT DO NOTHING;
    EXECUTE format('COMMENT ON %s %s IS %L',
        (SELECT CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END FROM pg_class WHERE oid = relation),
        relation, about);
    FOR c IN
        SELECT DISTINCT ON (a.attname) a.attname, g.meaning || coalesce(' [' || g.unit || ']', '') AS comment
        FROM pg_attribute a
        JOIN pg_class r ON r.oid = a.attrelid
        JOIN internal.glossary g ON g.term IN (a.attname, r.relname || '.' || a.attname)
        WHERE a.attrelid = relation AND a.attnum > 0
        ORDER BY a.attname, length(g.term) DESC
    LOOP
        EXECUTE format('COMMENT ON COLUMN %s.%I IS %L', relation, c.attname, c.comment);
    END LOOP;
END $$;
-- +goose StatementEnd

CREATE TABLE internal.flags (
    applies_to text    NOT NULL,
    flag       text    NOT NULL,
    spoils     boolean NOT NULL,
    meaning    text    NOT NULL,
    PRIMARY KEY (applies_to, flag)
);

CREATE VIEW public.flags AS SELECT applies_to, flag, spoils, meaning FROM internal.flags;

INSERT INTO internal.glossary VALUES
    ('applies_to', NULL, 'The view whose flags column can hold this flag.'),
    ('flag', NULL, 'Name of the flag.'),
    ('spoils', NULL, 'Whether a row with this flag stops being good.'),
    ('meaning', NULL, 'What the flag says.'),
    ('flags', NULL, 'Names of the warnings that apply; the view flags explains each.'),
    ('good', NULL, 'True if no flag spoils the estimate. Select on this for science.');

CALL internal.describe('public.flags', 'One row for each flag that a galaxy, tile or cosmology row can carry.');
