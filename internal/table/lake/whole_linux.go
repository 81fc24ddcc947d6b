package lake

import (
	"encoding/binary"
	"syscall"

	"github.com/winnow/winnow/storage"
)

var localStamps = storage.Local.(interface{ ChangeStamp(storage.Object) string })

// readLocal fills data from the start of a local file, and reports whether all of it is of the given version.
// A table may have thousands of tiny files, and this takes four system calls where the store takes six.
// A write stamps a file before it alters it, so one look after the read is enough.
func readLocal(data []byte, obj storage.Object) bool {
	fd, err := syscall.Open(obj.Path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(fd) }()
	n, err := syscall.Pread(fd, data, 0)
	var now syscall.Stat_t
	return err == nil && n == len(data) && syscall.Fstat(fd, &now) == nil &&
		now.Size == obj.Size && string(binary.LittleEndian.AppendUint64(nil, uint64(now.Ctim.Nano()))) == localStamps.ChangeStamp(obj)
}
