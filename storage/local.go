package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/winnow/winnow/internal/fault"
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
	obj := Object{Path: path, Size: info.Size()}
	_, changed := identity(info)
	age := time.Since(changed)
	switch {
	case changed.Nanosecond() == 0 && age.Abs() < coarseTick:
		return obj
	case age >= 0 && age < fineTick:
		time.Sleep(fineTick - age) // what is read after this cannot change unnoticed
	}
	obj.Version = version(info)
	return obj
}

func version(info fs.FileInfo) string {
	id, changed := identity(info)
	var buf [80]byte
	text := buf[:0]
	for _, n := range [...]uint64{id[0], id[1], uint64(info.ModTime().UnixNano()), uint64(changed.UnixNano())} {
		text = append(strconv.AppendUint(text, n, 16), '.')
	}
	return string(text)
}

func (local) List(ctx context.Context, dir string) ([]Object, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, cause(err)
	}
	defer func() { _ = folder.Close() }()
	infos, err := folder.Readdir(0)
	if err != nil {
		return nil, cause(err)
	}
	objects := make([]Object, 0, len(infos))
	for _, info := range infos {
		path := filepath.Join(dir, info.Name())
		if info.Mode()&fs.ModeSymlink != 0 {
			if info, err = os.Stat(path); err != nil {
				objects = append(objects, Object{Path: path}) // opening it will say why
				continue
			}
		}
		if info.IsDir() || info.Mode().IsRegular() {
			objects = append(objects, describe(path, info))
		}
	}
	return objects, ctx.Err()
}

func (local) Open(_ context.Context, obj Object) (File, error) {
	file, err := os.Open(obj.Path)
	if err != nil {
		return nil, cause(err)
	}
	info, err := file.Stat()
	if err == nil && (info.Size() != obj.Size || obj.Version != "" && version(info) != obj.Version) {
		err = fault.ErrChanged
	}
	if err != nil {
		_ = file.Close()
		return nil, cause(err)
	}
	return &localFile{file, info}, nil
}

// localFile uses positional reads: a file truncated under a mapping would end the process.
type localFile struct {
	file   *os.File
	opened fs.FileInfo
}

func (f *localFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	_, err := f.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return fault.ErrChanged
	}
	return cause(err)
}

// Close fails if the file was written to. One replaced by a rename stays whole while it is open.
func (f *localFile) Close() error {
	info, err := f.file.Stat()
	if err == nil && (info.Size() != f.opened.Size() || !info.ModTime().Equal(f.opened.ModTime())) {
		err = fault.ErrChanged
	}
	return cause(errors.Join(err, f.file.Close()))
}

// cause drops the operation and the path from an error of package os.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
