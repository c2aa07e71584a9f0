package lensing

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// checkpoint is a place for one result in a folder of them. Its name is a
// digest of all that decides the result, so runs can share a folder, and share
// what they have in common. With no folder it keeps nothing.
type checkpoint struct{ folder, digest string }

// then returns the place for a result that follows from this one and the given values.
func (c checkpoint) then(values ...any) checkpoint {
	c.digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln([]byte(c.digest), values...)))[:32]
	return c
}

// load reads the result into value, and reports whether there was one.
func (c checkpoint) load(value any) (bool, error) {
	if c.folder == "" {
		return false, nil
	}
	path := filepath.Join(c.folder, c.digest)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, os.MkdirAll(c.folder, 0o755)
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(value)
	}
	if err != nil {
		return false, fmt.Errorf("the checkpoint %s cannot be read; delete it to do its work again: %w", path, err)
	}
	return true, nil
}

func (c checkpoint) save(value any) error {
	if c.folder == "" {
		return nil
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	path := filepath.Join(c.folder, c.digest)
	if err := os.WriteFile(path+".partial", data.Bytes(), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".partial", path)
}
