package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// folders reads local files. A source may also be a single file.
type folders struct{ roots []string }

func localPath(uri string) (string, error) {
	if schemeName(uri) == "" {
		return uri, nil
	}
	u, err := url.Parse(uri)
	if err != nil || u.Host != "" && u.Host != "localhost" {
		return "", errors.New("a file URI has three slashes and a percent-encoded path, as file:///data/frame.fits")
	}
	return u.Path, nil
}

func (f *folders) allow(prefix string) error {
	root, err := localPath(prefix)
	if err == nil {
		root, err = filepath.Abs(root)
	}
	f.roots = append(f.roots, root)
	return err
}

func (f *folders) open(_ context.Context, uri string) (io.ReadCloser, int64, error) {
	name, err := localPath(uri)
	if err != nil {
		return nil, 0, err
	}
	if !filepath.IsAbs(name) {
		return nil, 0, errors.New("a path must be absolute")
	}
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil {
		return nil, 0, f.explain(filepath.Clean(name), err)
	}
	for _, root := range f.roots {
		if root, err := filepath.EvalSymlinks(root); err == nil && under(resolved, root) {
			return openIn(root, resolved)
		}
	}
	return nil, 0, ErrOutside
}

// explain says why a path does not resolve, but tells nothing of what lies
// outside the sources.
func (f *folders) explain(name string, cause error) error {
	for _, root := range f.roots {
		resolved, err := filepath.EvalSymlinks(root)
		switch {
		case err != nil && under(name, root):
			return fmt.Errorf("%w: %w", errUnavailable, err)
		case err == nil && (under(name, root) || under(name, resolved)):
			return withoutPath(cause)
		}
	}
	return ErrOutside
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err
}

// Down reports whether err says that a source is unavailable, or is what a
// network file system that is gives to any reader of its files.
func Down(err error) bool {
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case syscall.EIO, syscall.ESTALE, syscall.ENOTCONN, syscall.EHOSTDOWN, syscall.EMFILE, syscall.ENFILE:
		return true
	}
	return errors.Is(err, errUnavailable)
}

// openIn opens a resolved path through its root, so that a link which appears
// meanwhile cannot lead out.
func openIn(root, name string) (io.ReadCloser, int64, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, 0, withoutPath(err)
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a regular file")
	}
	if root == name {
		root = filepath.Dir(name)
	}
	file, err := os.OpenInRoot(root, strings.TrimPrefix(name[len(root):], "/"))
	if err != nil {
		return nil, 0, withoutPath(err)
	}
	return file, info.Size(), nil
}

func (f *folders) list(_ context.Context, uri string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		root, err := localPath(uri)
		var info fs.FileInfo
		if err == nil {
			info, err = os.Stat(root)
		}
		switch {
		case err != nil:
			yield("", err)
		case !info.IsDir():
			yield(URI(root))
		default:
			// The slash makes WalkDir enter a root that is a link.
			_ = filepath.WalkDir(root+"/", func(name string, entry fs.DirEntry, err error) error { // errors are yielded
				if err == nil && entry.IsDir() {
					return nil
				}
				if err == nil {
					name, err = URI(name)
				}
				if !yield(name, err) {
					return fs.SkipAll
				}
				return nil
			})
		}
	}
}
