package main

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table/formats"
)

// inputs are what a command reads, and so must not write.
type inputs struct {
	sources []string
	list    func(context.Context) ([]string, error)
	keys    []winnow.Keys
}

// protect refuses an existing file as the output if it is an input, an index or part of
// a table. The path is empty for standard output.
func (in inputs) protect(ctx context.Context, path string, output fs.FileInfo) error {
	if owner := ownerOf(path); owner != "" {
		return usageError("the output would overwrite a file of %s; choose another file", owner)
	}
	for _, keys := range in.keys {
		if holdsKeys(ctx, keys, output) {
			return usageError("the output would overwrite the keys in %s; choose another file", keys.Path)
		}
	}
	// Listing prunes no folder or manifest, so it can cost far more than the scan.
	if output.Size() == 0 || !slices.ContainsFunc(lists.Map(in.sources, location.Expand), location.IsLocal) {
		return nil
	}
	files, err := in.list(ctx)
	if source := findFile(files, output); source != "" {
		return usageError("the output would overwrite the source %s; choose another file", source)
	}
	return err
}

// findFile returns the first of some paths that leads to a file, or "".
func findFile(paths []string, file fs.FileInfo) string {
	return lists.Find(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && os.SameFile(info, file)
	})
}

// holdsKeys reports whether a batch of keys was read from a file.
func holdsKeys(ctx context.Context, keys winnow.Keys, file fs.FileInfo) bool {
	info, err := os.Stat(location.Expand(keys.Path))
	if keys.Reader != nil {
		info, err = os.Stdin.Stat()
	}
	if err != nil || !info.IsDir() {
		return err == nil && os.SameFile(info, file)
	}
	folder, err := winnow.Open(ctx, keys.Path)
	if err != nil {
		return false
	}
	paths, _ := folder.Files(ctx)
	return findFile(paths, file) != ""
}

// ownerOf names the index, table or log that a file belongs to, or returns "".
// A scan reads such files, though no listing has them.
func ownerOf(path string) string {
	if path == "" {
		return ""
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	if index.IsIndexFile(path) {
		return "an index"
	}
	for below, _ := filepath.Abs(path); filepath.Dir(below) != below; below = filepath.Dir(below) {
		folder := filepath.Dir(below)
		if format := formats.OnDisk(folder); format != nil {
			return "the " + format.Title + " table " + folder
		}
		if filepath.Base(folder) == "_spark_metadata" {
			return "the log " + folder
		}
	}
	return ""
}
