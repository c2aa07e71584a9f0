package fits

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// Card is one keyword of a header. Value is a string, bool, int64 or float64,
// or nil where the card has none. A card to be written may also hold an int.
type Card struct {
	Key     string
	Value   any
	Comment string
}

// Header is the keywords of one HDU. Keys match in any letter case, and of two
// cards with one key the first counts.
type Header struct {
	cards []Card
	index map[string]int
}

// NewHeader returns a header of the given cards.
func NewHeader(cards ...Card) *Header {
	h := &Header{cards: make([]Card, 0, len(cards)), index: make(map[string]int, len(cards))}
	for _, c := range cards {
		h.add(c)
	}
	return h
}

func (h *Header) add(c Card) {
	c.Key = strings.ToUpper(c.Key)
	if n, ok := c.Value.(int); ok {
		c.Value = int64(n)
	}
	if _, seen := h.index[c.Key]; !seen && c.Value != nil {
		h.index[c.Key] = len(h.cards)
	}
	h.cards = append(h.cards, c)
}

// Cards returns the cards in order. The caller must not change them.
func (h *Header) Cards() []Card { return h.cards }

func (h *Header) value(key string) any {
	if i, ok := h.index[strings.ToUpper(key)]; ok {
		return h.cards[i].Value
	}
	return nil
}

// Has reports whether the key is present and has a value.
func (h *Header) Has(key string) bool { return h.value(key) != nil }

// String returns a text value without its surrounding blanks.
func (h *Header) String(key string) (string, bool) {
	s, ok := h.value(key).(string)
	return strings.TrimSpace(s), ok
}

// Text returns any value as text, or "" if the key is absent.
func (h *Header) Text(key string) string {
	if s, ok := h.String(key); ok {
		return s
	}
	return formatScalar(h.value(key))
}

// Bool returns a logical value.
func (h *Header) Bool(key string) (value, ok bool) {
	value, ok = h.value(key).(bool)
	return value, ok
}

// Float returns a finite number, also where it was written as text.
func (h *Header) Float(key string) (float64, bool) {
	switch v := h.number(key).(type) {
	case int64:
		return float64(v), true
	case float64:
		return v, true
	}
	return 0, false
}

// FloatOr is Float with a value for a key that is absent or no number.
func (h *Header) FloatOr(key string, fallback float64) float64 {
	if v, ok := h.Float(key); ok {
		return v
	}
	return fallback
}

// Int returns a whole number, also where it was written as a real or as text.
func (h *Header) Int(key string) (int64, bool) {
	switch v := h.number(key).(type) {
	case int64:
		return v, true
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<63 {
			return int64(v), true
		}
	}
	return 0, false
}

// IntOr is Int with a value for a key that is absent or no whole number.
func (h *Header) IntOr(key string, fallback int64) int64 {
	if v, ok := h.Int(key); ok {
		return v
	}
	return fallback
}

func (h *Header) number(key string) any {
	if s, ok := h.String(key); ok {
		return parseNumber(s)
	}
	return h.value(key)
}

// addBlock adds the cards of one header block, and reports whether END was among them.
func (h *Header) addBlock(block []byte) (ended bool) {
	for ; len(block) >= cardSize; block = block[cardSize:] {
		if string(bytes.TrimRight(block[:8], " \x00")) == "END" {
			return true
		}
		c := parseCard(string(block[:cardSize]))
		if c.Key != "" || c.Comment != "" {
			h.add(c)
		}
	}
	return false
}

// joinLongStrings folds CONTINUE cards into the string that they continue.
func (h *Header) joinLongStrings() *Header {
	if !h.Has("CONTINUE") {
		return h
	}
	joined := NewHeader()
	for i := 0; i < len(h.cards); i++ {
		c := h.cards[i]
		if part, ok := c.Value.(string); ok {
			var whole strings.Builder
			for strings.HasSuffix(part, "&") && i+1 < len(h.cards) && h.cards[i+1].Key == "CONTINUE" {
				whole.WriteString(part[:len(part)-1])
				i++
				part, _ = h.cards[i].Value.(string)
			}
			c.Value = whole.String() + part
		}
		joined.add(c)
	}
	return joined
}

// parseCard reads one 80-character card. A value that fits no FITS type is
// kept as text, so that a malformed card matters only to whoever needs it.
func parseCard(line string) Card {
	key, rest := strings.TrimSpace(line[:8]), line[8:]
	switch {
	case key == "HIERARCH" && strings.Contains(rest, "="):
		key, rest, _ = strings.Cut(rest, "=")
		key = strings.TrimSpace(key)
	case key == "CONTINUE":
	case rest[0] == '=' && key != "COMMENT" && key != "HISTORY" && key != "":
		rest = rest[1:]
	default:
		return Card{Key: key, Comment: strings.TrimSpace(rest)}
	}
	c := Card{Key: key}
	rest = strings.TrimSpace(rest)
	if strings.HasPrefix(rest, "'") {
		c.Value, rest = unquote(rest)
	}
	token, comment, _ := strings.Cut(rest, "/")
	c.Comment = strings.TrimSpace(comment)
	switch token = strings.TrimSpace(token); {
	case c.Value != nil || token == "":
	case token == "T" || token == "F":
		c.Value = token == "T"
	default:
		if c.Value = parseNumber(token); c.Value == nil {
			c.Value = token
		}
	}
	return c
}

// unquote splits off the quoted string that s starts with, in which a doubled quote stands for one.
func unquote(s string) (text, rest string) {
	end := 1
	for end < len(s) && (s[end] != '\'' || strings.HasPrefix(s[end:], "''")) {
		if s[end] == '\'' {
			end++
		}
		end++
	}
	return strings.TrimRight(strings.ReplaceAll(s[1:end], "''", "'"), " "), s[min(end+1, len(s)):]
}

var fortranExponent = strings.NewReplacer("D", "E", "d", "E")

// parseNumber returns an int64, a finite float64 or nil.
func parseNumber(s string) any {
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(fortranExponent.Replace(s), 64); err == nil && f-f == 0 {
		return f
	}
	return nil
}
