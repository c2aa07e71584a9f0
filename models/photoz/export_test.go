package photoz

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/testenv"
)

// runONNX checks a model and runs it on float32 files named after its inputs.
const runONNX = `
import json, numpy, onnx, onnxruntime
onnx.checker.check_model("model.onnx", full_check=True)
session = onnxruntime.InferenceSession("model.onnx")
feed = {i.name: numpy.fromfile(i.name, "<f4").reshape(-1, *i.shape[1:]) for i in session.get_inputs()}
print(json.dumps([numpy.nan_to_num(x, nan=-1).ravel().tolist() for x in session.run(["z_phot", "z_err", "z_quantiles"], feed)]))
`

func TestONNXRuntimeGivesOurRedshifts(t *testing.T) {
	python, nan := testenv.Python(t), math.NaN()
	s := withBlobs(drawn(40, 30))
	s.Sources[0].Mag[0], s.Sources[1].Mag[2], s.Sources[1].Mag[3] = nan, nan, nan
	s.Sources[2].PetroRadius, s.Sources[3].MagErr[1], s.Sources[4].Seeing = nan, nan, 50
	copy(s.Sources[5].Mag, []float64{nan, nan, nan, nan, nan})
	blobs := s.Stamp
	s.Stamp = func(i int, dst []float32) error {
		if clear(dst); i == 6 {
			return nil
		}
		return blobs(i, dst)
	}
	published := train(t, withBlobs(drawn(130, 31)), Options{Arch: Paper, Fraction: 0.002, Seed: 1})
	for name, m := range map[string]*Model{"starter": starterModel(), "retrained": seer(), "paper": published} {
		dir, method := t.TempDir(), cutout.Default
		if m == published {
			method = cutout.Paper
		}
		inputs := map[string][]float32{}
		add := func(name string, values ...float64) {
			for _, v := range values {
				inputs[name] = append(inputs[name], float32(v))
			}
		}
		for i, g := range s.Sources {
			add("mag", g.Mag...)
			add("errors", g.MagErr...)
			add("size", g.PetroRadius)
			add("extinction", g.EBV)
			add("seeing", g.Seeing)
			image := make([]float32, 5*cutout.Plane)
			if must(0, s.Stamp(i, image)); i != 6 {
				cutout.Normalize(image, image, m.Info.Profile, g.EBV, method)
			}
			inputs["image"] = append(inputs["image"], image...)
		}
		for input, values := range inputs {
			must(0, os.WriteFile(filepath.Join(dir, input), must(binary.Append(nil, binary.LittleEndian, values)), 0o600))
		}
		must(0, os.WriteFile(filepath.Join(dir, "model.onnx"), must(m.ONNX()), 0o600))
		cmd := exec.CommandContext(t.Context(), python, "-c", runONNX)
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		var got [3][]float64
		must(0, json.Unmarshal(must(cmd.Output()), &got))

		positive := 0
		for i, want := range must(m.PredictStored(s.Sources, s.Stamp)) {
			if want.Quantiles == nil {
				if got[0][i] != -1 {
					t.Errorf("%s: row %d has no magnitudes, and z = %v", name, i, got[0][i])
				}
				continue
			}
			if want.ZPhot > 0 {
				positive++
			}
			tolerance := 2e-5 + 0.003*want.ZErr
			if math.Abs(got[0][i]-want.ZPhot) > tolerance || math.Abs(got[1][i]-want.ZErr) > tolerance {
				t.Errorf("%s: row %d: %v ± %v, want %v ± %v", name, i, got[0][i], got[1][i], want.ZPhot, want.ZErr)
			}
			for k := low95; k <= high95; k++ {
				if q := got[2][i*len(QuantileLevels)+k]; math.Abs(q-float64(want.Quantiles[k])) > 5*tolerance {
					t.Errorf("%s: row %d: quantile %d is %v, want %v", name, i, k, q, want.Quantiles[k])
				}
			}
		}
		if positive < 5 {
			t.Errorf("%s: only %d redshifts are above zero, which proves little", name, positive)
		}
	}
}
