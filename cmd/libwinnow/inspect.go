//go:build cgo && unix

package main

import "context"

func (c *call) inspect(ctx context.Context) error {
	inspection, err := c.dataset().Inspect(ctx)
	if err != nil {
		return err
	}
	return c.replyJSON([]any{inspection.String(), inspection})
}
