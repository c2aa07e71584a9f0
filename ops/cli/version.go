package cli

import (
	"runtime"
	"runtime/debug"

	"nightshift/catalog"
	"nightshift/models/backend"
	"nightshift/models/bundle"
)

type versionCmd struct{}

func (versionCmd) Run(e *env) error {
	version, kernels := "(devel)", "SIMD"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	if !backend.SIMD() {
		kernels = "no SIMD: build with make"
	}
	e.printf("nightshift %s (%s, %s/%s, %s)\ncatalog schema %d, bundle format %d\n",
		version, runtime.Version(), runtime.GOOS, runtime.GOARCH, kernels, catalog.SchemaVersion(), bundle.Format)
	return nil
}
