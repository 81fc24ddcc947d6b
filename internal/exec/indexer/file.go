package indexer

import (
	"slices"

	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// fileKey keeps apart a table's own record of a file and one made by reading the file raw.
type fileKey struct {
	path    string
	managed bool
}

// file is what a pass knows of a data file.
type file struct {
	table.File
	Status
	// path has the folder as index.RealFolder spells it.
	path   string
	region *region
	// unit is the position in the pass's plan of the unit that has the file.
	unit int
	// listed says that it is one of the sources' files, and reached that it is or once was among them.
	listed, reached bool
	// passOver says that it is not Parquet, or is unreadable and to be skipped, or is gone.
	passOver bool

	records []*record
	// source is the record that still describes the file, if one does.
	source *record
	// member and shape are what a new segment would say of the file.
	member *index.Member
	shape  uint64
	// schema is set if the file has been opened. It and layout are as in a scan.
	schema *schema.Schema
	layout *table.Layout
	// recipe is nil if the file is to have no index.
	recipe     *recipe
	protection *protection
}

// record is what a segment or a sidecar says of a file. member is nil for a sidecar.
type record struct {
	in     *stored
	member *index.Member
}

// sound reports whether the record is in a segment with no known fault.
func (r *record) sound() bool { return r.member != nil && r.in.fault == nil }

// stored is a segment, or a version 1 sidecar.
type stored struct {
	*index.Segment // nil if there is a fault in its manifest
	place          index.Place
	object         storage.Object
	fault          error
	sidecar        bool
	// linked says that its place is that of a folder which a link under the sources leads to.
	linked bool
	files  []*file
	// wishes are a sidecar's columns.
	wishes []wish
	// stays says that no new segment takes its place. arrange sets it.
	stays bool
}

// hasFile reports whether any of the files in a segment or a sidecar passes a test.
func (s *stored) hasFile(passes func(*file) bool) bool { return slices.ContainsFunc(s.files, passes) }

func (s *stored) name() string { return storage.Redact(s.object.Path) }

// describe gives a file's status its share of a segment. The shares of all its files add up to the whole.
func (f *file) describe(s *index.Segment, m *index.Member) {
	share := func(size int64) int64 {
		upTo := func(rows, files int64) int64 {
			return int64(float64(size) * (float64(rows+files) / float64(s.Rows+int64(s.Files))))
		}
		return upTo(m.FirstRow()+m.Rows, int64(m.Number)+1) - upTo(m.FirstRow(), int64(m.Number))
	}
	f.Segment, f.Size, f.Columns = s.Name(), share(s.Object().Size), nil
	for _, in := range s.Sections {
		f.Columns = append(f.Columns, Column{in.Name, in.Kind, in.Distinct(), share(in.Length)})
	}
}
