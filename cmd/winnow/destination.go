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
func writeTo(ctx context.Context, path string, in inputs, write func(*os.File) error) error {
	if path == "-" {
		path = ""
	}
	stdout, _ := os.Stdout.Stat()
	existing := stdout
	if path != "" {
		var err error
		if existing, err = os.Stat(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return cannotWrite(path, err)
		}
	}
	if existing != nil && existing.Mode().IsRegular() {
		if err := in.protect(ctx, path, existing); err != nil {
			return err
		}
	}
	switch {
	case path == "" || os.SameFile(existing, stdout): // as /dev/stdout is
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
