package source

import (
	"strconv"
	"strings"
)

var classWords = map[string]Reason{
	"galaxy": Kept, "gal": Kept, "rex": Kept, "exp": Kept, "dev": Kept, "ser": Kept, "comp": Kept,
	"star": Star, "stellar": Star, "psf": Star, "qso": Quasar, "quasar": Quasar,
	"sky": NotAnObject, "cosmicray": NotAnObject, "defect": NotAnObject, "ghost": NotAnObject, "trail": NotAnObject, "dup": NotAnObject,
}

// dr7Classes gives the meaning of specClass up to SDSS DR7.
var dr7Classes = [...]Reason{0: NotAnObject, 1: Star, 2: Kept, 3: Quasar, 4: Quasar, 5: NotAnObject, 6: Star}

// SDSS's object types and flag bits.
const (
	sdssGalaxy    = 3
	sdssStar      = 6
	sdssBright    = 1 << 1
	sdssEdge      = 1 << 2
	sdssChild     = 1 << 4
	sdssSaturated = 1 << 18
)

// classOf reads one cell of a class column. What a number means depends on
// the column. A class that is not known is taken for a galaxy.
func classOf(columnKey, cell string, isSDSS bool) Reason {
	v, err := classCode(cell)
	switch {
	case err != nil:
		return classWords[key(cell)]
	case strings.Contains(columnKey, "extendedness"): // HSC, Rubin
		if v < 0.5 {
			return Star
		}
	case strings.HasPrefix(columnKey, "ext"): // DES: 0 and 1 are stars, 2 and 3 galaxies.
		if v == 0 || v == 1 {
			return Star
		}
	case columnKey == "specclass" && v >= 0 && int(v) < len(dr7Classes):
		return dr7Classes[int(v)]
	case columnKey == "probpsf":
		if v > 0.5 {
			return Star
		}
	case columnKey == "objctype" || columnKey == "type" && isSDSS:
		if v == sdssStar {
			return Star
		} else if v != sdssGalaxy {
			return NotAnObject
		}
	}
	return Kept
}

func classCode(cell string) (float64, error) {
	return strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
}

// isStrangeClass reports whether a cell is neither empty, a number nor a known word.
func isStrangeClass(cell string) bool {
	_, isWord := classWords[key(cell)]
	_, err := classCode(cell)
	return cell != "" && !isWord && err != nil
}

func (f *finder) readClasses() error {
	// A spectrum's class comes first: it is surer than a shape.
	candidates := f.candidates("class", "spectype", "spec_class", "class_noqso", "objc_type", "type", "morphtype", "refExtendedness", "extendedness",
		f.profile.Reference+"_extendedness", f.profile.Reference+"_extendedness_value", "ext_mash", "extended_class_mash_sof", "extended_class_coadd", "probpsf")
	isSDSS := f.profile.Name == "sdss"
	if r := f.choose("class", candidates); r.found() {
		cells, err := r.Strings()
		if err != nil {
			return err
		}
		// A column "type" with neither of SDSS's two main codes is something else.
		hasCodes := false
		for _, cell := range cells {
			hasCodes = hasCodes || cell == "3" || cell == "6"
		}
		known, strange := map[string]Reason{}, []string{}
		for i, cell := range cells {
			reason, ok := known[cell]
			if !ok {
				reason = classOf(key(r.Name), cell, isSDSS && hasCodes)
				if known[cell] = reason; isStrangeClass(cell) {
					strange = append(strange, cell)
				}
			}
			f.Reasons[i] = reason
		}
		if len(strange) > 0 {
			f.notef("column %s has classes that are not known, such as %.40q: their rows are taken for galaxies", r.Name, strange[:min(len(strange), 3)])
		}
	}
	// A fibre on blank sky still gets a class and a redshift.
	for _, r := range f.candidates("objtype", "sourcetype") {
		cells, err := r.Strings()
		if err != nil {
			return err
		}
		for i, cell := range cells {
			if cell == "SKY" || cell == "BAD" || cell == "NON" {
				f.Reasons[i] = NotAnObject
			}
		}
	}
	if isSDSS {
		if err := f.readSDSSFlags(); err != nil {
			return err
		}
	}
	for i, reason := range f.Reasons {
		switch reason {
		case Kept:
		case Star, Quasar:
			f.Sources[i].Flags |= StarLike
		default:
			f.Sources[i].Flags |= Artifact
		}
	}
	return nil
}

// readSDSSFlags finds the rows of a raw photoObj table that repeat another's light.
func (f *finder) readSDSSFlags() error {
	children, err := f.values(f.choose("children", f.candidates("nchild")))
	if err != nil {
		return err
	}
	for i, n := range children {
		if n > 0 {
			f.Reasons[i] = Parent
		}
	}
	candidates := f.candidates("objc_flags")
	if len(f.byKey["objid"]) > 0 { // As CasJobs names it.
		candidates = append(candidates, f.candidates("flags")...)
	}
	r := f.choose("flags", candidates)
	if !r.found() {
		return nil
	}
	cells, err := r.Strings()
	if err != nil {
		return err
	}
	unread := 0
	for i, cell := range cells {
		bits, err := strconv.ParseInt(cell, 0, 64)
		if err != nil && cell != "" {
			unread++
			continue
		}
		if bits&sdssBright != 0 {
			f.Reasons[i] = BrightCopy
		}
		for _, pair := range [...]struct {
			bit  int64
			flag Flags
		}{{sdssEdge, Edge}, {sdssChild, Blended}, {sdssSaturated, Saturated}} {
			if bits&pair.bit != 0 {
				f.Sources[i].Flags |= pair.flag
			}
		}
	}
	if unread > 0 {
		f.notef("%d cells of column %s are no whole numbers, so their flags are not used", unread, r.Name)
	}
	return nil
}
