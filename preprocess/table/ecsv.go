package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// ecsvHeader is astropy's description of a table, in ECSV and in Parquet.
type ecsvHeader struct {
	Delimiter string `yaml:"delimiter"`
	Columns   []struct {
		Name string `yaml:"name"`
		Unit string `yaml:"unit"`
	} `yaml:"datatype"`
}

func parseECSVHeader(text []byte) (ecsvHeader, error) {
	const maxHeaderBytes = 8 << 20
	var h ecsvHeader
	if len(text) > maxHeaderBytes {
		return h, errors.New("it is larger than the limit of 8 MiB")
	}
	err := yaml.Unmarshal(text, &h)
	return h, err
}

func parseECSV(data []byte) (*Table, error) {
	var text []byte
	body := len(lineAt(data, 0))
	for ; body < len(data); body++ {
		line := lineAt(data, body)
		if len(line) > 0 && line[0] != '#' {
			break
		}
		if body += len(line); hasPrefix(line, "# ") {
			text = append(append(text, line[2:]...), '\n')
		}
	}
	header, err := parseECSVHeader(text)
	if err != nil {
		return nil, fmt.Errorf("the ECSV header cannot be read: %w", err)
	}
	delimiter := cmp.Or(header.Delimiter, " ")
	if len(delimiter) != 1 || !bytes.ContainsAny([]byte(delimiter), separators) {
		return nil, fmt.Errorf("the ECSV delimiter is %.10q, and must be a space or a comma", delimiter)
	}
	if body >= len(data) {
		return nil, errors.New("the ECSV file ends in its header")
	}
	l := &layout{splitter: newSplitter(data, delimiter[0])}
	bounds, err := l.record(nil, body)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.where(body), err)
	}
	if len(bounds)-1 != len(header.Columns) {
		return nil, fmt.Errorf("the ECSV header describes %d columns, but %s names %d", len(header.Columns), l.where(body), len(bounds)-1)
	}
	for _, c := range header.Columns {
		l.names, l.units = append(l.names, c.Name), append(l.units, c.Unit)
	}
	l.body = int(bounds[len(bounds)-1])
	return l.table()
}
