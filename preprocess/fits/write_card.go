package fits

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var shortKey = regexp.MustCompile(`^[A-Z0-9_-]{1,8}$`)

// printable replaces what a header may not hold.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, s)
}

// formatScalar returns the header form of a logical value or a number, else "".
func formatScalar(value any) string {
	switch v := value.(type) {
	case bool:
		if v {
			return "T"
		}
		return "F"
	case int, int64:
		return fmt.Sprint(v)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return ""
		}
		s := strconv.FormatFloat(v, 'G', -1, 64)
		if mantissa, _, _ := strings.Cut(s, "E"); !strings.Contains(mantissa, ".") {
			s = mantissa + ".0" + s[len(mantissa):]
		}
		return s
	}
	return ""
}

// lines returns the card as lines of at most 80 characters. Long text goes on
// in CONTINUE cards, a long key becomes HIERARCH, and a number that is not
// finite leaves the value undefined.
func (c Card) lines() ([]string, error) {
	key, comment := printable(strings.ToUpper(c.Key)), printable(c.Comment)
	if key == "COMMENT" || key == "HISTORY" {
		var lines []string
		for ; comment != ""; comment = comment[min(72, len(comment)):] {
			lines = append(lines, fmt.Sprintf("%-8s%.72s", key, comment))
		}
		return lines, nil
	}
	if key == "" || key == "END" || key == "CONTINUE" || len(key) > 40 || strings.ContainsAny(key, "='") {
		return nil, fmt.Errorf("%q cannot be a header keyword", c.Key)
	}
	line := fmt.Sprintf("%-8s= ", key)
	if !shortKey.MatchString(key) {
		line = "HIERARCH " + key + " = "
	}
	var lines []string
	switch v := c.Value.(type) {
	case string:
		line += "'"
		for _, r := range printable(v) {
			if len(line) > cardSize-4 {
				lines, line = append(lines, line+"&'"), "CONTINUE  '"
			}
			line += strings.ReplaceAll(string(r), "'", "''")
		}
		if lines == nil {
			line = fmt.Sprintf("%-19s", line)
		}
		line += "'"
	case nil, bool, int, int64, float64:
		line += fmt.Sprintf("%20s", formatScalar(v))
	default:
		return nil, fmt.Errorf("keyword %s cannot hold a %T", key, v)
	}
	if comment != "" {
		line += " / " + comment
	}
	return append(lines, line[:min(len(line), cardSize)]), nil
}

// encodeHeader returns whole blocks, END included.
func encodeHeader(cards []Card) ([]byte, error) {
	var b []byte
	continued := false
	for _, c := range cards {
		lines, err := c.lines()
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			continued = continued || strings.HasPrefix(line, "CONTINUE")
			b = fmt.Appendf(b, "%-80s", line)
		}
	}
	if continued {
		b = fmt.Appendf(b, "%-80s", "LONGSTRN= 'OGIP 1.0'")
	}
	b = append(b, "END"...)
	return append(b, strings.Repeat(" ", int(padding(int64(len(b)))))...), nil
}
