package pause

import (
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The monitor takes back the last call's processor within some 25 ms, and a switch must follow that.
const (
	interval = 20 * time.Millisecond
	switches = 3
)

var (
	// The kernel's timer, since one of Go's would wake the monitor too.
	timer = -1
	left  atomic.Int32
)

// Start is called once, before Begin.
func Start() {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return
	}
	if conn, err := os.NewFile(uintptr(fd), "timer").SyscallConn(); err == nil {
		timer = fd
		go func() { _ = conn.Read(onTimer) }()
	}
}

// onTimer never reports that it is done, so its goroutine goes back to waiting.
func onTimer(fd uintptr) bool {
	var expiries uint64
	// An ordinary system call would wake the monitor.
	_, _, errno := unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&expiries)), unsafe.Sizeof(expiries))
	if errno == 0 && left.Add(-1) > 0 {
		arm()
	}
	return false
}

// Begin says that a call is about to return to C.
func Begin() {
	if timer >= 0 && left.Swap(switches) == 0 {
		arm()
	}
}

func arm() {
	_ = unix.TimerfdSettime(timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(interval))}, nil)
}
