package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"nightshift/catalog"
	"nightshift/ingest/announce"
	"nightshift/ingest/kafka"
)

// Intake is the kafka.Sink that writes the ledger.
type Intake struct {
	DB     *catalog.DB
	Parser announce.Parser
	// Patience is how long a tile waits for its other bands.
	Patience time.Duration
	Log      *slog.Logger
	// Observe, if set, is told of each message that is no use.
	Observe func(Outcome)

	// losses holds the latest loss of each partition, which is seen until the group commits.
	losses sync.Map
}

// Record implements kafka.Sink.
func (in *Intake) Record(ctx context.Context, lane kafka.Lane, messages []kafka.Message) error {
	var announcements []catalog.Announcement
	for _, m := range messages {
		found := in.Parser.Parse(m)
		if len(found) == 0 {
			in.Log.Debug("skipped a message that announces no file of any survey", "topic", m.Topic, "partition", m.Partition, "offset", m.Offset)
		}
		for _, a := range found {
			if lane.Backfill {
				a.Priority = catalog.Backfill
			}
			announcements = append(announcements, a)
		}
	}
	return in.record(ctx, "message", announcements...)
}

// RecordLoss implements kafka.Sink.
func (in *Intake) RecordLoss(ctx context.Context, p kafka.Position) error {
	partition := fmt.Sprintf("%s/%d", p.Topic, p.Partition)
	a := catalog.Announcement{
		Kind: catalog.KindMessage, Name: fmt.Sprintf("%s/%d", partition, p.Committed),
		Error: catalog.LossError(p.Lost()),
	}
	if known, _ := in.losses.Load(partition); known == a.Name+a.Error {
		return nil
	}
	err := in.record(ctx, "retention", a)
	if err == nil {
		in.losses.Store(partition, a.Name+a.Error)
	}
	return err
}

func (in *Intake) record(ctx context.Context, cause string, announcements ...catalog.Announcement) error {
	if err := persistErr(ctx, func() error { return in.DB.Record(ctx, announcements, in.Patience) }); err != nil {
		return fmt.Errorf("writing the ledger: %w", err)
	}
	for _, a := range announcements {
		if a.Kind == catalog.KindMessage {
			o := Outcome{Kind: a.Kind, Name: a.Name, State: catalog.Failed, Cause: cause, Err: errors.New(a.Error)}
			if o.log(in.Log); in.Observe != nil {
				in.Observe(o)
			}
		}
	}
	return nil
}
