package monitor

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"nightshift/catalog"
	"nightshift/ingest/pipeline"
)

// outcomes are the metrics of this process's own work. No label holds text
// from an announcement, so their number is fixed.
type outcomes struct {
	scored, objects, failures, delays *prometheus.CounterVec
	latency, stages                   *prometheus.HistogramVec
}

func newOutcomes(registry prometheus.Registerer) outcomes {
	made := promauto.With(registry)
	counter := func(name, help, label string) *prometheus.CounterVec {
		return made.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	o := outcomes{
		scored:   counter("nightshift_scored_total", "Tiles and maps whose rows this daemon wrote.", "kind"),
		objects:  counter("nightshift_objects_total", "Galaxies of those tiles, and patches of those maps.", "kind"),
		failures: counter("nightshift_failures_total", "Tiles, maps and messages that this daemon parked.", "cause"),
		delays:   counter("nightshift_delays_total", "Attempts that failed and will be repeated.", "cause"),
		latency: made.NewHistogramVec(prometheus.HistogramOpts{
			Name: "nightshift_latency_seconds", Help: "Time from the last announcement of a tile or map to its rows.",
			Buckets: []float64{.1, .25, .5, .75, 1, 1.5, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600, 4 * 3600, 24 * 3600},
		}, []string{"kind", "lane"}),
		stages: made.NewHistogramVec(prometheus.HistogramOpts{
			Name: "nightshift_stage_seconds", Help: "Time that a tile or map spent in one stage.",
			Buckets: prometheus.ExponentialBuckets(.002, 2, 17),
		}, []string{"kind", "stage"}),
	}
	// increase() misses the first event of a series that does not begin at zero.
	for _, cause := range pipeline.Causes {
		o.failures.WithLabelValues(cause)
		o.delays.WithLabelValues(cause)
	}
	for _, kind := range []catalog.Kind{catalog.KindTile, catalog.KindMap} {
		o.scored.WithLabelValues(string(kind))
		o.objects.WithLabelValues(string(kind))
		o.latency.WithLabelValues(string(kind), Lanes[catalog.Live])
	}
	return o
}

// Observe counts one attempt.
func (m outcomes) Observe(o pipeline.Outcome) {
	kind := string(o.Kind)
	for stage, took := range o.Stages {
		m.stages.WithLabelValues(kind, stage).Observe(took.Seconds())
	}
	switch o.State {
	case catalog.Done:
		m.scored.WithLabelValues(kind).Inc()
		m.objects.WithLabelValues(kind).Add(float64(o.Objects))
		if o.Priority != catalog.Rescore { // whose tiles were announced long before they were queued
			m.latency.WithLabelValues(kind, Lanes[o.Priority]).Observe(o.Latency.Seconds())
		}
	case catalog.Queued:
		m.delays.WithLabelValues(o.Cause).Inc()
	default:
		m.failures.WithLabelValues(o.Cause).Inc()
	}
}
