package table

// csvDialect is a form of RFC 4180 text, in which NULL is an empty cell.
type csvDialect struct {
	booleans [2]string
	// guards says whether to keep a spreadsheet from running text as a formula.
	// Spreadsheets do not open ECSV, and astropy would keep the guard as text.
	guards bool
}

var (
	plainCSV    = csvDialect{[2]string{"false", "true"}, true}
	enhancedCSV = csvDialect{[2]string{"False", "True"}, false}
)

func (d csvDialect) encoder(comments string, fields []Field) encoder {
	header := []byte(comments)
	for _, f := range fields {
		header = append(d.appendText(header, f.Name), ',')
	}
	header[len(header)-1] = '\n'
	return encoder{header: string(header), appendRow: d.appendRow}
}

func (d csvDialect) appendRow(dst []byte, fields []Field, row []cell) []byte {
	for i := range row {
		switch c, kind := &row[i], fields[i].Kind; {
		case c.null && len(row) == 1:
			dst = append(dst, `""`...) // Readers skip an empty line.
		case c.null:
		case kind == Text:
			dst = d.appendText(dst, c.text)
		case kind == Bool:
			dst = append(dst, d.booleans[c.integer]...)
		case !kind.isArray():
			dst = appendScalar(dst, kind, c)
		case kind.isTextual():
			var list [128]byte
			dst = appendQuoted(dst, appendAsText(list[:0], kind, c))
		default:
			dst = append(appendAsText(append(dst, '"'), kind, c), '"')
		}
		dst = append(dst, ',')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// appendText quotes text that holds any usual separator, and puts an
// apostrophe before text that a spreadsheet would run as a formula.
func (d csvDialect) appendText(dst []byte, text string) []byte {
	lead := 0
	for lead < len(text) && (text[lead] == ' ' || text[lead] == '\n') {
		lead++
	}
	if d.guards && lead < len(text) && startsFormula(text[lead]) && !isNegativeInteger(text) {
		text = "'" + text
	}
	for i := range len(text) {
		if needsQuotes[text[i]] {
			return appendQuoted(dst, text)
		}
	}
	return append(dst, text...)
}

var needsQuotes = [256]bool{'\t': true, ';': true, '|': true, ',': true, ' ': true, '"': true, '#': true, '\r': true, '\n': true}

func appendQuoted[T string | []byte](dst []byte, text T) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		if dst = append(dst, text[i]); text[i] == '"' {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

func isNegativeInteger(text string) bool {
	return len(text) > 1 && text[0] == '-' && isDigits(text[1:])
}
