package table

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// shortDecimal parses [-]digits[.digits] of at most 15 digits. Both the digits
// and the power of ten are then exact doubles, so one division rounds
// correctly (Clinger 1990).
func shortDecimal(cell []byte) (float64, bool) {
	negative := len(cell) > 0 && cell[0] == '-'
	if negative {
		cell = cell[1:]
	}
	var mantissa int64
	digits, point := len(cell), -1
	for i, c := range cell {
		switch {
		case c-'0' <= 9:
			mantissa = mantissa*10 + int64(c-'0')
		case c == '.' && point < 0:
			point = i
			digits--
		default:
			return 0, false
		}
	}
	if digits == 0 || digits >= len(powersOfTen) {
		return 0, false
	}
	v := float64(mantissa)
	if point >= 0 {
		v /= powersOfTen[digits-point]
	}
	if negative {
		v = -v
	}
	return v, true
}

var nullWords = map[string]bool{
	"": true, "null": true, "nan": true, "-nan": true, "na": true, "n/a": true, "#n/a": true, "<na>": true,
	"none": true, "-": true, "--": true, "–": true, "—": true, `\n`: true, "indef": true,
}

func isNull(cell []byte) bool {
	const longest = len("indef")
	return len(cell) == 0 || len(cell) <= longest && cell[len(cell)-1]-'0' > 9 && nullWords[strings.ToLower(string(cell))]
}

var (
	// A typographic minus, and Fortran's exponent letter.
	respell = strings.NewReplacer("−", "-", "D", "e", "d", "e")
	// One group of three digits after a mark may be thousands or decimals.
	eitherMark    = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	commaGrouped  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`)
	pointGrouped  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$`)
	errNoNumber   = errors.New("is not a number; correct it, or leave the cell empty")
	errEitherMark = errors.New("may have a decimal mark or a thousands separator; write all numbers with a decimal point and no grouping")
)

// parseNumber reads a trimmed cell. decimalComma says that the file is known
// to write 0,5 for a half.
func parseNumber(cell []byte, decimalComma bool) (float64, error) {
	if !decimalComma && bytes.IndexByte(cell, '_') < 0 {
		if v, err := strconv.ParseFloat(string(cell), 64); err == nil {
			return v, nil
		}
	}
	if isNull(cell) {
		return math.NaN(), nil
	}
	text := respell.Replace(string(cell))
	hasComma, hasPoint := strings.Contains(text, ","), strings.Contains(text, ".")
	switch {
	case decimalComma && !hasPoint:
	case hasComma != decimalComma && eitherMark.MatchString(text):
		return 0, errEitherMark
	case commaGrouped.MatchString(text):
		text = strings.ReplaceAll(text, ",", "")
	case pointGrouped.MatchString(text) && !eitherMark.MatchString(text):
		text = strings.ReplaceAll(text, ".", "")
	}
	v, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || strings.Contains(text, "_") {
		return 0, errNoNumber
	}
	return v, nil
}

// isNumber reports whether the cell is a number under either decimal mark.
func isNumber(cell []byte) bool {
	_, err := parseNumber(cell, false)
	return !isNull(cell) && !errors.Is(err, errNoNumber)
}

// provesDecimalComma reports whether a comma in the cell can only be a decimal mark.
func provesDecimalComma(cell []byte) bool {
	return bytes.Count(cell, []byte(",")) == 1 && !commaGrouped.Match(cell) && isNumber(cell)
}
