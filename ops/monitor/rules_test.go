package monitor

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/preprocess/testenv"
)

const (
	alertsFile    = "../deploy/alerts.yaml"
	dashboardFile = "../deploy/dashboard.json"
	alertTests    = "testdata/alerts.yaml"
	manual        = "../../docs/monitoring.md"
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "promtool/usr/bin/promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, said)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	return string(data)
}

// all returns, sorted, each text that the first group of a pattern matches.
func all(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if found == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	promtool(t, "", "check", "rules", "--lint-fatal", alertsFile)
	promtool(t, "", "test", "rules", alertTests)
}

func TestEachAlertIsTestedAndExplained(t *testing.T) {
	alerts, docs := all(t, `- alert: (\w+)`, read(t, alertsFile)), read(t, manual)
	if tested := all(t, `alertname: (\w+)`, read(t, alertTests)); !slices.Equal(tested, alerts) {
		t.Errorf("the alerts are %v, and the tested ones %v", alerts, tested)
	}
	if explained := all(t, `### (Nightshift\w+)`, docs); !slices.Equal(explained, alerts) {
		t.Errorf("the alerts are %v, and the explained ones %v", alerts, explained)
	}
	_, table, _ := strings.Cut(docs, "## Causes")
	for _, cause := range pipeline.Causes {
		if !strings.Contains(table, "`"+cause+"`") {
			t.Errorf("the cause %s is not explained", cause)
		}
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	testenv.Must(t, json.Unmarshal([]byte(read(t, dashboardFile)), &dashboard))
	variables := strings.NewReplacer("$__rate_interval", "1m", "$__range", "12h")
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		if (panel.Type == "row") != (len(panel.Targets) == 0) {
			t.Errorf("the %s %s has %d queries", panel.Type, panel.Title, len(panel.Targets))
		}
		for k, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: panel_%d_%d, expr: %q}\n", i, k, variables.Replace(target.Expr))
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	testenv.Must(t, os.WriteFile(path, []byte(rules), 0o600))
	promtool(t, "", "check", "rules", path)
}

// A rule or a panel about a metric or a label that does not exist is silent.
func TestRulesDashboardAndManualNameRealMetrics(t *testing.T) {
	t.Parallel()
	w := watch(t)
	w.connect()
	w.trouble()
	w.consume()
	w.Observe(pipeline.Outcome{Kind: catalog.KindTile, Priority: catalog.Live, State: catalog.Done, Stages: pipeline.Stages{"fetch": time.Second}})
	// Each lane's lag appears when its own consumer has reached the broker.
	scraped := w.await(append(all(t, "`nightshift_(\\w+)`", read(t, manual)), `kafka_lag_messages{lane="live"}`)...)
	for _, name := range all(t, `# TYPE (nightshift_\w+)`, scraped) {
		if !strings.Contains(read(t, manual), "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
	for _, file := range []string{alertsFile, dashboardFile} {
		text := strings.ReplaceAll(read(t, file), `\"`, `"`)
		for _, selector := range all(t, `\b((?:nightshift|go|process)_\w+(?:\{[^}]*\})?)`, text) {
			name, matchers, _ := strings.Cut(selector, "{")
			series := strings.Join(all(t, `(?m)^(`+name+`[{ ].*)`, scraped), "\n")
			for _, matcher := range regexp.MustCompile(`(\w+)[=!]~?"([^"$]*)"`).FindAllStringSubmatch(matchers, -1) {
				for value := range strings.SplitSeq(matcher[2], "|") {
					if !strings.Contains(series, fmt.Sprintf("%s=%q", matcher[1], value)) {
						t.Errorf("%s: no series of %s has %s=%s", file, name, matcher[1], value)
					}
				}
			}
		}
	}
	promtool(t, scraped, "check", "metrics")
}
