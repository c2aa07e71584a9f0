package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrRetraining says that another process is retraining that kind of model.
var ErrRetraining = errors.New("another retraining is running")

// lockSilence is how long Postgres keeps the lock of a holder that says
// nothing, as when its machine has lost power.
const lockSilence = 2 * time.Minute

// Retrain runs work unless a retraining of that kind is running anywhere. The
// lock ends with the process, and the context of work ends with the lock.
func (db *DB) Retrain(ctx context.Context, kind string, work func(context.Context) error) error {
	tx, err := db.pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	if err != nil {
		return err
	}
	defer tx.Rollback(context.WithoutCancel(ctx)) //nolint:errcheck // the transaction only holds the lock
	// In the simple protocol a statement leaves no snapshot behind to hold up vacuum.
	var ours bool
	err = tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1, hashtext($2)), set_config('idle_in_transaction_session_timeout', $3, true)`,
		pgx.QueryExecModeSimpleProtocol, lockRetrain, kind, fmt.Sprint(lockSilence.Milliseconds())).Scan(&ours, nil)
	if err != nil {
		return err
	}
	if !ours {
		return ErrRetraining
	}
	locked, lose := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		for {
			select {
			case <-locked.Done():
				return
			case <-time.After(5 * time.Second):
			}
			if err := tx.Conn().Ping(ctx); err != nil {
				lose(fmt.Errorf("the retraining lock was lost: %w", err))
			}
		}
	}()
	if err = work(locked); err != nil && ctx.Err() == nil && locked.Err() != nil {
		err = context.Cause(locked)
	}
	lose(nil)
	<-watched
	return err
}

// Retraining is one attempt at a better model for one scope.
type Retraining struct {
	Kind, Scope string
	StartedAt   time.Time
	// Champion is the model to beat, or empty.
	Champion string
	// Examples identify what there was to learn from.
	Examples []int64
}

// Tried returns the examples of the latest challenger of a scope, if the
// champion is still the one that it met, or is that challenger.
func (db *DB) Tried(ctx context.Context, r Retraining) ([]int64, error) {
	return column[int64](ctx, db.pool, `SELECT unnest(examples) FROM internal.retrainings
		WHERE kind = $1 AND scope = $2 AND $3 IN (coalesce(champion, ''), challenger)`, r.Kind, r.Scope, r.Champion)
}

// Challenger is a retrained model with the verdict on it.
type Challenger struct {
	NewModel
	File     []byte
	Won      bool
	Reason   string
	Evidence json.RawMessage
}

// ErrOvertaken says that a challenger won, but against a model that is no longer the champion.
var ErrOvertaken = errors.New("the champion changed during the run")

// Conclude stores a challenger and the verdict on it, in one transaction. One
// that won is promoted, unless the champion has changed: then nothing is stored.
func (db *DB) Conclude(ctx context.Context, r Retraining, c Challenger) error {
	return db.changeRegistry(ctx, func(tx pgx.Tx) error {
		current, err := championOf(ctx, tx, c.NewModel)
		if err != nil {
			return err
		}
		if c.Won && current != r.Champion {
			return fmt.Errorf("%w, to %s: the next run will challenge that one", ErrOvertaken, current)
		}
		if _, err := insertModel(ctx, tx, c.NewModel, c.File); err != nil {
			return err
		}
		d := Decision{Decision: "rejected", Reason: c.Reason, Evidence: c.Evidence}
		if c.Won {
			d.Decision, err = "promoted", promote(ctx, tx, c.NewModel, d)
		} else {
			err = decide(ctx, tx, c.Name, d)
		}
		if err != nil {
			return err
		}
		var batch pgx.Batch
		batch.Queue(`UPDATE internal.retrainings SET examples = NULL WHERE kind = $1 AND scope = $2 AND examples IS NOT NULL`, r.Kind, r.Scope)
		batch.Queue(insertRetraining, r.Kind, r.Scope, r.StartedAt, d.Decision, text(c.Reason), r.Champion, c.Name, r.Examples)
		return tx.SendBatch(ctx, &batch).Close()
	})
}

const insertRetraining = `INSERT INTO internal.retrainings (kind, scope, started_at, outcome, reason, champion, challenger, examples)
	VALUES ($1, $2, $3, $4, $5, nullif($6, ''), $7, $8)`

// RecordFailure notes a run that gave no challenger. Its examples stay new.
func (db *DB) RecordFailure(ctx context.Context, r Retraining, cause error) error {
	_, err := db.pool.Exec(ctx, insertRetraining, r.Kind, r.Scope, r.StartedAt, "failed", text(cause.Error()), r.Champion, nil, nil)
	return err
}
