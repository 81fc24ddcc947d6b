// Package indexer keeps a dataset's index: it builds, lists and drops it.
//
// A build goes in passes, each from the files and segments as they then are:
//
//	survey ─► review ──────► arrange ─────────► write ──────► tidy
//	what is   which records  which segments     each all      delete what
//	there     still hold     stay, and which    at once       is replaced
//
// Segments never change, have names of their own, and go only after their successors have come.
// So builds need no lock, and a kill leaves at worst a file that two segments cover.
package indexer

import (
	"context"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// The states of a file's index, and what may be done about it.
const (
	Valid, Missing, Stale, Damaged, Newer = "valid", "missing", "stale", "damaged", "newer"
	Built, Kept, Dropped                  = "built", "kept", "dropped"
)

// Status describes one file's index. Its sizes are the file's share of the segment's.
type Status struct {
	File, Segment string
	State, Reason string
	Action        string
	Size, Rows    int64
	Columns       []Column
}

// Column describes one of a segment's sections.
type Column struct {
	Name           string
	Kind           index.Kind
	Distinct, Size int64
}

// Dataset is some sources, and the home of their index.
type Dataset struct {
	Env     *table.Env
	Home    *index.Home
	Sources []string
	// Filter has no conditions. Expressions are read within its limits.
	Filter  *predicate.Filter
	Connect func(ctx context.Context, source string) (storage.Store, error)
	// Look calls use with the table as it is now. With again, nothing is remembered from earlier looks.
	Look func(again bool, use func(table.Snapshot) error) error
	// These may be nil. Each is called by one goroutine at a time. OnDelete hears of what goes with no file of the sources in it.
	OnProgress func(Progress)
	OnDelete   func(path string)
}

// pass is one look at the files and the segments.
type pass struct {
	*Dataset
	snapshot table.Snapshot // nil if the sources cannot be opened
	plan     *table.Plan
	regions  []*region
	// listed are the sources' files, by path. others are those that only segments and sidecars name.
	listed, others []*file
	byPath         map[fileKey]*file
	stored         []*stored
	// places are those that the pass may change.
	places []index.Place
	// sighted are the names of all that the survey saw in any place.
	sighted []string
}

// fileKey keeps apart a table's own record of a file and one made by reading the file raw.
type fileKey struct {
	path    string
	managed bool
}

// file is a data file.
type file struct {
	table.File
	Status
	// path is as index.RealFolder spells its folder.
	path   string
	region *region
	unit   int // in the plan
	// listed says that it is one of the sources' files, and reached that it is or once was among them.
	listed, reached bool
	// passOver says that it is not Parquet, or is unreadable and to be skipped, or is gone.
	passOver bool

	records []*record
	// source is the record that still describes it, if one does.
	source *record
	// member is what a new segment would say of it.
	member *index.Member
	shape  uint64
	// schema is set if it has been opened. It and layout are as in a scan.
	schema *schema.Schema
	layout *table.Layout
	// recipe is nil if it is to have no index.
	recipe     *recipe
	protection *protection
}

// record is what a segment or a sidecar says of a file. member is nil if that cannot be read.
type record struct {
	in     *stored
	member *index.Member
}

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
	// wishes are what a sidecar has.
	wishes []wish
	// stays is set by arrange.
	stays bool
}

func (s *stored) name() string { return storage.Redact(s.object.Path) }

// newPass surveys the sources, and with deep the folders below them. Close the result, whatever the error.
func (d *Dataset) newPass(snapshot table.Snapshot, deep bool) (*pass, error) {
	p := &pass{Dataset: d, snapshot: snapshot, byPath: map[fileKey]*file{}}
	err := p.findRegions()
	if err == nil && snapshot != nil {
		err = p.list()
	}
	if err == nil {
		err = p.survey(deep)
	}
	return p, err
}

func (p *pass) close() {
	for _, s := range p.stored {
		if s.Segment != nil {
			s.Close()
		}
	}
}

func (p *pass) managed() bool { return p.Home.Table != "" }

// list takes in the snapshot's files.
func (p *pass) list() (err error) {
	if p.plan, err = p.snapshot.Plan(table.Request{}); err != nil {
		return err
	}
	for i, unit := range p.plan.Units {
		for _, each := range unit.Files() {
			r, err := p.regionOf(each)
			if err != nil {
				return err
			}
			f := &file{File: *each, path: r.realPath(each.Object.Path), region: r, layout: each.Layout(), unit: i, listed: true, reached: true}
			if key := (fileKey{f.path, p.managed()}); p.byPath[key] == nil {
				f.Status = Status{File: storage.Redact(each.Object.Path), State: Missing}
				p.byPath[key], p.listed = f, append(p.listed, f)
			}
		}
	}
	slices.SortFunc(p.listed, func(a, b *file) int { return strings.Compare(a.Status.File, b.Status.File) })
	return nil
}

func (p *pass) statuses() (all []Status) {
	for _, f := range p.listed {
		if !f.passOver {
			all = append(all, f.Status)
		}
	}
	return all
}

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
