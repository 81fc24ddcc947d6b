package scan

import (
	"context"
	"errors"
	"testing"
)

func TestScanContextEndsWithItsParentOrItsScan(t *testing.T) {
	type key struct{}
	for _, waitedOn := range []bool{false, true} {
		for _, byParent := range []bool{false, true} {
			parent, cancelParent := context.WithCancel(context.WithValue(t.Context(), key{}, 7))
			ctx := &scanContext{Context: parent}
			var child context.Context = ctx
			if waitedOn {
				var stop context.CancelFunc
				child, stop = context.WithCancel(ctx)
				defer stop()
			}
			if child.Err() != nil || ctx.Value(key{}) != 7 {
				t.Fatalf("at the start: error %v, value %v", child.Err(), ctx.Value(key{}))
			}
			if byParent {
				cancelParent()
			} else {
				ctx.cancel()
			}
			if !errors.Is(child.Err(), context.Canceled) || !errors.Is(ctx.Err(), context.Canceled) || byParent != (parent.Err() != nil) {
				t.Errorf("waited on %v, by parent %v: errors %v, %v, %v", waitedOn, byParent, child.Err(), ctx.Err(), parent.Err())
			}
			<-child.Done()
			cancelParent()
		}
	}
}
