// Package monitor tells machines how a daemon is doing: health checks, and
// metrics for Prometheus.
package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"nightshift/catalog"
	"nightshift/ingest/kafka"
)

// pingTimeout is within the second that Kubernetes gives a probe.
const pingTimeout = 900 * time.Millisecond

// Monitor watches one daemon. It answers from the moment that it is made, and
// is told of the daemon's parts as they come up. It is safe for concurrent use.
type Monitor struct {
	outcomes

	registry  *prometheus.Registry
	db        atomic.Pointer[catalog.DB]
	consumers atomic.Pointer[[]*kafka.Consumer]
	draining  atomic.Bool
	drift     Cached[[]catalog.Drift]
}

// New returns the monitor of a daemon that has so many workers on a device.
func New(device string, workers int, log *slog.Logger) *Monitor {
	m := &Monitor{registry: prometheus.NewRegistry()}
	m.outcomes = newOutcomes(m.registry)
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		&state{monitor: m, device: device, workers: workers, log: log})
	return m
}

// Connected says that the catalog is open and its schema up to date.
func (m *Monitor) Connected(db *catalog.DB) { m.db.Store(db) }

// Consuming says that the workers have begun, and these consumers.
func (m *Monitor) Consuming(consumers []*kafka.Consumer) { m.consumers.Store(&consumers) }

// Draining says that the daemon was told to stop.
func (m *Monitor) Draining() { m.draining.Store(true) }

// Catalog returns the catalog, or nil while it is awaited.
func (m *Monitor) Catalog() *catalog.DB { return m.db.Load() }

// The conditions of a part. None holds the text of an error, which may name
// hosts and users: the log and doctor have that.
const (
	OK       = "ok"
	Awaited  = "awaited"
	Down     = "down"
	Stopping = "draining"
)

// Health is the condition of each part of a daemon.
type Health struct {
	Postgres, Kafka, Workers string
	// Lag counts the announcements, of both topics, that are not yet in the ledger.
	Lag int
}

// Ready reports whether an announcement would be scored now.
func (h Health) Ready() bool { return h.Postgres == OK && h.Kafka == OK && h.Workers == OK }

// Health asks Postgres, and tells what the consumers last heard from Kafka.
func (m *Monitor) Health(ctx context.Context) Health {
	h := Health{Postgres: Awaited, Kafka: Awaited, Workers: Awaited}
	if db := m.Catalog(); db != nil {
		ctx, cancel := context.WithTimeout(ctx, pingTimeout)
		defer cancel()
		if h.Postgres = OK; db.Ping(ctx) != nil {
			h.Postgres = Down
		}
	}
	if consumers := m.consumers.Load(); consumers != nil {
		h.Kafka, h.Workers = OK, OK
		for _, c := range *consumers {
			status := c.Status()
			if status.Err != nil {
				h.Kafka = Down
			}
			for _, p := range status.Positions {
				h.Lag += int(p.Lag())
			}
		}
	}
	if m.draining.Load() {
		h.Workers = Stopping
	}
	return h
}

// Route adds /healthz, /readyz and /metrics to mux.
func (m *Monitor) Route(mux *http.ServeMux) {
	// A restart mends no outage, so liveness does not depend on the servers.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, OK) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		h := m.Health(r.Context())
		if !h.Ready() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprintf(w, "postgres: %s\nkafka: %s\nworkers: %s\n", h.Postgres, h.Kafka, h.Workers)
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
}
