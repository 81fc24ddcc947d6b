package main

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// inputs are what a command reads, and so must not write.
type inputs struct {
	sources []string
	list    func(context.Context) ([]string, error)
}

// protect refuses an existing file as the output if it is an input, or part of a
// Paimon table. The path is empty for standard output.
func (in inputs) protect(ctx context.Context, path string, output fs.FileInfo) error {
	if table := tableAbove(path); table != "" {
		return usageError("the output would overwrite a file of the Paimon table %s; choose another file", table)
	}
	// Listing prunes no folder or manifest, so it can cost far more than the scan.
	if output.Size() == 0 || !slices.ContainsFunc(in.sources, mayBeLocal) {
		return nil
	}
	files, err := in.list(ctx)
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && os.SameFile(info, output) {
			return usageError("the output would overwrite the source %s; choose another file", file)
		}
	}
	return err
}

// tableAbove returns the folder of the Paimon table that holds a file, or "".
func tableAbove(path string) string {
	if path == "" {
		return ""
	}
	for below, _ := filepath.Abs(followLinks(path)); filepath.Dir(below) != below; below = filepath.Dir(below) {
		if _, err := os.Stat(filepath.Join(filepath.Dir(below), "schema", "schema-0")); err == nil {
			return filepath.Dir(below)
		}
	}
	return ""
}

func mayBeLocal(source string) bool {
	scheme, _, isURL := strings.Cut(source, "://")
	return !isURL || !slices.Contains([]string{"s3", "s3a", "http", "https"}, scheme)
}
