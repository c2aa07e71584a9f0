package frame

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"golang.org/x/sync/errgroup"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/survey"
)

// MaxPixels is the most pixels, over all bands, in one Set or in all that Load returns.
const MaxPixels = 1 << 30

// Input is one FITS file of a tile: a band, a cube of bands, many detectors, or
// the weights or flags of another input.
type Input struct {
	// Name is the file's path or URI; empty means Path. Errors cite it, and its
	// last element may give the band.
	Name string
	// Band is the file's band, or picks one from a file of several. If it is
	// empty the header or the name must tell.
	Band string
	// Data is the file. If it is nil, File or else Path is read, which costs less
	// time and memory than reading it into Data.
	Data []byte
	File *os.File
	Path string
}

// Load returns the calibrated images of one tile, a Set for each detector.
// The Sets do not refer to the inputs' Data.
func Load(p *survey.Profile, inputs []Input) ([]Set, error) {
	t, err := plan(p, inputs)
	if err != nil {
		return nil, err
	}
	defer t.close()
	if err := checkSize(slices.Concat(t.groups...)); err != nil {
		return nil, err
	}
	sets := make([]Set, len(t.groups))
	for i := range sets {
		if sets[i], err = t.decode(i); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// Sets is Load one detector at a time, so that a whole focal plane need not fit
// in memory. It ends after an error.
func Sets(p *survey.Profile, inputs []Input) iter.Seq2[Set, error] {
	return func(yield func(Set, error) bool) {
		t, err := plan(p, inputs)
		if err != nil {
			yield(Set{}, err)
			return
		}
		defer t.close()
		for i := range t.groups {
			if set, err := t.decode(i); !yield(set, err) || err != nil {
				return
			}
		}
	}
}

// tile is the parsed files of one tile, with their images sorted but not yet decoded.
type tile struct {
	profile *survey.Profile
	files   []*fits.File
	groups  []group
	notes   []string
}

func plan(p *survey.Profile, inputs []Input) (_ *tile, err error) {
	if len(inputs) == 0 {
		return nil, errors.New("a tile needs at least one image file")
	}
	t := &tile{profile: p, files: make([]*fits.File, len(inputs))}
	defer func() {
		if err != nil {
			t.close()
		}
	}()
	found := make([]contents, len(inputs))
	err = inParallel(len(inputs), func(i int) (err error) {
		if t.files[i], err = inputs[i].open(); err != nil {
			return err
		}
		if found[i], err = scan(p, &inputs[i], t.files[i]); err != nil {
			return fmt.Errorf("%s: %w", inputs[i].label(), err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var images, companions []*layer
	for _, c := range found {
		images, companions, t.notes = append(images, c.images...), append(companions, c.companions...), append(t.notes, c.notes...)
	}
	if err := attach(images, companions); err != nil {
		return nil, err
	}
	t.groups, err = groupImages(p, images)
	return t, err
}

func (in *Input) label() string { return cmp.Or(in.Name, in.Path, in.Band, "image") }

func (in *Input) open() (*fits.File, error) {
	var f *fits.File
	var err error
	switch {
	case in.File != nil:
		f, err = fits.Read(in.File)
	case in.Data == nil && in.Path != "":
		return fits.Open(in.Path)
	default:
		f, err = fits.Parse(in.Data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.label(), err)
	}
	return f, nil
}

func (t *tile) close() {
	for _, f := range t.files {
		if f != nil {
			_ = f.Close() // it was only read
		}
	}
}

func checkSize(images group) error {
	pixels := 0
	for _, l := range images {
		if l != nil {
			pixels += l.width() * l.height()
		}
	}
	if pixels > MaxPixels {
		return fmt.Errorf("the tile's %d pixels pass the limit of %d at once", pixels, MaxPixels)
	}
	return nil
}

func (t *tile) decode(i int) (Set, error) {
	g := t.groups[i]
	if err := checkSize(g); err != nil {
		return Set{}, err
	}
	set := Set{Frames: make([]*Frame, len(g)), Notes: t.notes}
	if len(t.groups) > 1 {
		set.Detector = detectorName(t.profile, t.groups, i)
	}
	err := inParallel(len(g), func(band int) (err error) {
		if g[band] != nil {
			set.Frames[band], err = g[band].decode(t.profile)
		}
		return err
	})
	if err != nil {
		return Set{}, err
	}
	return set, nil
}

// inParallel runs n jobs and returns the error of the first that fails, by
// position, so that one fault always gives one message.
func inParallel(n int, job func(i int) error) error {
	errs := make([]error, n)
	var jobs errgroup.Group
	jobs.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		jobs.Go(func() error {
			// The caller could not recover on this goroutine, and one file must not end a daemon.
			defer func() {
				if fault := recover(); fault != nil {
					errs[i] = fmt.Errorf("internal error while reading a file: %v\n%s", fault, debug.Stack())
				}
			}()
			errs[i] = job(i)
			return nil
		})
	}
	return cmp.Or(jobs.Wait(), cmp.Or(errs...))
}
