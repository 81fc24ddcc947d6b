package files

import (
	"cmp"
	"io/fs"
	"sync/atomic"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

type snapshot struct {
	table    *Table
	env      *table.Env
	filter   *predicate.Filter
	listings *listings

	assumed atomic.Bool // some root was taken for a folder without asking

	roots []place
	// Partitions are named below base, and in aboveBase, which leads there from the base path.
	base, aboveBase string

	// The schema is stored, which is merged from the samples, with the partitions of the paths.
	first    sample
	samples  []sample
	shapes   []sample // those that add to the schema
	admitted map[string]bool
	union    bool // all files are admitted
	stored   *schema.Schema
	paths    census
	schema   *schema.Schema
	keys     []partitionKey

	// These are what plan finds.
	planned  bool
	folders  []folder
	strays   int                   // files in folders that hold no data
	refuters []*predicate.Conjunct // one for each folder that is ruled out

	// only is set when the source is one named file. It is held open, so that
	// replacing it does not disturb the scan.
	only *table.File
}

func (s *snapshot) Schema() *schema.Schema { return s.schema }

func (s *snapshot) Sample() (string, *schema.Schema) {
	if s.shapes == nil {
		return s.first.name(), s.first.schema
	}
	return s.shapes[0].name(), s.shapes[0].schema
}

func (s *snapshot) Close() error {
	if s.only == nil {
		return nil
	}
	file := s.only.Held.File
	s.only = nil
	return file.Release()
}

func (p place) file() table.File {
	f := table.File{Store: p.store, Object: p.Object}
	if p.found {
		f.Standing = table.Found
	}
	return f
}

func (s *snapshot) start() error {
	if err := s.findRoots(); err != nil {
		return err
	}
	if len(s.roots) == 1 && !s.roots[0].Dir && s.aboveBase == "" {
		return s.openOnly()
	}
	if err := s.listWholeTrees(); err != nil {
		return err
	}
	for i := range s.roots { // a source with nothing in it is more likely a slip than a wish
		if root := s.roots[i : i+1]; len(s.roots) > 1 && root[0].Dir {
			if p, err := s.end(root, false, nil, 1); p == nil {
				return cmp.Or(err, s.errEmpty(root))
			}
		}
	}
	if s.table.opts.Schema == FromAllFiles {
		_, err := s.Widen()
		return err
	}
	var ends [2]sample
	err := s.env.Each(len(ends), s.roots[0].store, func(i int) error {
		_, err := s.end(s.roots, i == 1, &ends[i], 1)
		return err
	})
	if err != nil {
		return err
	}
	if ends[0].schema == nil || ends[1].schema == nil {
		return s.errEmpty(s.roots)
	}
	for _, end := range ends {
		s.paths.add(s.settings(&place{Object: end.file.Object}))
	}
	s.first = ends[0]
	if err := s.mergeEnds(ends[1]); err != nil || s.filter == nil {
		return err
	}
	return s.plan()
}

func (s *snapshot) errEmpty(roots []place) error {
	root := roots[0]
	if root.glob != nil {
		return fault.InFile(fault.New(fs.ErrNotExist, "no Parquet file matches"), storage.Redact(root.Path)+"/"+root.glob.text)
	}
	return fault.InFile(fault.New(fs.ErrNotExist, "no readable Parquet file is there"), storage.Redact(root.Path))
}

func (s *snapshot) openOnly() error {
	f := s.roots[0].file()
	f.Standing = table.Required
	s.table.noteRemoteFile(f.Store, f.Object)
	file, stored, err := f.Open(s.env)
	if err != nil {
		return err
	}
	s.first = sample{file: f, schema: stored}
	f.Held = &table.Held{File: file, Schema: stored}
	s.only, s.schema, s.union = &f, stored, true
	_, err = file.Open()
	return err
}

// listWholeTrees lists everything at once if, going by the last snapshot's
// partition columns, the filter can prune no folder.
func (s *snapshot) listWholeTrees() error {
	last := s.table.lastSchema.Load()
	if _, ok := s.roots[0].store.(storage.TreeLister); !ok || s.table.opts.Schema != FromAllFiles && (s.filter == nil || last == nil || len(s.pathPruner(last, nil).Conjuncts) > 0) {
		return nil
	}
	return s.env.Each(len(s.roots), s.roots[0].store, func(i int) error { return s.listTree(&s.roots[i]) })
}

// end finds the first or the last file under some places, listing only the way
// there. With into, it passes over files that cannot be read, and loads the schema.
// peers guesses how many folders there are like the one that holds the places.
func (s *snapshot) end(places []place, last bool, into *sample, peers int) (*place, error) {
	for i := range places {
		p := &places[i]
		if last {
			p = &places[len(places)-1-i]
		}
		if !p.Dir {
			if into == nil {
				return p, nil
			}
			var err error
			if *into, err = s.loadEnd(p.file(), last, peers*len(places)); err != nil || into.schema != nil {
				return p, err
			}
			continue
		}
		children, err := s.children(p)
		if err != nil {
			return nil, err
		}
		if found, err := s.end(children, last, into, min(peers*len(places), 1<<20)); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}
