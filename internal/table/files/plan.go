package files

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/internal/table/lake"
)

// pathValues is what a path says of the partition columns.
type pathValues struct {
	settings  []setting
	constants [][]byte
	known     []bool
	// misfit: the path has a key or a value that the schema has no place for.
	misfit bool
	// lacksKey: the path lacks a key that no file so far has stored, and its files might.
	lacksKey bool
}

func (s *snapshot) pathValues(p *place) (v pathValues) {
	v.settings, v.constants, v.known = s.settings(p), make([][]byte, 2*len(s.keys)), make([]bool, 2*len(s.keys))
	for _, setting := range v.settings {
		k := findKey(s.keys, setting.key)
		if k < 0 {
			trail, err := s.schema.Find([]string{setting.key})
			v.misfit = v.misfit || err != nil || !trail[0].MustBeStored
			continue
		}
		var fits bool
		v.constants[2*k], v.constants[2*k+1], fits = s.keys[k].parse(setting.value)
		v.known[2*k], v.known[2*k+1], v.misfit = fits, fits, v.misfit || !fits
	}
	for k, key := range s.keys {
		if !v.known[2*k] && !key.field.IsFallback() {
			v.misfit, v.lacksKey = v.misfit || key.stored, v.lacksKey || !key.stored
		}
	}
	return v
}

// folder is some files that lie side by side.
type folder struct {
	pathValues
	files []place
}

// plan lists the folders that the filter leaves. A partition column's type, and so what
// the filter leaves, depends on what is listed, so it goes on until the two agree.
// Types only widen, and nothing is listed twice.
func (s *snapshot) plan() error {
	for s.only == nil && !s.planned {
		doubtful := s.typesAreDoubtful()
		folders, err := s.listUnpruned(!doubtful)
		if err != nil {
			return err
		}
		before := s.schema
		if s.folders, err = s.fitPaths(folders); err != nil {
			return err
		}
		s.planned = s.schema == before && (doubtful || !s.typesAreDoubtful())
	}
	return nil
}

func (s *snapshot) listUnpruned(prune bool) (folders []folder, err error) {
	pruners := map[string]*lake.Pruner{} // by the columns that folders give
	s.refuters = s.refuters[:0]
	places, err := s.filesUnder(func(p *place) bool {
		if !prune {
			return false
		}
		values := s.pathValues(p)
		given := fmt.Sprint(values.known)
		if pruners[given] == nil {
			pruners[given] = s.pathPruner(s.schema, values.known)
		}
		c := pruners[given].Refuter(evidenceOf(&table.File{Constants: values.constants}))
		if c != nil {
			s.refuters = append(s.refuters, c)
		}
		return c != nil
	})
	for len(places) > 0 {
		dir, _ := path.Split(location.Slashed(places[0].Path))
		n := 1
		for ; n < len(places); n++ {
			if other, _ := path.Split(location.Slashed(places[n].Path)); other != dir {
				break
			}
		}
		folders, places = append(folders, folder{s.pathValues(&places[0]), places[:n]}), places[n:]
	}
	return folders, err
}

// fitPaths widens the schema to hold the folders' paths. It returns them less those that hold no data, which need not fit.
func (s *snapshot) fitPaths(folders []folder) ([]folder, error) {
	var doubted []table.File
	kept := folders[:0]
	s.strays = 0
	for _, f := range folders {
		if f.misfit {
			if hasData, err := s.holdsData(f.files); err != nil {
				return nil, err
			} else if !hasData {
				s.strays += len(f.files)
				continue
			}
		}
		kept = append(kept, f)
		s.paths.add(f.settings)
		if f.lacksKey {
			doubted = append(doubted, lists.Map(f.files, place.file)...)
		}
	}
	s.setPartitions()
	_, err := s.admit(doubted)
	return kept, err
}

// holdsData opens a folder's files only if their names leave that in doubt.
func (s *snapshot) holdsData(files []place) (bool, error) {
	if slices.ContainsFunc(files, func(p place) bool { return p.Size > 0 && table.NamedParquet(p.Path) }) {
		return true, nil
	}
	for i := range files {
		if own, err := s.load(files[i].file()); err != nil || own.schema != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// Plan implements table.Snapshot. A file gives any columns, and its path no bounds but its constants.
func (s *snapshot) Plan(request table.Request) (*table.Plan, error) {
	if s.only != nil {
		s.env.Metrics.Add(metrics.FilesTotal, 1)
		return s.planOf([]table.File{*s.only}), nil
	}
	if err := s.plan(); err != nil {
		return nil, err
	}
	left, refuters := s.unpruned()
	s.env.Metrics.Add(metrics.FilesTotal, int64(len(left)+len(refuters)+s.strays))
	s.env.Metrics.Add(metrics.FilesSkipped, int64(s.strays))
	for _, c := range append(refuters, s.refuters...) {
		s.env.Trace.PrunedPath(*c)
	}
	planned := s.planOf(s.sift(request.Sieve, left))
	if len(planned.Units) < len(left) {
		planned.Unsifted = func() []*table.File { return s.planOf(lists.Map(left, s.fileOf)).Files() }
	}
	return planned, nil
}

// sift describes the files that an index leaves.
func (s *snapshot) sift(sieve *table.Sieve, files []candidate) []table.File {
	if len(files) == 0 {
		return nil
	}
	kept, searched := sieve.Sift(table.Candidates{
		Store: files[0].store, Count: len(files), Unsampled: func(i int) bool { return s.unsampled(files[i].Path) },
		List: func() []index.Listed {
			return lists.Map(files, func(c candidate) index.Listed { return index.ListedAs(&c.Object) })
		},
	})
	if !searched {
		return lists.Map(files, s.fileOf)
	}
	return lists.Map(kept, func(each table.Kept) table.File {
		f := s.fileOf(files[each.At])
		f.Hit = each.Hit
		return f
	})
}

func (s *snapshot) planOf(files []table.File) *table.Plan {
	units := make([]table.Unit, len(files))
	for i := range files {
		units[i] = &files[i]
	}
	return &table.Plan{Units: units, Pin: s.pin, Ticket: func(i int) (json.RawMessage, error) { return ticketFor(&files[i]) }}
}

// candidate is a file of a planned folder.
type candidate struct {
	*place
	in *folder
}

func (s *snapshot) unsampled(path string) bool {
	return s.table.opts.Schema == FromFilesRead && !s.union && !s.admitted[path]
}

func (s *snapshot) fileOf(c candidate) table.File {
	f := c.file()
	f.Constants, f.Unsampled = c.in.constants, s.unsampled(c.Path)
	return f
}

// unpruned returns the planned folders' files that may hold a match, and a conjunct that rules out each of the others.
func (s *snapshot) unpruned() (files []candidate, refuters []*predicate.Conjunct) {
	pruner := s.pathPruner(s.schema, nil)
	files = make([]candidate, 0, lists.Sum(s.folders, func(in folder) int { return len(in.files) }))
	for i := range s.folders {
		in := &s.folders[i]
		for j := range in.files {
			var refuter *predicate.Conjunct
			c := candidate{&in.files[j], in}
			if len(pruner.Conjuncts) > 0 {
				refuter = pruner.Refuter(evidenceOf(new(s.fileOf(c))))
			}
			if refuter != nil {
				refuters = append(refuters, refuter)
			} else {
				files = append(files, c)
			}
		}
	}
	return files, refuters
}
