package backend

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/ml/model"
)

func TestCPUComputes(t *testing.T) {
	be, err := Open("cpu")
	if err != nil {
		t.Fatal(err)
	}
	defer be.Finalize()
	if err := prove(be); err != nil {
		t.Fatal(err)
	}
}

func TestUnusableDevicesNameTheCause(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "-1")
	for device, want := range map[string]string{"cuda": "--device cpu", "tpu": "use cpu or cuda"} {
		if _, err := Open(device); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%q) = %v, want an error with %q", device, err, want)
		}
	}
}

func TestVariablesSurviveEncoding(t *testing.T) {
	store := model.NewStore()
	store.VariableWithValue("/dense/w", [][]float32{{1, 2, 3}, {4, 5, 6}})
	store.VariableWithValue("/step", int64(7)).SetTrainable(false)
	state, err := EncodeState(store)
	if err != nil {
		t.Fatal(err)
	}
	back, err := Decode(state)
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := EncodeState(back); !bytes.Equal(again, state) {
		t.Error("the state changed on its way through bytes")
	}
	weights, _ := EncodeWeights(back)
	if only, err := Decode(weights); err != nil || only.NumVariables() != 1 || only.GetVariable("/dense/w") == nil {
		t.Errorf("weights should hold the trainable variable alone: %v", err)
	}
	for n := range state {
		if _, err := Decode(state[:n]); err == nil {
			t.Fatalf("the first %d of %d bytes were accepted", n, len(state))
		}
	}
}

func TestExplainNamesAFullGPU(t *testing.T) {
	full := errors.New("cuda cuMemAllocAsync failed: CUDA_ERROR_OUT_OF_MEMORY (2): out of memory")
	if err := Explain(full); !errors.Is(err, ErrOutOfMemory) || !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	if errors.Is(Explain(errors.New("CUDA_ERROR_NO_DEVICE")), ErrOutOfMemory) || Explain(nil) != nil {
		t.Error("another outcome was called a lack of memory")
	}
}
