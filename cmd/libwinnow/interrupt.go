//go:build cgo && unix

package main

// #include "winnow.h"
import "C"

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// A call runs on its caller's thread. On SIGINT, interrupt.c writes to a pipe,
// and one goroutine cancels the calls that began before the signal.
var (
	watchedMu sync.Mutex
	watched   []watchedCall

	wakeUp *os.File // referenced so that the collector does not close it
)

type watchedCall struct {
	reply      *C.struct_winnow_reply // tells calls apart
	interrupts int64
	cancel     context.CancelFunc
}

func listenForInterrupts() {
	r, w, err := os.Pipe()
	if err != nil {
		return // with no descriptors to spare, Ctrl-C waits for the call
	}
	wakeUp = w
	fd := int(w.Fd())
	if syscall.SetNonblock(fd, true) == nil {
		C.winnow_interrupt_fd = C.int(fd)
		go cancelOnInterrupts(r)
	}
}

func cancelOnInterrupts(pipe *os.File) {
	var signals [64]byte
	for {
		if _, err := pipe.Read(signals[:]); err != nil {
			return
		}
		watchedMu.Lock()
		for _, w := range watched {
			w.cancelIfInterrupted()
		}
		watchedMu.Unlock()
	}
}

func (w watchedCall) cancelIfInterrupted() {
	if int64(atomic.LoadUint32((*uint32)(unsafe.Pointer(&C.winnow_interrupts)))) != w.interrupts {
		w.cancel()
	}
}

// watch has Ctrl-C call cancel, until unwatch.
func (c *call) watch(cancel context.CancelFunc) {
	if c.interrupts < 0 {
		return
	}
	w := watchedCall{c.reply, c.interrupts, cancel}
	watchedMu.Lock()
	defer watchedMu.Unlock()
	watched = append(watched, w)
	w.cancelIfInterrupted()
}

// The main thread's calls share a context until Ctrl-C ends it.
var (
	mainContext context.Context
	cancelMain  context.CancelFunc
)

// watchedContext returns one that Ctrl-C cancels, until unwatch.
func (c *call) watchedContext() context.Context {
	if c.interrupts < 0 {
		return context.Background()
	}
	if mainContext == nil || mainContext.Err() != nil {
		mainContext, cancelMain = context.WithCancel(context.Background())
	}
	c.watch(cancelMain)
	return mainContext
}

func (c *call) unwatch() {
	if c.interrupts < 0 {
		return
	}
	watchedMu.Lock()
	defer watchedMu.Unlock()
	watched = slices.DeleteFunc(watched, func(w watchedCall) bool { return w.reply == c.reply })
}
