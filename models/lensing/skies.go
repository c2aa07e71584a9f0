package lensing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"nightshift/baseline/posterior"
	"nightshift/models/progress"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/table"
)

// Kind says how maps of known cosmology were made.
type Kind string

// The kinds of map.
const (
	LognormalMaps Kind = "lognormal"
	GaussianMaps  Kind = "gaussian"
	NBodyMaps     Kind = "n-body"
)

// Sky is a map of known cosmology.
type Sky struct {
	// ID names the random numbers behind the map. Maps that share them, such as
	// cuts of one simulation, share an ID, and are never split between training
	// and calibration. It holds no line break.
	ID   string
	At   posterior.Point
	Load func(context.Context) (*Map, error)
	// Path is its file, if it has one.
	Path string
}

// draw returns a number that depends only on the sky's ID and the purpose.
func (s *Sky) draw(purpose string) uint64 {
	sum := sha256.Sum256([]byte(purpose + "\x00" + s.ID))
	return binary.LittleEndian.Uint64(sum[:])
}

// calibrates reports whether the sky is kept from the network's weights, to
// calibrate its likelihood. Two in five are, and the same ones in every run.
func (s *Sky) calibrates() bool { return s.draw("split")%5 < 2 }

// rng returns the random numbers for the n-th sky of a run.
func (s *Sky) rng(seed uint64, n int) *rand.Rand {
	return rand.New(rand.NewPCG(s.draw("noise")+uint64(n), seed))
}

// Set is maps of known cosmology.
type Set struct {
	Skies []Sky
	Kind  Kind
	// Sources is their n(z).
	Sources *Sources
	// Range is the prior. Left zero, it is the smallest that holds the skies.
	Range posterior.Range
}

// TableName is the table of cosmologies that is looked for in a folder of maps.
const TableName = "cosmologies.csv"

// ReadSet returns the maps that a table lists; path is the table, or a folder
// that holds TableName. Its columns are file, omega_m, sigma_8 and, where
// several files come from one simulation, sky. Without that, a sky's ID is a
// digest of its file. The maps are of the kind that the first one's SIMULATE
// card names, else of NBodyMaps.
func ReadSet(path string, stated Setup) (*Set, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, TableName)
	}
	t, err := table.ReadFile(path)
	if err != nil {
		return nil, err
	}
	files, omegaM, sigma8 := t.Column("file"), t.Column("omega_m"), cmp.Or(t.Column("sigma_8"), t.Column("sigma8"))
	if files == nil || omegaM == nil || sigma8 == nil || t.Rows == 0 {
		return nil, fmt.Errorf("%s must list maps in the columns file, omega_m and sigma_8; it has %d rows of %s", path, t.Rows, strings.Join(t.Names(), ", "))
	}
	names, errNames := files.Strings()
	x, errX := omegaM.Floats()
	y, errY := sigma8.Floats()
	ids, errIDs := make([]string, t.Rows), error(nil)
	if column := t.Column("sky"); column != nil {
		ids, errIDs = column.Strings()
	}
	if err := cmp.Or(errNames, errX, errY, errIDs); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	set := &Set{}
	for i, name := range names {
		if !(x[i] > 0 && x[i] <= 1 && y[i] > 0 && y[i] <= 3) {
			return nil, fmt.Errorf("%s, row %d: omega_m %g and sigma_8 %g are not a cosmology", path, i+1, x[i], y[i])
		}
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		id := strings.Join(strings.Fields(ids[i]), " ")
		if id == "" {
			id, err = digest(name)
		} else {
			_, err = os.Stat(name)
		}
		if err == nil && i == 0 {
			err = set.describe(name, stated)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, row %d: %w", path, i+1, err)
		}
		set.Skies = append(set.Skies, Sky{ID: id, At: posterior.Point{OmegaM: x[i], Sigma8: y[i]}, Path: name, Load: func(context.Context) (*Map, error) {
			return Open(name, "", stated, Setup{})
		}})
	}
	return set, nil
}

// WriteFolder writes the set's maps, and the table that ReadSet reads.
func (s *Set) WriteFolder(ctx context.Context, folder string, report progress.Func) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	list, err := table.Create(filepath.Join(folder, TableName), []table.Field{{Name: "file", Kind: table.Text}, {Name: "omega_m"}, {Name: "sigma_8"}, {Name: "sky", Kind: table.Text}})
	if err != nil {
		return err
	}
	defer list.Discard()
	for i, sky := range s.Skies {
		name := sky.ID + ".fits"
		if err := s.WriteFile(ctx, filepath.Join(folder, name), &sky); err != nil {
			return err
		}
		if err := list.Write(name, sky.At.OmegaM, sky.At.Sigma8, sky.ID); err != nil {
			return err
		}
		report.Report("writing maps", i+1, len(s.Skies), "")
	}
	return list.Close()
}

// WriteFile is WriteSky to a file, which appears only when it is whole.
func (s *Set) WriteFile(ctx context.Context, path string, sky *Sky) error {
	file, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	if err := cmp.Or(ctx.Err(), s.WriteSky(ctx, file, sky), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

// describe takes the set's kind and sources from one of its files.
func (s *Set) describe(path string, stated Setup) error {
	file, err := fits.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hdu, err := findMap(file)
	if err != nil {
		return err
	}
	header, err := headerSetup(file, hdu)
	s.Kind, s.Sources = cmp.Or(Kind(strings.ToLower(hdu.Header.Text("SIMULATE"))), NBodyMaps), stated.or(header).Sources
	return err
}

func digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%x", sum.Sum(nil)[:12]), err
}

// Open is Read for a map's path, and a mask's unless that is empty.
func Open(path, maskPath string, stated, defaults Setup) (*Map, error) {
	file, err := fits.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var mask *fits.File
	if maskPath != "" {
		if mask, err = fits.Open(maskPath); err != nil {
			return nil, err
		}
		defer mask.Close()
	}
	m, err := Read(file, mask, stated, defaults)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}
