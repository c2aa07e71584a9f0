package web

import (
	"fmt"
	"html/template"
	"regexp"
	"strconv"
	"time"

	"nightshift/ingest/fetch"
	"nightshift/models/lensing"
	"nightshift/models/report"
)

// formats are the functions of the templates.
var formats = template.FuncMap{
	"number":    func(decimals int, value float64) string { return report.Number(value, decimals) },
	"plusminus": report.PlusMinus,
	"count":     count,
	"span":      span,
	"ago":       func(t time.Time) string { return span(time.Since(t)) + " ago" },
	"utc":       func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"public":    public,
	"caveat":    func() string { return lensing.Caveat },
}

// count writes a number with commas.
func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func span(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", max(d, 0).Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}

var urls = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+.-]*://\S*[^\s:;,"')]`)

// public takes the user, password and query out of each URL in a text. Errors
// of fetching have none, but a name or an unreadable message can hold anything.
func public(text string) string { return urls.ReplaceAllStringFunc(text, fetch.Redact) }
