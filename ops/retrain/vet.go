package retrain

import (
	"context"
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"nightshift/catalog"
	"nightshift/models/bundle"
)

// Ruling is what a check made of a batch of labels.
type Ruling struct {
	Batch  int    `json:"batch"`
	File   string `json:"file"`
	State  string `json:"state"`
	Reason string `json:"reason"`
}

// Vet checks the batches of one scope against its champion, and stores what it
// finds. A batch with too few galaxies that the champion can judge stays pending.
func (t *Trainer) Vet(ctx context.Context, kind bundle.Kind, scope string) error {
	c, err := t.open(ctx, &catalog.Retraining{Kind: string(kind), Scope: scope})
	if err != nil {
		return err
	}
	defer c.close()
	_, err = t.vet(ctx, c, false)
	return err
}

// vet stores a contest's rulings. If they are final, what cannot be checked is accepted.
func (t *Trainer) vet(ctx context.Context, c contest, final bool) ([]Ruling, error) {
	rulings, err := c.vet(ctx)
	for i := 0; i < len(rulings) && err == nil; i++ {
		r := &rulings[i]
		if final && r.State == catalog.Pending {
			r.State = catalog.Accepted
		}
		if !t.DryRun {
			err = t.DB.JudgeLabels(ctx, r.Batch, r.State, r.Reason)
		}
	}
	return rulings, err
}

// batches holds the batches of labels by number.
type batches map[int]catalog.LabelBatch

func (b batches) trusted(batch int) bool { return b[batch].State == catalog.Trusted }

// unusable is true too of a batch that is unknown.
func (b batches) unusable(batch int) bool {
	return !slices.Contains([]string{catalog.Pending, catalog.Accepted, catalog.Trusted}, b[batch].State)
}

// checked reports whether a batch is subject to the program's checks.
func (b batches) checked(batch int) bool { return !b[batch].ByOperator && !b.unusable(batch) }

// rule applies a test to the evidence on each batch, and returns the changes.
// The test gives a state and its reason: pending if the evidence is too little.
// Files that are too small for a fault to show are tested together as well.
func rule[T any](b batches, evidence map[int][]T, test func([]T) (state, reason string)) (rulings []Ruling) {
	const small = 1000
	var pooled []T
	var members []int
	for _, batch := range slices.Sorted(maps.Keys(evidence)) {
		r := Ruling{Batch: batch, File: b[batch].File}
		r.State, r.Reason = test(evidence[batch])
		if r.State != catalog.Held && b[batch].State != catalog.Pending {
			continue
		}
		if r.State != catalog.Held && len(evidence[batch]) < small {
			pooled, members = append(pooled, evidence[batch]...), append(members, len(rulings))
		}
		rulings = append(rulings, r)
	}
	if state, reason := test(pooled); len(members) > 1 && state != catalog.Pending {
		for _, i := range members {
			rulings[i].State, rulings[i].Reason = state, "taken together with other small batches, "+reason
		}
	}
	for _, r := range rulings {
		batch := b[r.Batch]
		batch.State = r.State
		b[r.Batch] = batch
	}
	return rulings
}

// exceeds reports whether count of n is more than a share, beyond a chance of one in a thousand.
func exceeds(count, n int, share float64) bool {
	return count > 0 && distuv.Binomial{N: float64(n), P: share}.Survival(float64(count-1)) < 0.001
}
