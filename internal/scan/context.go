package scan

import (
	"context"
	"sync"
	"sync/atomic"
)

// scanContext is context.WithCancel, made only if someone asks for Done. A scan
// of local files only polls Err, and so never locks or changes its parent.
type scanContext struct {
	context.Context
	cancelled atomic.Bool

	mu         sync.Mutex
	real       context.Context
	cancelReal context.CancelFunc
	isReal     atomic.Bool
}

func (c *scanContext) Done() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.real == nil {
		if c.real, c.cancelReal = context.WithCancel(c.Context); c.cancelled.Load() {
			c.cancelReal()
		}
		c.isReal.Store(true)
	}
	return c.real.Done()
}

func (c *scanContext) Err() error {
	switch {
	case c.isReal.Load():
		return c.real.Err()
	case c.cancelled.Load():
		return context.Canceled
	}
	return c.Context.Err()
}

// Value lets contexts made from this one find the real one, and so do without a goroutine.
func (c *scanContext) Value(key any) any {
	if c.isReal.Load() {
		return c.real.Value(key)
	}
	return c.Context.Value(key)
}

func (c *scanContext) cancel() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancelled.Store(true); c.real != nil {
		c.cancelReal()
	}
}
