package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"nightshift/ingest/retry"
)

// MaxMessageBytes is the most that one fetch or one published batch holds.
const MaxMessageBytes = 80 << 20

const (
	// A batch ends at either size, or when nothing more comes within linger.
	batchMessages = 1000
	batchBytes    = 16 << 20
	linger        = 2 * time.Millisecond
	// surveyEvery is how often lag and losses are looked up.
	surveyEvery = 5 * time.Second
	longestWait = 5 * time.Second
)

// Sink stores what a consumer finds. Both methods must be safe to repeat; after
// an error they are called again.
type Sink interface {
	// Record returns once the messages are durable.
	Record(ctx context.Context, lane Lane, messages []Message) error
	// RecordLoss notes a position whose Lost is positive.
	RecordLoss(ctx context.Context, p Position) error
}

// Status is what a consumer last learned from the brokers.
type Status struct {
	Positions []Position
	// Err is why the brokers cannot be read, or nil.
	Err error
}

// Consumer reads one lane as a member of its group.
type Consumer struct {
	Lane Lane

	cluster *Cluster
	sink    Sink
	log     *slog.Logger
	status  atomic.Pointer[Status]
}

// Consumer returns a consumer that has not begun.
func (c *Cluster) Consumer(lane Lane, sink Sink, log *slog.Logger) *Consumer {
	consumer := &Consumer{Lane: lane, cluster: c, sink: sink, log: log.With("topic", lane.Topic)}
	consumer.status.Store(&Status{Err: errors.New("not yet connected to Kafka")})
	return consumer
}

// Status is safe to call at any time.
func (c *Consumer) Status() Status { return *c.status.Load() }

// Run reads until ctx ends. After any fault it begins again from the committed
// offsets, for as long as it takes.
func (c *Consumer) Run(ctx context.Context) {
	var said string
	for wait := time.Duration(0); retry.Pause(ctx, wait); {
		began := time.Now()
		err := c.session(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > time.Minute {
			wait, said = 0, ""
		}
		wait = min(2*wait+100*time.Millisecond, longestWait)
		c.status.Store(&Status{Err: err})
		if err.Error() != said {
			said = err.Error()
			c.log.Warn("intake is paused, and will resume by itself", "cause", err)
		}
	}
}

func (c *Consumer) session(ctx context.Context) error {
	// A reader that joins before its topic exists is given no partition, and stays idle.
	if err := c.cluster.ensure(ctx, c.Lane.Topic); err != nil {
		return err
	}
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: c.cluster.config.Brokers, Dialer: c.cluster.dialer, Topic: c.Lane.Topic, GroupID: c.Lane.Group,
		StartOffset: kafka.FirstOffset, WatchPartitionChanges: true,
		MaxBytes: MaxMessageBytes, MaxWait: time.Second, ReadBatchTimeout: time.Minute,
		QueueCapacity:  8, // a message may be a whole frame
		IsolationLevel: kafka.ReadUncommitted,
		// A killed daemon's partitions stand still for this long.
		SessionTimeout: 10 * time.Second, HeartbeatInterval: time.Second, JoinGroupBackoff: 500 * time.Millisecond,
		ErrorLogger: kafka.LoggerFunc(func(format string, args ...any) { c.log.Debug(fmt.Sprintf(format, args...)) }),
	})
	defer reader.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.read(ctx, reader) })
	group.Go(func() error {
		for {
			wait := surveyEvery
			if err := c.survey(ctx); err != nil {
				c.status.Store(&Status{Err: err})
				wait = time.Second
			}
			if !retry.Pause(ctx, wait) {
				return nil
			}
		}
	})
	return group.Wait()
}

func (c *Consumer) read(ctx context.Context, reader *kafka.Reader) error {
	next := map[int]int64{}
	for {
		batch, err := fetchBatch(ctx, reader)
		if err != nil {
			return fmt.Errorf("reading %s: %w", c.Lane.Topic, err)
		}
		// The reader steps over deleted offsets in silence, and a commit would
		// erase the evidence.
		jumped := false
		for _, m := range batch {
			jumped = jumped || m.Offset != next[m.Partition]
			next[m.Partition] = m.Offset + 1
		}
		if jumped {
			if err := c.survey(ctx); err != nil {
				return err
			}
		}
		if err := c.sink.Record(ctx, c.Lane, batch); err != nil {
			return err
		}
		// A commit that fails, as in a rebalance, only has the messages read again.
		if err := reader.CommitMessages(ctx, batch...); err != nil {
			return fmt.Errorf("committing offsets of %s: %w", c.Lane.Topic, err)
		}
	}
}

func fetchBatch(ctx context.Context, reader *kafka.Reader) ([]Message, error) {
	first, err := reader.FetchMessage(ctx)
	if err != nil {
		return nil, err
	}
	batch, size := []Message{first}, len(first.Value)
	for len(batch) < batchMessages && size < batchBytes {
		soon, cancel := context.WithTimeout(ctx, linger)
		m, err := reader.FetchMessage(soon)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			break
		}
		if err != nil {
			return nil, err
		}
		batch, size = append(batch, m), size+len(m.Value)
	}
	return batch, nil
}

// survey refreshes the status, and records what retention has taken.
func (c *Consumer) survey(ctx context.Context) error {
	positions, err := c.cluster.Positions(ctx, c.Lane)
	if err != nil {
		return err
	}
	for _, p := range positions {
		if p.Lost() > 0 {
			if err := c.sink.RecordLoss(ctx, p); err != nil {
				return err
			}
		}
	}
	c.status.Store(&Status{Positions: positions})
	return nil
}
