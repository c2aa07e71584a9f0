//go:build !goexperiment.simd

package xgb

// Without vector instructions a walk is faster, so no model has a sweep.

func hasVectors() bool { return false }

func findLeaves([]block, []sweptTree, []block) {}
