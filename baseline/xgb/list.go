package xgb

import (
	"bytes"
	"strconv"
)

// list is a JSON array of numbers. A model has a million, and decoding each by
// reflection would take most of the program's start.
type list[T int8 | int32 | float32] []T

// UnmarshalJSON is given valid JSON.
func (l *list[T]) UnmarshalJSON(data []byte) error {
	data = bytes.Trim(data, "[] \t\r\n")
	if *l = nil; len(data) == 0 || string(data) == "null" {
		return nil
	}
	values := make([]T, 0, 1+bytes.Count(data, []byte(",")))
	_, isFloat := any(T(0)).(float32)
	for len(data) > 0 {
		end := 0
		for end < len(data) && data[end] != ',' {
			end++
		}
		text := bytes.TrimSpace(data[:end])
		data = data[min(end+1, len(data)):]
		if isFloat {
			v, err := strconv.ParseFloat(string(text), 32)
			if values = append(values, T(v)); err != nil {
				return err
			}
		} else {
			v, err := strconv.Atoi(string(text))
			if values = append(values, T(v)); err != nil || int(T(v)) != v {
				return &strconv.NumError{Func: "Atoi", Num: string(text), Err: strconv.ErrSyntax}
			}
		}
	}
	*l = values
	return nil
}
