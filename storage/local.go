package storage

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/winnow/winnow/internal/base/fault"
)

// Local is the machine's own file system.
var Local Store = local{}

type local struct{}

// A file system stamps changes by a clock that ticks, so a second change within
// one tick would leave the version as it was.
const (
	fineTick   = 16 * time.Millisecond
	coarseTick = 2 * time.Second // where stamps have no fraction
)

func (local) Stat(_ context.Context, path string, _ int) (Object, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Object{}, cause(err)
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return Object{}, fault.Unsupported("reading a pipe or a device, which cannot be read out of order,")
	}
	return describe(path, info), nil
}

func describe(path string, info fs.FileInfo) Object {
	if info.IsDir() {
		return Object{Path: path, Dir: true}
	}
	return describeFile(path, info.ModTime(), stampOf(info))
}

// describeTarget follows a link. It returns no object for what is neither a file nor a folder.
func describeTarget(link string) Object {
	info, err := os.Stat(link)
	if err != nil {
		return Object{Path: link} // opening it will say why
	} else if info.IsDir() || info.Mode().IsRegular() {
		return describe(link, info)
	}
	return Object{}
}

func describeFile(path string, modified time.Time, now stamp) Object {
	obj := Object{Path: path, Size: now.size, Modified: modified}
	changed := time.Unix(0, now.changed)
	age := time.Since(changed)
	switch {
	case changed.Nanosecond() == 0 && age.Abs() < coarseTick:
		return obj
	case age >= 0 && age < fineTick:
		time.Sleep(fineTick - age) // what is read after this cannot change unnoticed
	}
	obj.Version = now.version()
	return obj
}

// stamp tells one state of a file from another. Unlike the time of the last
// write, that of the last change cannot be set back.
type stamp struct {
	size              int64
	device, inode     uint64
	modified, changed int64
	attributes        attributes
}

// attributes are what else, besides a write or a move, usually alters the time of the last change.
type attributes struct{ links, mode, user, group uint32 }

func (s stamp) version() string {
	version := make([]byte, 0, 32)
	for _, n := range [...]uint64{s.device, s.inode, uint64(s.modified), uint64(s.changed)} {
		version = binary.LittleEndian.AppendUint64(version, n)
	}
	return string(version)
}

// Stamp gives the time of modification, which unlike the rest of a version survives a move.
func (local) Stamp(obj Object) string { return timeInVersion(obj, 16) }

// ChangeStamp gives the time of the last change, which cannot be set back.
func (local) ChangeStamp(obj Object) string { return timeInVersion(obj, 24) }

func timeInVersion(obj Object, at int) string {
	if len(obj.Version) == 32 {
		return obj.Version[at : at+8]
	}
	return ""
}

func (local) List(ctx context.Context, dir string) ([]Object, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, cause(err)
	}
	defer func() { _ = folder.Close() }()
	objects, err := describeAll(folder, strings.TrimSuffix(filepath.Join(dir, "x"), "x"))
	if err != nil {
		return nil, cause(err)
	}
	return objects, ctx.Err()
}

func (local) Open(_ context.Context, obj Object) (File, error) {
	// O_NONBLOCK does nothing to a file. It keeps a pipe put in the file's place from hanging the scan.
	file, err := os.OpenFile(obj.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, cause(err)
	}
	f := &localFile{file: file, path: obj.Path}
	f.last, err = f.stamp()
	if err == nil && (f.last.size != obj.Size || obj.Version != "" && f.last.version() != obj.Version) {
		err = fault.ErrChanged
	}
	if err != nil {
		_ = file.Close()
		return nil, cause(err)
	}
	return f, nil
}

// cause drops the operation and the path from an error of package os.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
