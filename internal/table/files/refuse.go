package files

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// logs are the folders that mark a table format. Where the name is a common one, so must a file within.
var logs = []struct {
	format, folder string
	marks          func(name string) bool
}{
	{"Delta Lake", "_delta_log", nil},
	{"Apache Hudi", ".hoodie", nil},
	{"Apache Iceberg", "metadata", func(name string) bool {
		return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json")
	}},
	{"Apache Paimon", "schema", func(name string) bool {
		id, ok := strings.CutPrefix(name, "schema-")
		return ok && id != "" && strings.Trim(id, "0123456789") == ""
	}},
}

// refuseTables fails for a folder whose files are governed by a log. They
// include rows that have since been deleted or replaced.
func (s *snapshot) refuseTables(p *place, objects []storage.Object) error {
	for _, log := range logs {
		at := slices.IndexFunc(objects, func(obj storage.Object) bool { return obj.Dir && baseName(obj.Path) == log.folder })
		if at < 0 {
			continue
		}
		if log.marks != nil {
			entries, err := s.list(p.store, objects[at].Path)
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(entries, func(obj storage.Object) bool { return log.marks(baseName(obj.Path)) }) {
				continue
			}
		}
		why := "is not supported; reading its files directly would return deleted rows"
		if log.folder == "schema" {
			if len(s.table.sources) == 1 && p.pattern == nil && p.Dir && p.Path == s.roots[0].Path {
				return &table.PaimonFolder{Store: p.store, Path: p.Path}
			}
			why = "must be the only source, named by its own folder"
		}
		return fault.InFile(fault.New(fault.ErrUnsupported, "this is a table of %s, which %s", log.format, why), storage.Redact(p.Path))
	}
	return nil
}

// refuseTableAbove fails for a source that is a partition or a bucket of such a table, or Iceberg's folder of data.
func (s *snapshot) refuseTableAbove(root *place) error {
	above := place{store: root.store, Object: storage.Object{Path: root.Path}}
	for name := baseName(above.Path); root.Dir && (name == "data" || strings.HasPrefix(name, "bucket-") || strings.Contains(name, "=")); name = baseName(above.Path) {
		var ok bool
		if above.Path, ok = parent(above.Path); !ok {
			break
		}
		if err := s.refuseTables(&above, s.possibleLogs(&above)); errors.Is(err, fault.ErrUnsupported) {
			return err
		}
	}
	return nil
}

// possibleLogs looks into a folder above a source, which the user may have no leave to do.
func (s *snapshot) possibleLogs(p *place) (objects []storage.Object) {
	if isURL(p.Path) {
		objects, _ = s.list(p.store, p.Path)
		return objects
	}
	for _, log := range logs { // cheaper than listing, on a disk
		if obj, err := s.stat(p.store, filepath.Join(p.Path, log.folder), false); err == nil {
			objects = append(objects, obj)
		}
	}
	return objects
}

// parent returns the folder that holds another. A URL's host has none.
func parent(dir string) (string, bool) {
	if !isURL(dir) {
		return filepath.Dir(filepath.Clean(dir)), true
	}
	dir = strings.TrimRight(dir, "/")
	above := dir[:max(strings.LastIndexByte(dir, '/'), 0)]
	return above, isURL(above)
}
