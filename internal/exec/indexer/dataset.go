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
	"cmp"
	"context"
	"slices"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/option"

	"github.com/winnow/winnow/internal/expr/predicate"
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
	// These may be nil, and each is called by one goroutine at a time. OnDelete
	// hears of each segment or sidecar that goes without a successor, and had no listed file.
	OnProgress func(Progress)
	OnDelete   func(path string)
}

// List returns each file's status. It reads manifests and lists of files, and no other block.
func (d *Dataset) List() ([]Status, error) {
	return d.repeat(func(p *pass) (bool, error) { return true, p.review(false) })
}

// Build gives every file the named columns, besides those that it has. With none named, it takes those that any file has.
func (d *Dataset) Build(columns, textColumns []string) ([]Status, error) {
	return d.repeat(func(p *pass) (bool, error) {
		wishes, err := p.prepareBuild(columns, textColumns)
		if err != nil {
			return false, err
		}
		return p.change(func(f *file) ([]wish, bool) { return slices.Concat(wishes, f.had()), true }, nil)
	})
}

// prepareBuild reviews the files, and returns what every one of them is to have.
func (p *pass) prepareBuild(columns, textColumns []string) ([]wish, error) {
	wishes, err := p.resolve(columns, textColumns, false)
	if err == nil {
		err = p.reviewAll(false)
	}
	if err != nil || len(wishes) > 0 {
		return wishes, err
	}
	if wishes = p.indexedBefore(); len(wishes) == 0 && len(p.listed) > 0 {
		why := p.nothingToUpdate()
		return nil, cmp.Or(p.purge(), why)
	}
	return wishes, nil
}

// nothingToUpdate explains why no column is known to have an index.
func (p *pass) nothingToUpdate() error {
	mend := "name columns with " + option.IndexColumns.String() + " or " + option.TextColumns.String()
	for _, f := range p.listed {
		if f.State == Damaged || f.State == Newer {
			return fault.New(fault.ErrInvalid, "cannot tell which columns were indexed, since %s cannot be read (%s); %s", f.Segment, f.State, mend)
		}
	}
	return fault.New(fault.ErrInvalid, "there is no index to bring up to date; %s", mend)
}

// Drop takes the named columns out of every file's index. With none named, it deletes the index of all that lies under the sources.
func (d *Dataset) Drop(columns, textColumns []string) ([]Status, error) {
	return d.repeat(func(p *pass) (bool, error) {
		unwanted, err := p.resolve(columns, textColumns, true)
		if err == nil {
			err = p.reviewAll(unwanted == nil)
		}
		if err != nil {
			return false, err
		}
		if unwanted == nil {
			return p.dropAll()
		}
		for _, w := range unwanted[:len(columns)] { // a column goes with every index on it
			unwanted = append(unwanted, wish{index.Trigrams, w.name})
		}
		return p.change(func(f *file) ([]wish, bool) { return f.had(), f.State == Valid }, unwanted)
	})
}

// Swept is what a Sweep found.
type Swept struct {
	// Deleted counts the files whose index has gone, and Left those under the sources that still have one.
	Deleted, Left int
	// SourcesExist says that each source is there as it is spelled.
	SourcesExist bool
}

// Sweep serves sources that cannot be opened. It purges the files that are gone or, with all, every file under the sources.
func (d *Dataset) Sweep(all bool) (swept Swept, err error) {
	blind := *d
	blind.OnProgress = nil
	blind.Look = func(_ bool, use func(table.Snapshot) error) error {
		return fault.Guard(func() error { return use(nil) })
	}
	_, err = blind.repeat(func(p *pass) (bool, error) {
		swept.SourcesExist = !slices.ContainsFunc(p.regions, (*region).lacksASource)
		if err := p.reviewAll(true); err != nil {
			return false, err
		}
		others := slices.Clone(p.others) // a change forgets those that it leaves alone
		defer swept.count(others)
		if all {
			return p.dropAll()
		}
		return true, p.purge()
	})
	return swept, err
}

// count adds the files that a pass has purged, and counts anew those that are left.
func (s *Swept) count(files []*file) {
	s.Left = 0
	for _, f := range files {
		if f.passOver {
			s.Deleted++
		} else if f.region.mayHold(f.path) {
			s.Left++
		}
	}
}
