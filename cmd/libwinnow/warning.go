//go:build cgo && unix

package main

// #include "winnow.h"
import "C"

import (
	"strings"
	"sync"
)

// warnings gathers a query's, from any goroutine, until the next reply.
type warnings struct {
	mu       sync.Mutex
	messages []string
}

func (w *warnings) add(message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.messages = append(w.messages, strings.ReplaceAll(message, "\n", " "))
}

func (c *call) replyWarnings() {
	w := c.warnings
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.messages) > 0 {
		c.reply.warnings, w.messages = C.CString(strings.Join(w.messages, "\n")), nil
	}
}
