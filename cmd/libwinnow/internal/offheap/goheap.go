//go:build unix

package offheap

import "runtime"

// PrepareGoHeap asks for huge pages where Go's own heap will grow next. Until the
// collector has been round a few times, each query's objects are in fresh
// memory, and their page faults are a tenth of a small lookup.
func PrepareGoHeap() {
	if hasHugePages {
		preferHugePages(make([]byte, 32<<20)) // untouched, so not resident
		runtime.GC()
	}
}
