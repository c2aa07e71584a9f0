//go:build !linux

package reuse

func wantHugePages[T any]([]T) {}
