package backend

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"
)

// entry describes one variable. Encoded variables are a line of JSON that
// lists the entries, then the little-endian values of each in turn.
type entry struct {
	Path      string `json:"path"`
	DType     string `json:"dtype"`
	Dims      []int  `json:"dims"`
	Trainable bool   `json:"trainable"`
}

// dtypeNames lists what weights, optimizer counters and random states are made of.
var dtypeNames = map[string]dtypes.DType{
	dtypes.Float32.String(): dtypes.Float32,
	dtypes.Int32.String():   dtypes.Int32,
	dtypes.Int64.String():   dtypes.Int64,
	dtypes.Uint64.String():  dtypes.Uint64,
}

// EncodeWeights returns the trainable variables of a store: what a bundle keeps.
// Equal weights give equal bytes.
func EncodeWeights(store *model.Store) ([]byte, error) {
	return encode(store, func(v *model.Variable) bool { return v.Trainable })
}

// EncodeState returns every variable of a store, the optimizer's too: what a
// checkpoint keeps.
func EncodeState(store *model.Store) ([]byte, error) {
	return encode(store, (*model.Variable).HasValue)
}

func encode(store *model.Store, keep func(*model.Variable) bool) ([]byte, error) {
	variables := slices.SortedFunc(store.IterVariables(), func(a, b *model.Variable) int {
		return strings.Compare(a.Path(), b.Path())
	})
	var entries []entry
	var values []byte
	for _, v := range variables {
		if !keep(v) {
			continue
		}
		t, err := v.Value()
		if err == nil {
			err = t.ConstBytes(func(data []byte) { values = append(values, data...) })
		}
		if err != nil {
			return nil, fmt.Errorf("variable %s: %w", v.Path(), err)
		}
		entries = append(entries, entry{v.Path(), v.DType().String(), v.Shape().Dimensions, v.Trainable})
	}
	head, err := json.Marshal(entries)
	return slices.Concat(head, []byte("\n"), values), err
}

// Decode returns a new store that holds the variables that EncodeWeights or
// EncodeState wrote. A graph built on it finds them under their old paths.
func Decode(data []byte) (*model.Store, error) {
	head, values, _ := bytes.Cut(data, []byte("\n"))
	var entries []entry
	if err := json.Unmarshal(head, &entries); err != nil {
		return nil, fmt.Errorf("damaged weights: %w", err)
	}
	store := model.NewStore()
	for _, e := range entries {
		dtype, ok := dtypeNames[e.DType]
		if !ok {
			return nil, fmt.Errorf("damaged weights: %s has type %q", e.Path, e.DType)
		}
		size := dtype.Size()
		for _, n := range e.Dims {
			if n < 1 || n > len(values)/size {
				return nil, fmt.Errorf("damaged weights: %s has shape %v", e.Path, e.Dims)
			}
			size *= n
		}
		if size > len(values) {
			return nil, fmt.Errorf("damaged weights: %s is cut short", e.Path)
		}
		t := tensors.FromShape(shapes.Make(dtype, e.Dims...))
		if err := t.MutableBytes(func(dst []byte) { copy(dst, values[:size]) }); err != nil {
			return nil, err
		}
		values = values[size:]
		v, err := store.CreateVariable(e.Path, t)
		if err != nil {
			return nil, fmt.Errorf("damaged weights: %w", err)
		}
		v.SetTrainable(e.Trainable)
	}
	if len(values) > 0 {
		return nil, errors.New("damaged weights: bytes are left over")
	}
	return store, nil
}
