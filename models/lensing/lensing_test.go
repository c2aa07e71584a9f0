package lensing

import (
	"sync"

	"github.com/gomlx/compute"

	"nightshift/models/backend"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	cpu          = sync.OnceValue(func() compute.Backend { return must(backend.Open("cpu")) })
	starterModel = sync.OnceValue(func() *Model { return must(Load(must(Starter()), cpu())) })
)
