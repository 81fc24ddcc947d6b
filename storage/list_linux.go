package storage

import (
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/winnow/winnow/internal/base/parallel"
)

// describeAll describes what an open folder holds. A lookup by an index spends most of its time here,
// so it makes nothing for a file but its Object, and a large folder is shared among the cores.
func describeAll(folder *os.File, prefix string) ([]Object, error) {
	names, err := folder.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	slices.Sort(names) // which is quicker than sorting the objects, as most callers will
	const namesAtOnce = 512
	objects, fd := make([]Object, len(names)), int(folder.Fd())
	err = parallel.Each(runtime.GOMAXPROCS(0), (len(names)+namesAtOnce-1)/namesAtOnce, func(part int) (err error) {
		for i := part * namesAtOnce; i < min(len(names), (part+1)*namesAtOnce) && err == nil; i++ {
			objects[i], err = describeAt(fd, names[i], prefix+names[i])
		}
		return err
	})
	return slices.DeleteFunc(objects, func(obj Object) bool { return obj.Path == "" }), err
}

// describeAt returns no object for what has gone meanwhile, or is neither a file nor a folder.
func describeAt(folder int, name, path string) (Object, error) {
	var s unix.Stat_t
	err := unix.Fstatat(folder, name, &s, unix.AT_SYMLINK_NOFOLLOW)
	for err == unix.EINTR {
		err = unix.Fstatat(folder, name, &s, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err == unix.ENOENT {
		return Object{}, nil
	} else if err != nil {
		return Object{}, err
	}
	switch s.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		return describeTarget(path), nil
	case unix.S_IFDIR:
		return Object{Path: path, Dir: true}, nil
	case unix.S_IFREG:
		now := stamp{size: s.Size, device: uint64(s.Dev), inode: s.Ino, modified: s.Mtim.Nano(), changed: s.Ctim.Nano()}
		return describeFile(path, time.Unix(s.Mtim.Unix()), now), nil
	}
	return Object{}, nil
}
