package healpix

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"nightshift/preprocess/fits"
)

// unseen is what HEALPix files hold in a pixel with no data.
const unseen = -1.6375e30

// ErrNoOrdering is returned for a file that does not say how its pixels are numbered.
var ErrNoOrdering = errors.New("the HEALPix table has no ORDERING card: set it to RING or NESTED in the header")

// Find returns the HDU that holds a file's HEALPix map, or nil if there is
// none. It looks only at headers.
func Find(f *fits.File) *fits.HDU {
	for _, hdu := range f.HDUs {
		h := hdu.Header
		if hdu.IsTable() && (strings.EqualFold(h.Text("PIXTYPE"), "HEALPIX") || h.Has("NSIDE") && h.Has("ORDERING")) {
			return hdu
		}
	}
	return nil
}

// ReadOptions supplies what a file may not say.
type ReadOptions struct {
	// Ordering is used where the header has none. It may not contradict the header.
	Ordering Ordering
	// Columns are names for the column of values, best first. If the table has
	// none of them, its first column of values is read.
	Columns []string
}

// Read returns the map in a table as healpy writes it: RING or NESTED, with
// any number of values a row, for the whole sky or for listed pixels. UNSEEN
// and infinite values become NaN.
func Read(hdu *fits.HDU, opts ReadOptions) (*Map, error) {
	t, err := hdu.Table()
	if err != nil {
		return nil, err
	}
	h := hdu.Header
	nested, err := isNested(Ordering(h.Text("ORDERING")), opts.Ordering)
	if err != nil {
		return nil, err
	}
	listed := strings.EqualFold(h.Text("INDXSCHM"), "EXPLICIT") || strings.EqualFold(h.Text("OBJECT"), "PARTIAL") || t.Column("PIXEL") != nil
	column, err := valueColumn(t, listed, opts.Columns)
	if err != nil {
		return nil, err
	}
	count := t.Rows * column.Repeat
	if listed && !h.Has("NSIDE") {
		return nil, errors.New("the HEALPix table lists its pixels but has no NSIDE card")
	}
	m, err := NewMap(int(h.IntOr("NSIDE", int64(math.Sqrt(float64(count/12))))))
	switch {
	case err != nil:
		return nil, err
	case nested && !m.Nests():
		return nil, fmt.Errorf("a NESTED map's nside must be a power of two, not %d", m.nside)
	case count > m.Pixels() || !listed && count != m.Pixels():
		return nil, fmt.Errorf("the HEALPix table holds %d values, but nside %d has %d pixels", count, m.nside, m.Pixels())
	}
	m.Frame = frameOf(h.Text("COORDSYS"))
	values, err := column.Float32s()
	if err != nil {
		return nil, err
	}
	for i, v := range values {
		if !(v > 0.999*unseen && v <= math.MaxFloat32) {
			values[i] = float32(math.NaN())
		}
	}
	if listed {
		return m, m.scatter(cmp.Or(t.Column("PIXEL"), t.Columns[0]), values, nested)
	}
	m.fill(values, nested)
	return m, nil
}

func isNested(header, given Ordering) (bool, error) {
	header, given = header.canonical(), given.canonical()
	switch ordering := cmp.Or(header, given); {
	case ordering == "":
		return false, ErrNoOrdering
	case given != "" && given != ordering:
		return false, fmt.Errorf("the ordering was given as %s, but the header says %s", given, header)
	case ordering != RingOrder && ordering != NestedOrder:
		return false, fmt.Errorf("the ordering %q is neither RING nor NESTED", ordering)
	default:
		return ordering == NestedOrder, nil
	}
}

func (o Ordering) canonical() Ordering {
	if o = Ordering(strings.ToUpper(string(o))); o == "NEST" {
		return NestedOrder
	}
	return o
}

func frameOf(coordsys string) Frame {
	switch name := strings.ToUpper(coordsys); {
	case strings.HasPrefix(name, "G"):
		return Galactic
	case strings.HasPrefix(name, "C"), strings.HasPrefix(name, "Q"), strings.HasPrefix(name, "EQ"), name == "ICRS":
		return Equatorial
	case strings.HasPrefix(name, "E"):
		return Ecliptic
	}
	return ""
}

func valueColumn(t *fits.Table, listed bool, names []string) (*fits.Column, error) {
	for _, name := range names {
		if c := t.Column(name); c != nil {
			return c, nil
		}
	}
	for _, c := range t.Columns {
		if !listed || c != cmp.Or(t.Column("PIXEL"), t.Columns[0]) {
			return c, nil
		}
	}
	return nil, errors.New("the HEALPix table has no column of values")
}

// fill takes a value for every pixel. A RING map keeps the slice.
func (m *Map) fill(values []float32, nested bool) {
	if nested {
		for pixel, v := range values {
			r, i := m.locateNested(pixel)
			m.Edit(r)[i] = v
		}
		return
	}
	for r := 1; r <= m.Rings(); r++ {
		ring := m.Ring(r)
		m.rings[r] = values[ring.First:][:ring.Count:ring.Count]
	}
}

func (m *Map) scatter(column *fits.Column, values []float32, nested bool) error {
	pixels, _, err := column.Int64s()
	if err != nil {
		return err
	}
	if len(pixels) != len(values) {
		return fmt.Errorf("the HEALPix table lists %d pixels for %d values", len(pixels), len(values))
	}
	for k, v := range values {
		pixel := int(pixels[k])
		if pixel < 0 || pixel >= m.Pixels() {
			return fmt.Errorf("the HEALPix table lists pixel %d, but nside %d has %d pixels", pixel, m.nside, m.Pixels())
		}
		if nested {
			pixel = m.FromNested(pixel)
		}
		r := m.RingOf(pixel)
		m.Edit(r)[pixel-m.Ring(r).First] = v
	}
	return nil
}

// Write writes the map as a FITS file that healpy reads: one float32 column,
// in RING order, with UNSEEN where there is no data.
func (m *Map) Write(w *fits.Writer, column string, cards ...fits.Card) error {
	perRow := 1024
	if m.Pixels()%perRow != 0 {
		perRow = 1
	}
	head := []fits.Card{
		{Key: "PIXTYPE", Value: "HEALPIX"}, {Key: "ORDERING", Value: string(RingOrder)}, {Key: "NSIDE", Value: m.nside},
		{Key: "INDXSCHM", Value: "IMPLICIT"}, {Key: "OBJECT", Value: "FULLSKY"},
	}
	if m.Frame != "" {
		head = append(head, fits.Card{Key: "COORDSYS", Value: string(m.Frame)})
	}
	t, err := w.BeginTable(m.Pixels()/perRow, []fits.Field{{Name: column, Type: fits.Float32, Repeat: perRow}}, append(head, cards...)...)
	if err != nil {
		return err
	}
	row := make([]float32, 4*m.nside)
	for r := 1; r <= m.Rings(); r++ {
		out := row[:m.Ring(r).Count]
		for i := range out {
			out[i] = unseen
		}
		for i, v := range m.rings[r] {
			if !math.IsNaN(float64(v)) {
				out[i] = v
			}
		}
		t.Floats(out)
	}
	return t.Close()
}
