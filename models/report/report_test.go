package report

import (
	"io"
	"math"
	"regexp"
	"strings"
	"testing"
)

func TestTextStaysText(t *testing.T) {
	const text = `"><script>alert(1)</script>`
	page, figure := New(text, text), NewFigure(text, text, text)
	figure.Caption = text
	figure.Line(text, Blue, []float64{0, 1}, []float64{0, 1})
	figure.Density(Blue, []float64{0.5}, []float64{0.5}, 0, 1)
	page.Section(text, text)
	page.Notice(text)
	page.Facts(Fact{text, text, text})
	page.Table(Table{text, []string{text}, [][]string{{text, text}}})
	page.Figures(figure)
	var html strings.Builder
	if err := page.Write(&html); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(html.String(), "<script") || strings.Count(html.String(), "&lt;script") != 19 {
		t.Errorf("the text is escaped %d times", strings.Count(html.String(), "&lt;script"))
	}
	for _, link := range regexp.MustCompile(`(?:src|href)="(.{5})`).FindAllStringSubmatch(html.String(), -1) {
		if link[1] != "data:" {
			t.Errorf("the page needs another file: %s", link[0])
		}
	}
}

func TestFiguresOfBadSeries(t *testing.T) {
	empty, none := NewFigure("", "", ""), []float64{math.NaN(), math.Inf(1)}
	empty.Line("", Blue, none, none)
	empty.Band("", Blue, none, none, none)
	empty.ErrorBars("", Blue, none, none, none)
	page := New("", "")
	page.Figures(empty)
	var html strings.Builder
	if err := page.Write(&html); err != nil || strings.Contains(html.String(), "NaN") {
		t.Errorf("a figure with no finite point: %v", err)
	}
	uneven := NewFigure("uneven", "", "")
	uneven.Points("", Blue, none, nil)
	page.Figures(uneven)
	if err := page.Write(io.Discard); err == nil || !strings.Contains(err.Error(), "uneven") {
		t.Error(err)
	}
}

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{Number(-0.00001, 3), "0.000"}, {Number(-1.25, 2), "−1.25"}, {Number(math.NaN(), 2), "–"},
		{Percent(0.681, 0.015, 1), "68.1 ± 1.5%"}, {PlusMinus(1, math.NaN(), 0), "1"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
	var labels []string
	for _, tick := range RoundTicks(-0.033, 0.051) {
		labels = append(labels, tick.Label)
	}
	if got := strings.Join(labels, " "); got != "−0.02 0.00 0.02 0.04" {
		t.Error(got)
	}
}
