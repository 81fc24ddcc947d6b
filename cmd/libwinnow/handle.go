//go:build cgo && unix

package main

import "sync"

// A handle is a number that stands for an object of Go's in C. It is never 0.
// Package cgo's are in a hash trie, which a call after a pause is slow to walk.
type handle uintptr

var handles struct {
	sync.Mutex
	objects []any
	free    []handle
}

func newHandle(object any) handle {
	handles.Lock()
	defer handles.Unlock()
	last := len(handles.free) - 1
	if last < 0 {
		handles.objects = append(handles.objects, object)
		return handle(len(handles.objects))
	}
	h := handles.free[last]
	handles.free, handles.objects[h-1] = handles.free[:last], object
	return h
}

func (h handle) value() any {
	handles.Lock()
	defer handles.Unlock()
	return handles.objects[h-1]
}

// take returns the object, and frees the number for another.
func (h handle) take() any {
	handles.Lock()
	defer handles.Unlock()
	object := handles.objects[h-1]
	if object != nil {
		handles.objects[h-1], handles.free = nil, append(handles.free, h)
	}
	return object
}
