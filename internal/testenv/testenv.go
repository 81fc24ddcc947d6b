// Package testenv finds what some tests need from outside the repository.
package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Missing skips a test that lacks something, or under CI=true fails it.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Shared returns a path in the folder "shared" beside the repository.
func Shared(t testing.TB, parts ...string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	path := filepath.Join(here, "..", "..", "..", "..", "shared", filepath.Join(parts...))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "the test needs files that are kept beside the repository: %v", err)
	}
	return path
}
