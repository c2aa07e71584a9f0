package table

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// RoundedError says that a column's identifiers went through floating point,
// as they do in a spreadsheet, and no longer identify anything.
type RoundedError struct {
	Column, Example string
}

func (e *RoundedError) Error() string {
	return fmt.Sprintf("the ids in column %s were rounded (%s), as a spreadsheet or a float column does, so they are no ids; export them again as text or 64-bit integers",
		e.Column, e.Example)
}

const (
	// spreadsheetDigits is how many digits of a number a spreadsheet keeps.
	spreadsheetDigits = 15
	// A spreadsheet shows whole numbers from this one up with a short mantissa.
	firstAbbreviated = 1e11
	// zerosOfProof is how many zeros past the kept digits, with no other digit
	// there, show rounding. True ids do that once in 10,000 times at most.
	zerosOfProof = 4
)

var (
	exponentForm = regexp.MustCompile(`^-?\d(?:[.,](\d+)[eE]\+?|[eE]\+)(\d+)$`)
	pointZero    = regexp.MustCompile(`^(-?\d+)[.,]0+$`)
)

// IDs returns the column as exact identifiers, empty where there is none. A
// whole number written as 42.0 is "42". If any has lost digits the error is a
// *RoundedError.
func (c *Column) IDs() ([]string, error) {
	ids, err := c.Strings()
	if err != nil {
		return nil, err
	}
	zeros, padded, exact := 0, "", false
	neverFloats := slices.ContainsFunc(ids, outdoesFloat)
	for i := range ids {
		id := strings.TrimSpace(ids[i])
		ids[i] = id
		if neverFloats && pointZero.MatchString(id) {
			ids[i] = pointZero.ReplaceAllString(id, "$1")
		} else if !isDigits(id) && strings.ContainsAny(id, ".,+") {
			var ok bool
			if ids[i], ok = wholeNumber(id); !ok {
				return nil, &RoundedError{c.Name, id}
			}
		}
		if id = ids[i]; !exact && len(id) > spreadsheetDigits {
			exact = strings.Trim(id[spreadsheetDigits:], "0") != "" || !isDigits(id)
			zeros, padded = zeros+len(id)-spreadsheetDigits, id
		}
	}
	if !exact && zeros >= zerosOfProof {
		return nil, &RoundedError{c.Name, padded}
	}
	return ids, nil
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return true
}

// outdoesFloat reports whether an id ends in .0, but has digits that no float
// would print.
func outdoesFloat(id string) bool {
	if !strings.HasSuffix(id, "0") || isDigits(id) || !pointZero.MatchString(id) {
		return false
	}
	digits := pointZero.ReplaceAllString(id, "$1")
	v, _ := strconv.ParseFloat(digits, 64)
	const floatDigits = 17
	return len(strings.TrimRight(digits, "0")) > floatDigits && digits != strconv.FormatFloat(v, 'f', 0, 64)
}

// wholeNumber rewrites an id that is spelled as a float. It reports false if
// digits are lost, and returns any other text as it is.
func wholeNumber(id string) (string, bool) {
	limit := float64(1 << 53)
	if m := exponentForm.FindStringSubmatch(id); m != nil {
		if exponent, _ := strconv.Atoi(m[2]); len(m[1]) < exponent {
			limit = firstAbbreviated
		}
	} else if !pointZero.MatchString(id) {
		return id, id[0] != '~' || !exponentForm.MatchString(id[1:])
	}
	v, err := strconv.ParseFloat(strings.Replace(id, ",", ".", 1), 64)
	return strconv.FormatFloat(v, 'f', -1, 64), err == nil && math.Abs(v) < limit
}
