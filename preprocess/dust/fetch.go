package dust

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// SFDSource is the folder that the SFD maps are published in.
const SFDSource = "https://raw.githubusercontent.com/kbarbary/sfddata/master/"

// Download is a file to fetch, and what it must turn out to be.
type Download struct {
	Name   string
	SHA256 string
	// MiB is the size, rounded down. A download that goes far past it is stopped.
	MiB int
}

// SFDFiles lists the two hemispheres.
var SFDFiles = []Download{
	{"SFD_dust_4096_ngp.fits", "50b6aaad0b880762d0fd081177802dcc17c39d7044a410dd5649e2dfd0503e97", 64},
	{"SFD_dust_4096_sgp.fits", "84891a59054adab44a7be54051e4dcf0e66e3f13eee0d845ce3739242f553b83", 64},
}

// stallLimit is how long a server may send nothing.
const stallLimit = time.Minute

// Fetch downloads the file from the folder at the URL source into dir, unless a
// right copy is there already, and reports whether it did. The file takes its
// name only once it is verified. progress is told the MiB so far.
func (d Download) Fetch(ctx context.Context, source, dir string, progress func(mib int)) (fetched bool, err error) {
	path := filepath.Join(dir, d.Name)
	if old, err := os.Open(path); err == nil {
		if errors.Join(d.copyVerified(io.Discard, old), old.Close()) == nil {
			return false, nil
		}
	}
	address, err := url.JoinPath(source, d.Name)
	if err != nil {
		return false, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return false, err
	}
	partial, err := os.CreateTemp(dir, ".partial-*")
	if err != nil {
		return false, err
	}
	defer os.Remove(partial.Name())
	if err := errors.Join(d.get(ctx, partial, address, progress), partial.Chmod(0o644), partial.Sync(), partial.Close()); err != nil {
		return false, fmt.Errorf("downloading %s: %w", d.Name, err)
	}
	return true, os.Rename(partial.Name(), path)
}

func (d Download) get(ctx context.Context, dst io.Writer, address string, progress func(int)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("the server sent nothing for %v", stallLimit)) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	total := 0
	progress(0)
	return d.copyVerified(io.MultiWriter(dst, counter(func(n int) {
		stall.Reset(stallLimit)
		if total += n; total>>20 > (total-n)>>20 {
			progress(min(total>>20, d.MiB))
		}
	})), response.Body)
}

// counter is a writer that reports how much it is given.
type counter func(n int)

func (c counter) Write(p []byte) (int, error) {
	c(len(p))
	return len(p), nil
}

func (d Download) copyVerified(dst io.Writer, src io.Reader) error {
	hash := sha256.New()
	limit := int64(d.MiB+1) << 20
	n, err := io.Copy(io.MultiWriter(dst, hash), io.LimitReader(src, limit))
	switch sum := hex.EncodeToString(hash.Sum(nil)); {
	case err != nil:
		return err
	case n == limit:
		return fmt.Errorf("the file is longer than the published one, of %d MiB", d.MiB)
	case sum != d.SHA256:
		return fmt.Errorf("the SHA-256 of its %d bytes is %s, and the published file's is %s", n, sum, d.SHA256)
	}
	return nil
}
