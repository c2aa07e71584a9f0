// Package report builds an HTML page of text, tables and plots that needs no
// other file and runs no script. All text that it is given stays text.
package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strconv"
	"strings"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

// Page is a report, built from top to bottom.
type Page struct {
	title, subtitle string
	blocks          []block
	err             error
}

// block is one part of a page; one group of its fields is set.
type block struct {
	Heading, Text, Notice string
	Facts                 []Fact
	Table                 *Table
	Figures               []drawnFigure
}

// Fact is a headline figure.
type Fact struct{ Label, Value, Note string }

// Table is a grid of text. The first cell of each row names the row, and the
// others are set as numbers.
type Table struct {
	Caption string
	Header  []string
	Rows    [][]string
}

// New starts a page.
func New(title, subtitle string) *Page { return &Page{title: title, subtitle: subtitle} }

// Section starts a section, with a paragraph under its heading unless text is empty.
func (p *Page) Section(heading, text string) {
	p.blocks = append(p.blocks, block{Heading: heading, Text: text})
}

// Notice adds a paragraph that stands out, for a limit on what the figures mean.
func (p *Page) Notice(text string) { p.blocks = append(p.blocks, block{Notice: text}) }

// Facts adds a row of headline figures.
func (p *Page) Facts(facts ...Fact) { p.blocks = append(p.blocks, block{Facts: facts}) }

// Table adds a table.
func (p *Page) Table(t Table) { p.blocks = append(p.blocks, block{Table: &t}) }

// Figures adds finished figures, side by side where they fit.
func (p *Page) Figures(figures ...*Figure) {
	var b block
	for _, f := range figures {
		drawn, err := f.draw()
		if err != nil && p.err == nil {
			p.err = fmt.Errorf("figure %q: %w", f.title, err)
		}
		b.Figures = append(b.Figures, drawn)
	}
	p.blocks = append(p.blocks, b)
}

// Write writes the page, or returns the first error in building it.
func (p *Page) Write(w io.Writer) error {
	if p.err != nil {
		return p.err
	}
	return pageTemplate.Execute(w, map[string]any{"Title": p.title, "Subtitle": p.subtitle, "Blocks": p.blocks})
}

// Number writes a value with so many decimals, and NaN as a dash.
func Number(value float64, decimals int) string {
	if math.IsNaN(value) {
		return "–"
	}
	text := strconv.FormatFloat(value, 'f', decimals, 64)
	if strings.Trim(text, "-0.") == "" {
		return strings.TrimPrefix(text, "-")
	}
	return strings.Replace(text, "-", "−", 1)
}

// PlusMinus writes a value and its error with so many decimals.
func PlusMinus(value, err float64, decimals int) string {
	if math.IsNaN(value) || math.IsNaN(err) {
		return Number(value, decimals)
	}
	return Number(value, decimals) + " ± " + Number(err, decimals)
}

// Percent writes a share and its error, which may be NaN, as percentages.
func Percent(share, err float64, decimals int) string {
	if math.IsNaN(share) {
		return Number(share, 0)
	}
	return PlusMinus(100*share, 100*err, decimals) + "%"
}
