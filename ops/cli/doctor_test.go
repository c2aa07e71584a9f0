package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nightshift/ops/doctor"
	"nightshift/preprocess/testenv"
)

func TestDoctorPrintsRemediesAndFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "nightshift.yaml")
	doctorWith := func(settings string, args ...string) (status int, said string) {
		testenv.Must(t, os.WriteFile(path, []byte(settings), 0o600))
		var out strings.Builder
		return Run(t.Context(), append([]string{"doctor", "--config", path}, args...), nil, &out, &out), out.String()
	}
	if status, said := doctorWith("ebv: 0.03"); status != exitFailed || !strings.Contains(said, "to mend: start Postgres") {
		t.Errorf("with no servers, status %d:\n%s", status, said)
	}
	var findings []doctor.Finding
	_, said := doctorWith("ebv: 0.03", "--json")
	testenv.Must(t, json.Unmarshal([]byte(said), &findings))
	if !slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Check == "dust" && f.Verdict == doctor.OK }) {
		t.Errorf("the file's ebv is not used: %s", said)
	}
	if status, said := doctorWith("borkers: [a]"); status != exitUsage || !strings.Contains(said, "did you mean brokers?") {
		t.Errorf("with a misspelt setting, status %d: %s", status, said)
	}
}
