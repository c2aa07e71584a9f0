// Package xgb scores XGBoost regression models in pure Go, and trains and tunes
// them through the real library, which only training needs.
package xgb

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxFeatures bounds the inputs of a model, far above any real use.
const maxFeatures = 1 << 16

// Model is a sum of regression trees. It is safe for concurrent use.
type Model struct {
	features int
	base     float32
	trees    []tree
	// sweep is a faster form of the trees, or nil.
	sweep *sweep
	json  []byte
}

// tree holds its nodes level by level, each right child after its left.
type tree []node

type node struct {
	// value is a split's threshold, below which a row goes left, or a leaf's output.
	value float32
	// left is the left child's index, or zero in a leaf.
	left, feature int32
	missingLeft   bool
}

// Features returns the number of inputs in a row.
func (m *Model) Features() int { return m.features }

// JSON returns the model as XGBoost saved it, for Parse or the library to read.
func (m *Model) JSON() []byte { return m.json }

type savedModel struct {
	Learner struct {
		Param struct {
			BaseScore string `json:"base_score"`
			Features  string `json:"num_feature"`
			Targets   string `json:"num_target"`
		} `json:"learner_model_param"`
		Objective struct {
			Name string `json:"name"`
		} `json:"objective"`
		Booster struct {
			Name  string `json:"name"`
			Model struct {
				Trees []savedTree `json:"trees"`
			} `json:"model"`
			WeightDrop []float32 `json:"weight_drop"`
		} `json:"gradient_booster"`
	} `json:"learner"`
}

type savedTree struct {
	Left        list[int32]   `json:"left_children"`
	Right       list[int32]   `json:"right_children"`
	Feature     list[int32]   `json:"split_indices"`
	Value       list[float32] `json:"split_conditions"`
	MissingLeft list[int8]    `json:"default_left"`
	Type        list[int8]    `json:"split_type"`
}

// plainObjectives are those whose prediction is the sum of the trees itself.
var plainObjectives = []string{"reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror", "reg:squaredlogerror"}

// Parse reads a model that XGBoost 1.7 or later saved as JSON. The model keeps data.
func Parse(data []byte) (*Model, error) {
	m, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("XGBoost model: %w", err)
	}
	return m, nil
}

func parse(data []byte) (*Model, error) {
	var saved savedModel
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, fmt.Errorf("not in the JSON format (save it under a name that ends in .json): %w", err)
	}
	learner := &saved.Learner
	switch {
	case learner.Booster.Name != "gbtree" || len(learner.Booster.WeightDrop) > 0:
		return nil, fmt.Errorf("its booster is %q, and only gbtree without dropout can be scored", learner.Booster.Name)
	case !slices.Contains(plainObjectives, learner.Objective.Name):
		return nil, fmt.Errorf("its objective is %q, and only %s can be scored", learner.Objective.Name, strings.Join(plainObjectives, ", "))
	case learner.Param.Targets != "" && learner.Param.Targets != "1":
		return nil, fmt.Errorf("it has %s outputs, and only one can be scored", learner.Param.Targets)
	}
	// From XGBoost 3.1 the base score is a list.
	base, err := strconv.ParseFloat(strings.Trim(learner.Param.BaseScore, "[]"), 32)
	if err != nil || math.IsNaN(base) || math.IsInf(base, 0) {
		return nil, fmt.Errorf("its base_score %q is not one finite number", learner.Param.BaseScore)
	}
	features, err := strconv.Atoi(learner.Param.Features)
	if err != nil || features < 1 || features > maxFeatures {
		return nil, fmt.Errorf("its num_feature %q is not from 1 to %d", learner.Param.Features, maxFeatures)
	}
	m := &Model{features: features, base: float32(base), json: data}
	for i, saved := range learner.Booster.Model.Trees {
		t, err := saved.tree(features)
		if err != nil {
			return nil, fmt.Errorf("tree %d: %w", i, err)
		}
		m.trees = append(m.trees, t)
	}
	m.sweep = newSweep(m.trees, features)
	return m, nil
}

func (s *savedTree) tree(features int) (tree, error) {
	n := len(s.Left)
	if n == 0 || len(s.Right) != n || len(s.Feature) != n || len(s.Value) != n || len(s.MissingLeft) != n {
		return nil, errors.New("its lists are empty or differ in length")
	}
	if slices.Contains(s.Type, 1) {
		return nil, errors.New("it has categorical splits, which cannot be scored")
	}
	t := make(tree, 0, n)
	queue, visited := make([]int32, 1, n), make([]bool, n)
	for at := 0; at < len(queue); at++ {
		i := queue[at]
		if i < 0 || int(i) >= n || visited[i] {
			return nil, fmt.Errorf("node %d does not exist, or is reached twice", i)
		}
		visited[i] = true
		if s.Left[i] == -1 {
			t = append(t, node{value: s.Value[i]})
			continue
		}
		if s.Feature[i] < 0 || int(s.Feature[i]) >= features {
			return nil, fmt.Errorf("node %d splits on feature %d of %d", i, s.Feature[i], features)
		}
		t = append(t, node{value: s.Value[i], left: int32(len(queue)), feature: s.Feature[i], missingLeft: s.MissingLeft[i] != 0})
		queue = append(queue, s.Left[i], s.Right[i])
	}
	return t, nil
}
