-- +goose Up

CREATE TABLE nightshift.models (
    model_id        integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name            text        NOT NULL UNIQUE,
    kind            text        NOT NULL CHECK (kind IN ('photoz', 'lensing')),
    scope           text        NOT NULL,
    champion        boolean     NOT NULL DEFAULT false,
    -- The champion that this one displaced: where a rollback leads.
    replaced_id     integer     REFERENCES nightshift.models,
    origin          text        NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT now(),
    card            text        NOT NULL,
    bundle          bytea       NOT NULL
);
ALTER TABLE nightshift.models ALTER bundle SET STORAGE EXTERNAL; -- a zip already
CREATE UNIQUE INDEX one_champion ON nightshift.models (kind, scope) WHERE champion;

CREATE TABLE nightshift.decisions (
    decision_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    model_id    integer     NOT NULL REFERENCES nightshift.models,
    decided_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    decision    text        NOT NULL,
    reason      text        NOT NULL,
    evidence    jsonb
);

CREATE VIEW public.models AS
SELECT name AS model, kind, scope, champion, origin, created_at, card
FROM nightshift.models;

CREATE VIEW public.model_decisions AS
SELECT m.name AS model, d.decided_at, d.decision, d.reason, d.evidence
FROM nightshift.decisions d JOIN nightshift.models m USING (model_id);

INSERT INTO nightshift.glossary VALUES
    ('model', NULL, 'Name of the model bundle; see the view models.'),
    ('models.kind', NULL, 'What the model estimates: photoz or lensing.'),
    ('scope', NULL, 'The survey, or the lensing set-up, that the model is valid for.'),
    ('champion', NULL, 'Whether this model scores new data for its kind and scope.'),
    ('origin', NULL, 'Where the model came from: starter, import or retrain.'),
    ('created_at', NULL, 'When this was created.'),
    ('card', NULL, 'What the model was trained on, and its limits, in Markdown.'),
    ('decided_at', NULL, 'When the decision was made.'),
    ('decision', NULL, 'imported, promoted, rejected or rolled back.'),
    ('reason', NULL, 'Why.'),
    ('evidence', NULL, 'The measurements behind the decision.');

CALL nightshift.describe('public.models', 'One row for each model bundle.');
CALL nightshift.describe('public.model_decisions', 'One row for each decision about a model.');
