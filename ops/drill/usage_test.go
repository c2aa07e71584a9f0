package drill

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// metrics is what a daemon's /metrics said.
type metrics string

func scrape(t testing.TB, address string) metrics {
	response, err := http.Get("http://" + address + "/metrics")
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return metrics(text)
}

func (m metrics) value(t testing.TB, series string) float64 {
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(string(m))
	if match == nil {
		t.Fatalf("there is no metric %s", series)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	must(t, err)
	return value
}

var proportionalSize = regexp.MustCompile(`(?m)^Pss: +(\d+)`)

// resident returns the MiB of a process and its descendants, with a shared page counted once.
func resident(pid string) (size float64) {
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // it may have ended
	if match := proportionalSize.FindSubmatch(rollup); match != nil {
		size, _ = strconv.ParseFloat(string(match[1]), 64)
		size /= 1024
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			size += resident(child)
		}
	}
	return size
}

// watchMemory samples resident until it is asked for the peak.
func watchMemory(pid int, every time.Duration) (peak func() float64) {
	result := make(chan float64)
	go func() {
		for most, ticks := 0.0, time.Tick(every); ; {
			select {
			case <-ticks:
				most = max(most, resident(strconv.Itoa(pid)))
			case result <- most:
				return
			}
		}
	}()
	return func() float64 { return <-result }
}

// turns are the results of repeating one measurement.
type turns []float64

func (v turns) quantile(p float64) float64 {
	return slices.Sorted(slices.Values(v))[int(p*float64(len(v)))]
}

func (v turns) median() float64 { return v.quantile(0.5) }

func (v turns) String() string {
	return fmt.Sprintf("%.2f (%.2f to %.2f)", v.median(), slices.Min(v), slices.Max(v))
}
