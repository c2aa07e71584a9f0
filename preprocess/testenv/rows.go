package testenv

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"testing"
)

// Row is one row of a CSV file, by the names in its header.
type Row map[string]string

// Float returns a cell's number, or NaN.
func (r Row) Float(column string) float64 {
	v, err := strconv.ParseFloat(r[column], 64)
	if err != nil {
		return math.NaN()
	}
	return v
}

// Rows reads a CSV file of the real data folder, which must have some.
func Rows(t testing.TB, elem ...string) []Row {
	t.Helper()
	file, err := os.Open(Data(t, elem...))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil || len(records) < 2 {
		t.Fatalf("%s: %d lines, %v", file.Name(), len(records), err)
	}
	rows := make([]Row, len(records)-1)
	for i := range rows {
		rows[i] = Row{}
		for j, name := range records[0] {
			rows[i][name] = records[i+1][j]
		}
	}
	return rows
}
