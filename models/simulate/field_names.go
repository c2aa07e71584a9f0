package simulate

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"nightshift/preprocess/survey"
)

// fileNames returns a tile's name and the names of its frames, such that the
// survey's file pattern knows them. The tile is sim-SEED-INDEX if the pattern
// allows that; otherwise those numbers fill the digits that it asks for.
func fileNames(p *survey.Profile, seed uint64, index int) (tile string, names []string, err error) {
	wanted := fmt.Sprintf("sim-%d-%04d", seed, index+1)
	for b, band := range p.Bands {
		name := "frame-" + band.Name + "-" + wanted + ".fits"
		found, _, ok := p.ParseFileName(name)
		if pattern, err := syntax.Parse(p.FilePattern, syntax.Perl); !ok && err == nil {
			s := speller{
				groups: map[string][]string{
					"tile":  {wanted},
					"band":  append([]string{band.Name, strings.ToUpper(band.Name)}, band.Aliases...),
					"plane": append(slices.Clone(p.Planes[survey.Science]), "image", "sci"),
				},
				digits: fmt.Sprintf("%d%04d", seed, (index+1)%maxTiles),
			}
			name = s.spell(pattern)
			found, _, ok = p.ParseFileName(name)
		}
		if !ok || slices.Contains(names, name) || b > 0 && found != tile {
			return "", nil, fmt.Errorf("the file pattern of the survey %s gives no name to a frame of band %s alone: simulate with a profile that has no file_pattern", p.Name, band.Name)
		}
		tile, names = found, append(names, name)
	}
	return tile, names, nil
}

// speller writes a short text that a regular expression matches.
type speller struct {
	groups map[string][]string // texts to try for named groups
	digits string              // spent from the right
}

func (s *speller) spell(re *syntax.Regexp) string {
	const digitsInRun = 5
	repeat := func(n int) (text string) {
		for range n {
			text = s.spell(re.Sub[0]) + text
		}
		return text
	}
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		if !matches(re, "0") || !matches(re, "9") {
			return string(re.Rune[0])
		}
		s.digits = "0" + s.digits
		last := s.digits[len(s.digits)-1:]
		s.digits = s.digits[:len(s.digits)-1]
		return last
	case syntax.OpCapture:
		if i := slices.IndexFunc(s.groups[re.Name], func(text string) bool { return matches(re, text) }); i >= 0 {
			return s.groups[re.Name][i]
		}
		return repeat(1)
	case syntax.OpAlternate:
		return repeat(1)
	case syntax.OpQuest:
		if matches(re, "s") { // .fits rather than .fit
			return "s"
		}
	case syntax.OpPlus:
		return repeat(digitsInRun)
	case syntax.OpRepeat:
		return repeat(re.Min)
	case syntax.OpConcat:
		text := ""
		for _, sub := range slices.Backward(re.Sub) {
			text = s.spell(sub) + text
		}
		return text
	}
	return ""
}

func matches(re *syntax.Regexp, text string) bool {
	ok, _ := regexp.MatchString("^(?:"+re.String()+")$", text)
	return ok
}
