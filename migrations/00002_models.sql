-- +goose Up

CREATE TABLE internal.models (
    model_id        integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name            text        NOT NULL UNIQUE,
    kind            text        NOT NULL CHECK (kind IN ('photoz', 'lensing')),
    scope           text        NOT NULL,
    champion        boolean     NOT NULL DEFAULT false,
    -- The champion that this one displaced: where a rollback leads.
    replaced_id     integer     REFERENCES internal.models,
    origin          text        NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT now(),
    card            text        NOT NULL,
    -- What drift is measured against: see catalog.Population. NULL for lensing.
    population      jsonb,
    bundle          bytea       NOT NULL
);
ALTER TABLE internal.models ALTER bundle SET STORAGE EXTERNAL; -- a zip already
CREATE UNIQUE INDEX one_champion ON internal.models (kind, scope) WHERE champion;

CREATE TABLE internal.decisions (
    decision_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    model_id    integer     NOT NULL REFERENCES internal.models,
    decided_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    decision    text        NOT NULL,
    reason      text        NOT NULL,
    evidence    jsonb
);

CREATE TABLE internal.retrainings (
    retraining_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind          text        NOT NULL,
    scope         text        NOT NULL,
    started_at    timestamptz NOT NULL,
    finished_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    outcome       text        NOT NULL CHECK (outcome IN ('promoted', 'rejected', 'failed')),
    reason        text        NOT NULL,
    champion      text        REFERENCES internal.models (name),
    challenger    text        REFERENCES internal.models (name),
    -- The examples that were on offer, kept only for a scope's latest challenger.
    examples      bigint[]
);

CREATE VIEW public.retrainings AS
SELECT kind, scope, started_at, finished_at, outcome, reason, champion, challenger FROM internal.retrainings;

CREATE VIEW public.models AS
SELECT name AS model, kind, scope, champion, origin, created_at, card
FROM internal.models;

CREATE VIEW public.model_decisions AS
SELECT m.name AS model, d.decided_at, d.decision, d.reason, d.evidence
FROM internal.decisions d JOIN internal.models m USING (model_id);

INSERT INTO internal.glossary VALUES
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
    ('retrainings.kind', NULL, 'What was retrained: photoz or lensing.'),
    ('retrainings.started_at', NULL, 'When the run began.'),
    ('retrainings.finished_at', NULL, 'When the run ended.'),
    ('outcome', NULL, 'promoted, rejected or failed.'),
    ('retrainings.champion', NULL, 'The model that was champion when the run began.'),
    ('challenger', NULL, 'The model that the run trained; model_decisions has the evidence on it.'),
    ('evidence', NULL, 'The measurements behind the decision.');

CALL internal.describe('public.models', 'One row for each model bundle.');
CALL internal.describe('public.model_decisions', 'One row for each decision about a model.');
CALL internal.describe('public.retrainings', 'One row for each run of retrain that had new labels to learn from.');
