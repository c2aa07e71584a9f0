package monitor

import (
	"context"
	"log/slog"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"nightshift/catalog"
	"nightshift/ingest/kafka"
	"nightshift/models/backend"
)

// scrapeTimeout is half of Prometheus's default.
const scrapeTimeout = 5 * time.Second

// Lanes names the priorities.
var Lanes = map[catalog.Priority]string{catalog.Live: "live", catalog.Backfill: "backfill", catalog.Rescore: "rescore"}

// state collects what is looked up at a scrape. What cannot be looked up is
// left out, never reported as zero or as it once was.
type state struct {
	monitor *Monitor
	device  string
	workers int
	log     *slog.Logger

	backlogs Cached[[]catalog.Backlog]
	losses   Cached[float64]
	registry Cached[registry]
}

// gauge is one metric, as a function that reports a value.
type gauge func(value float64, labels ...string)

// scrape is where the metrics of one scrape go.
type scrape chan<- prometheus.Metric

func (s scrape) gauge(name, help string, labels ...string) gauge {
	desc := prometheus.NewDesc(name, help, labels, nil)
	return func(value float64, labels ...string) {
		s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// Describe implements prometheus.Collector, as an unchecked one.
func (*state) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *state) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	out, health := scrape(metrics), s.monitor.Health(ctx)
	var version string
	if info, ok := debug.ReadBuildInfo(); ok {
		version = info.Main.Version
	}
	out.gauge("nightshift_info", "The version, and what runs the networks.", "version", "device", "simd")(
		1, version, s.device, strconv.FormatBool(backend.SIMD()))
	out.gauge("nightshift_workers", "Tiles that this daemon can work on at once.")(float64(s.workers))
	up := out.gauge("nightshift_server_up", "Whether this daemon reaches a server.", "server")
	up(truth(health.Postgres == OK), "postgres")
	if health.Kafka != Awaited {
		up(truth(health.Kafka == OK), "kafka")
		collectKafka(out, *s.monitor.consumers.Load())
	}
	if health.Postgres != OK {
		return
	}
	answered := out.gauge("nightshift_lookup_up", "Whether the query behind some metrics answers.", "lookup")
	var lookups sync.WaitGroup
	for name, collect := range map[string]func(context.Context, scrape) error{
		"ledger": s.collectLedger, "losses": s.collectLosses, "models": s.collectModels, "drift": s.collectDrift,
	} {
		lookups.Go(func() {
			err := collect(ctx, out)
			if answered(truth(err == nil), name); err != nil {
				s.log.Warn("some metrics are left out", "lookup", name, "error", err)
			}
		})
	}
	lookups.Wait()
}

func collectKafka(out scrape, consumers []*kafka.Consumer) {
	lag := out.gauge("nightshift_kafka_lag_messages", "Announcements that are not yet in the ledger.", "lane")
	for _, c := range consumers {
		status, lane := c.Status(), Lanes[catalog.Live]
		if status.Err != nil {
			continue
		}
		if c.Lane.Backfill {
			lane = Lanes[catalog.Backfill]
		}
		var waiting int64
		for _, p := range status.Positions {
			waiting += p.Lag()
		}
		lag(float64(waiting), lane)
	}
}

func (s *state) collectLedger(ctx context.Context, out scrape) error {
	backlogs, err := s.backlogs.Get(ctx, time.Second, s.monitor.Catalog().Backlogs)
	if err != nil {
		return err
	}
	rows := out.gauge("nightshift_ledger_rows", "Rows of the ledger that are not done.", "lane", "state")
	oldest := out.gauge("nightshift_oldest_tile_age_seconds", "Time since the oldest queued or running tile was announced; 0 if there is none.", "lane")
	for priority, lane := range Lanes {
		counts := map[string]int{catalog.Waiting: 0, catalog.Queued: 0, catalog.Running: 0, catalog.Incomplete: 0, catalog.Failed: 0}
		var age time.Duration
		for _, b := range backlogs {
			if b.Priority != priority {
				continue
			}
			if counts[b.State] = b.Rows; b.State == catalog.Queued || b.State == catalog.Running {
				age = max(age, b.Age)
			}
		}
		for state, n := range counts {
			rows(float64(n), lane, state)
		}
		if priority != catalog.Rescore { // whose tiles were announced long before they were queued
			oldest(age.Seconds(), lane)
		}
	}
	return nil
}

// collectLosses asks the ledger, since the brokers show a loss only until the
// group next commits, which is often before the first scrape.
func (s *state) collectLosses(ctx context.Context, out scrape) error {
	lost, err := s.losses.Get(ctx, time.Second, s.monitor.Catalog().RecentLosses)
	if err == nil {
		out.gauge("nightshift_kafka_lost_messages", "Announcements that retention deleted unread, as found in the last 24 hours.")(lost)
	}
	return err
}
