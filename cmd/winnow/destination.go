package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/winnow/winnow"
)

// temporary names the unfinished output, for a process that must die in haste.
var temporary atomic.Pointer[string]

func removeTemporary() {
	if path := temporary.Swap(nil); path != nil {
		_ = os.Remove(*path)
	}
}

// writeTo has write fill the file at path, or standard output if there is none.
// A regular file changes only if write succeeds, and a source never does.
func writeTo(ctx context.Context, path string, dataset *winnow.Dataset, write func(*os.File) error) error {
	toStdout := path == "" || path == "-"
	stdout, _ := os.Stdout.Stat()
	existing := stdout
	if !toStdout {
		var err error
		if existing, err = os.Stat(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return cannotWrite(path, err)
		}
	}
	if existing != nil && existing.Mode().IsRegular() {
		if err := refuseSource(ctx, path, existing, dataset); err != nil {
			return err
		}
	}
	switch {
	case toStdout || os.SameFile(existing, stdout): // as /dev/stdout is
		return write(os.Stdout)
	case existing == nil || existing.Mode().IsRegular():
		return replace(ctx, path, existing, write)
	}
	// Renaming over a device or a FIFO would destroy it.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return cannotWrite(path, err)
	}
	return cmp.Or(write(file), file.Close())
}

func refuseSource(ctx context.Context, path string, output fs.FileInfo, dataset *winnow.Dataset) error {
	// A table is more than its live data files.
	for below, _ := filepath.Abs(followLinks(path)); filepath.Dir(below) != below; below = filepath.Dir(below) {
		if _, err := os.Stat(filepath.Join(filepath.Dir(below), "schema", "schema-0")); err == nil {
			return usageError("the output would overwrite a file of the Paimon table %s; choose another file", filepath.Dir(below))
		}
	}
	sources, err := dataset.Files(ctx)
	for _, source := range sources {
		if info, err := os.Stat(source); err == nil && os.SameFile(info, output) {
			return usageError("the output would overwrite the source %s; choose another file", source)
		}
	}
	return err
}

// replace writes a hidden file beside path, which folder scans pass over, and
// renames it into place.
func replace(ctx context.Context, path string, existing fs.FileInfo, write func(*os.File) error) error {
	target, mode := followLinks(path), fs.FileMode(0o666)
	if existing != nil {
		mode = existing.Mode().Perm()
		// A rename needs no permission on the file, but a read-only one is meant to stay.
		probe, err := os.OpenFile(target, os.O_WRONLY, 0)
		if err != nil {
			return cannotWrite(path, err)
		}
		_ = probe.Close()
	}
	folder, _ := filepath.Split(target)
	name := folder + ".winnow-" + rand.Text()[:12] + ".tmp"
	temporary.Store(&name)
	defer removeTemporary()
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return cannotWrite(path, err)
	}
	if existing != nil {
		_ = file.Chmod(mode) // undoes the umask, where the file system has modes
	}
	if err := cmp.Or(write(file), file.Close(), ctx.Err()); err != nil {
		if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == name {
			return cannotWrite(path, failed)
		}
		return err
	}
	if err := os.Rename(name, target); err != nil {
		return cannotWrite(path, err)
	}
	return nil
}

// followLinks finds the file that writing to path would reach, which need not
// exist yet. It does not clean paths, since ".." after a link is not lexical.
func followLinks(path string) string {
	const mostLinks = 40
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = folder + target
		}
		path = target
	}
	return path
}

// cannotWrite names the user's path in place of the one in err.
func cannotWrite(path string, err error) error {
	return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
}
