package cli

import (
	"slices"
	"strings"

	"nightshift/ops/config"
	"nightshift/ops/doctor"
)

type doctorCmd struct {
	JSON bool `help:"Print the findings as JSON."`
	config.All
}

func (c *doctorCmd) Run(e *env) (err error) {
	findings := doctor.Examine(e.ctx, c.All, e.settings)
	if c.JSON {
		err = e.printJSON(findings)
	} else {
		var rows [][]string
		for _, f := range findings {
			if rows = append(rows, []string{string(f.Verdict), f.Check, strings.Join(strings.Fields(f.Found), " ")}); f.Mend != "" {
				rows = append(rows, []string{"", "", "to mend: " + f.Mend})
			}
		}
		e.printTable(rows)
	}
	if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Verdict == doctor.Fault }) {
		return exitStatus(exitFailed)
	}
	return err
}
