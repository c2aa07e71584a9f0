// Package doctor finds out whether a daemon would work with some settings. It
// changes nothing: it makes no topic, table or file.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"nightshift/ops/config"
)

// Verdict is how one check came out.
type Verdict string

// A Warning is of something that may be intended. With a Fault, work would stop or fail.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Fault   Verdict = "fault"
)

// Finding is one thing that was found and, unless it is OK, how to mend it.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Found   string  `json:"found"`
	Mend    string  `json:"mend,omitempty"`
}

// patience is how long a server gets to answer.
const patience = 15 * time.Second

// exam is one check in progress.
type exam struct {
	settings config.All
	layers   *config.Layers
	name     string
	findings []Finding
}

func (e *exam) ok(format string, args ...any) {
	e.findings = append(e.findings, Finding{e.name, OK, fmt.Sprintf(format, args...), ""})
}

func (e *exam) warn(found, mend string) {
	e.findings = append(e.findings, Finding{e.name, Warning, found, mend})
}

func (e *exam) fault(found, mend string) {
	e.findings = append(e.findings, Finding{e.name, Fault, found, mend})
}

// failed records err, if there is one, as a fault.
func (e *exam) failed(err error, mend string) bool {
	if err != nil {
		e.fault(err.Error(), mend)
	}
	return err != nil
}

// Examine runs all the checks at once, and returns their findings in a fixed order.
func Examine(ctx context.Context, settings config.All, layers *config.Layers) []Finding {
	checks := []struct {
		name string
		run  func(*exam, context.Context)
	}{
		{"config", (*exam).config}, {"broker", (*exam).broker}, {"database", (*exam).database}, {"sources", (*exam).sources},
		{"dust", (*exam).dust}, {"model", (*exam).models}, {"device", (*exam).device}, {"training", (*exam).training},
	}
	findings := make([][]Finding, len(checks))
	var group sync.WaitGroup
	for i, check := range checks {
		group.Go(func() {
			e := &exam{settings: settings, layers: layers, name: check.name}
			check.run(e, ctx)
			findings[i] = e.findings
		})
	}
	group.Wait()
	return slices.Concat(findings...)
}

func (e *exam) config(context.Context) {
	const mend = "correct the setting; nightshift serve --help describes each"
	_, survey := e.layers.Surveys.Get(e.settings.Survey.Survey)
	_, maps := e.settings.Setup()
	for _, err := range []error{e.settings.Check(), survey, maps} {
		e.failed(err, mend)
	}
	if listen := e.settings.Listen; listen != "off" {
		// It is not bound, since a daemon may hold it.
		address, err := net.ResolveTCPAddr("tcp", listen)
		if !e.failed(err, "set listen to HOST:PORT, such as 127.0.0.1:8642, or to off") && !address.IP.IsLoopback() {
			e.warn("the status page listens on "+listen+", and has no login", "keep the port behind a firewall or a proxy, or listen on 127.0.0.1")
		}
	}
	if !slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Verdict == Fault }) {
		e.ok("%s; survey %s", cmp.Or(e.layers.Path, "no config file, so flags and variables alone"), e.settings.Survey.Survey)
	}
}
