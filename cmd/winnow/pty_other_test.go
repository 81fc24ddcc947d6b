//go:build !linux

package main

import (
	"os/exec"
	"testing"
)

func onTerminal(t *testing.T, _ *exec.Cmd) (string, error) {
	t.Skip("the test needs a pseudo-terminal of Linux")
	return "", nil
}
