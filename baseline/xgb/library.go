package xgb

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// LibraryVariable names the environment variable that gives libxgboost's path.
const LibraryVariable = "NIGHTSHIFT_XGBOOST_LIB"

// ErrNoLibrary means that libxgboost, which training needs, could not be opened.
var ErrNoLibrary = errors.New("training XGBoost needs libxgboost 1.7 or later: install it " +
	"(apt install libxgboost0, brew install xgboost, or conda install -c conda-forge libxgboost), or set " + LibraryVariable + " to its path")

// handle is a DMatrix or a Booster in the library.
type handle uintptr

// library is the part of XGBoost's C API that is used. Its errors and random
// state belong to a thread, so callers lock their goroutine to one.
type library struct {
	path                string
	major, minor, patch int32

	version       func(major, minor, patch *int32)
	lastError     func() string
	createMatrix  func(values *float32, rows, columns uint64, missing float32, out *handle, threads int32) int32
	setFloatInfo  func(matrix handle, field string, values *float32, n uint64) int32
	freeMatrix    func(matrix handle) int32
	createBooster func(matrices *handle, n uint64, out *handle) int32
	setParam      func(booster handle, name, value string) int32
	update        func(booster handle, iteration int32, matrix handle) int32
	predictMatrix func(booster, matrix handle, config string, shape **uint64, dimensions *uint64, out **float32) int32
	saveToBuffer  func(booster handle, config string, n *uint64, out **byte) int32
	freeBooster   func(booster handle) int32
}

var (
	librariesMu sync.Mutex
	libraries   = map[string]*library{}
)

// Library opens libxgboost and returns its version and where it was found. Call
// it before long work that ends in Train. The error wraps ErrNoLibrary.
func Library() (string, error) {
	lib, err := openLibrary()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("XGBoost %d.%d.%d (%s)", lib.major, lib.minor, lib.patch, lib.path), nil
}

func openLibrary() (*library, error) {
	var paths []string // those likely to be newer first
	if prefix := os.Getenv("CONDA_PREFIX"); prefix != "" {
		paths = []string{filepath.Join(prefix, "lib", "libxgboost.so"), filepath.Join(prefix, "lib", "libxgboost.dylib")}
	}
	paths = append(paths, "libxgboost.so.3", "libxgboost.so", "libxgboost.so.0", "libxgboost.dylib", "/opt/homebrew/lib/libxgboost.dylib")
	if path := os.Getenv(LibraryVariable); path != "" {
		paths = []string{path}
	}
	librariesMu.Lock()
	defer librariesMu.Unlock()
	var first error
	for _, path := range paths {
		if lib := libraries[path]; lib != nil {
			return lib, nil
		}
		lib, err := load(path)
		if err == nil {
			libraries[path] = lib
			return lib, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, fmt.Errorf("%w: %w", ErrNoLibrary, first)
}

func load(path string) (*library, error) {
	shared, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	lib := &library{path: path}
	for name, function := range map[string]any{
		"XGBoostVersion": &lib.version, "XGBGetLastError": &lib.lastError,
		"XGDMatrixCreateFromMat_omp": &lib.createMatrix, "XGDMatrixSetFloatInfo": &lib.setFloatInfo, "XGDMatrixFree": &lib.freeMatrix,
		"XGBoosterCreate": &lib.createBooster, "XGBoosterSetParam": &lib.setParam, "XGBoosterUpdateOneIter": &lib.update,
		"XGBoosterPredictFromDMatrix": &lib.predictMatrix, "XGBoosterSaveModelToBuffer": &lib.saveToBuffer, "XGBoosterFree": &lib.freeBooster,
	} {
		symbol, err := purego.Dlsym(shared, name)
		if err != nil {
			return nil, err
		}
		purego.RegisterFunc(function, symbol)
	}
	lib.version(&lib.major, &lib.minor, &lib.patch)
	return lib, nil
}

func (l *library) check(status int32) error {
	if status == 0 {
		return nil
	}
	message, _, _ := strings.Cut(l.lastError(), "Stack trace")
	return fmt.Errorf("libxgboost: %s", strings.TrimSpace(message))
}

// matrix copies data, which has rows, into the library. The caller frees it.
func (l *library) matrix(d Data) (handle, error) {
	var m handle
	if err := l.check(l.createMatrix(&d.X[0], uint64(len(d.Y)), uint64(d.Features), float32(math.NaN()), &m, 1)); err != nil {
		return 0, err
	}
	if err := l.setLabels(m, d.Y); err != nil {
		l.freeMatrix(m)
		return 0, err
	}
	return m, nil
}

func (l *library) setLabels(matrix handle, labels []float32) error {
	return l.check(l.setFloatInfo(matrix, "label", &labels[0], uint64(len(labels))))
}

func (l *library) predict(booster, matrix handle) ([]float32, error) {
	const config = `{"type": 0, "training": false, "iteration_begin": 0, "iteration_end": 0, "strict_shape": false}`
	var (
		shape      *uint64
		dimensions uint64
		out        *float32
	)
	if err := l.check(l.predictMatrix(booster, matrix, config, &shape, &dimensions, &out)); err != nil {
		return nil, err
	}
	return slices.Clone(unsafe.Slice(out, *shape)), nil
}

func (l *library) save(booster handle) ([]byte, error) {
	var (
		n   uint64
		out *byte
	)
	if err := l.check(l.saveToBuffer(booster, `{"format": "json"}`, &n, &out)); err != nil {
		return nil, err
	}
	return bytes.Clone(unsafe.Slice(out, n)), nil
}
