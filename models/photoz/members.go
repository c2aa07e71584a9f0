package photoz

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"nightshift/preprocess/sky"
)

// member is the place of a galaxy that a model, or one that it started from,
// was trained on. The bundle's membersPart is a list of them, little-endian.
type member struct {
	// RA and Dec are ICRS, in milliarcseconds.
	RA, Dec int32
	// Fitted is false for a galaxy that only chose checkpoints and calibrated errors.
	Fitted bool
}

const milliarcsecond = sky.Arcsecond / 1000

// members is a model's training set on the sky.
type members struct {
	list []member
	// index is built at first use: most runs never ask.
	index func() *sky.Index
}

func decodeMembers(data []byte) (*members, error) {
	size := binary.Size(member{})
	if len(data)%size != 0 {
		return nil, fmt.Errorf("bundle part %s is cut short", membersPart)
	}
	m := &members{list: make([]member, len(data)/size)}
	for i := range m.list {
		b := data[i*size:]
		m.list[i] = member{int32(binary.LittleEndian.Uint32(b)), int32(binary.LittleEndian.Uint32(b[4:])), b[8] != 0}
	}
	m.index = sync.OnceValue(func() *sky.Index {
		index := sky.NewIndex(sky.Arcsecond)
		for _, at := range m.list {
			index.Add(float64(at.RA)*milliarcsecond, float64(at.Dec)*milliarcsecond)
		}
		return index
	})
	return m, nil
}

// find returns the number of the member within an arcsecond of a place.
func (m *members) find(ra, dec float64) (int, bool) {
	i, _, ok := m.index().Nearest(ra, dec)
	return i, ok
}

func (m *members) fitted(ra, dec float64) bool {
	i, ok := m.find(ra, dec)
	return ok && m.list[i].Fitted
}

// TrainedOn reports whether a galaxy within an arcsecond of a place, in ICRS
// degrees, was among the training or validation rows of the model or of one
// that it started from. If none was, known is false when the place is NaN or
// some of the model's own rows had no position.
func (m *Model) TrainedOn(ra, dec float64) (trained, known bool) {
	_, trained = m.members.find(ra, dec)
	return trained, trained || m.Info.Training.Unplaced == 0 && finite(ra+dec)
}

// recordMembers stores the places of the run's rows, with the champion's.
func (t *trainer) recordMembers() error {
	inherited, _ := decodeMembers(nil) // no bytes are a valid list
	if t.Champion != nil {
		inherited = t.Champion.members
	}
	list := slices.Clone(inherited.list)
	add := func(rows []int, fitted bool) {
		for _, row := range t.labelled(rows) {
			s := &t.Sources[row]
			if i, ok := inherited.find(s.RA, s.Dec); ok {
				list[i].Fitted = list[i].Fitted || fitted
			} else if finite(s.RA + s.Dec) {
				list = append(list, member{int32(s.RA / milliarcsecond), int32(s.Dec / milliarcsecond), fitted})
			} else {
				t.info.Training.Unplaced++
			}
		}
	}
	add(t.train, true)
	add(t.validation, false)
	if len(list) == 0 {
		return nil
	}
	var err error
	t.bundle.Parts[membersPart], err = binary.Append(nil, binary.LittleEndian, list)
	return err
}
