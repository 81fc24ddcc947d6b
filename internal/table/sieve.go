package table

import (
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/storage"
)

// Manner is what, besides its schema, decides how a query is bound to a file.
type Manner struct {
	Layout *Layout
	// Reading is nil unless the file is an input of a Computed.
	Reading *Reading
}

// Binder binds a query to files of some schema. It returns nil if the query cannot be
// bound, and reports whether the table's schema has a place for all that the files have.
type Binder func(path string, manner Manner, stored *schema.Schema) (planner *plan.Planner, fits bool)

// Sieve rules out files by an index, before they are opened. A table that sifts its files before
// it describes them spares that work for most. Otherwise Finish sifts those of its plan.
type Sieve struct {
	env    *Env
	bind   Binder
	sifted bool
}

// NewSieve returns nil if no index is to be used. The methods do nothing on nil.
func NewSieve(env *Env, bind Binder) *Sieve {
	if env.Indexes == nil {
		return nil
	}
	return &Sieve{env: env, bind: bind}
}

// Candidates are files that may hold a match.
type Candidates struct {
	Store storage.Store
	Count int
	// List is called at most once, and for many files only if there is an index to use.
	List func() []index.Listed
	// Manner is nil for plain files. Unsampled, unless nil, is as in a File.
	Manner    func(i int) Manner
	Unsampled func(i int) bool
}

// Kept is a candidate that is not ruled out.
type Kept struct {
	At  int
	Hit *plan.Hit
}

const (
	// From fewestRemote files on, opening them takes longer than looking for an index. A file counts once more for each largeFile.
	fewestRemote = 32
	largeFile    = 1 << 20
)

// SeeksIndex reports whether it pays to look for an index before opening about so many files of a store.
func (e *Env) SeeksIndex(store storage.Store, files int) bool {
	return e.Indexes != nil && files > 0 && (files >= fewestRemote || e.Indexes.Policy != plan.Auto || !e.Indexes.Finder.Home.Remote(store))
}

// sifting is one search of the index.
type sifting struct {
	*Sieve
	Candidates
	// out marks the candidates that are ruled out. hits has what is known of some others.
	out  []bool
	mu   sync.Mutex
	hits map[int]*plan.Hit
}

// Sift returns, in order, the candidates that are left. It reports false if it did not search, so that they all are.
func (s *Sieve) Sift(c Candidates) (kept []Kept, searched bool) {
	if s == nil || c.Count == 0 {
		return nil, false
	}
	s.sifted, c.List = true, sync.OnceValue(c.List)
	weight := c.Count
	for i := 0; i < c.Count && c.Count < fewestRemote; i++ {
		weight += int(max(0, c.List()[i].Size) / largeFile)
	}
	if !s.env.SeeksIndex(c.Store, weight) {
		return nil, false
	}
	search := &sifting{Sieve: s, Candidates: c}
	if replaced := search.run(); replaced { // and so its successor is there
		s.env.Indexes.Finder.Forget()
		search = &sifting{Sieve: s, Candidates: c}
		search.run()
	}
	if search.hits == nil {
		return nil, false
	}
	for at, out := range search.out {
		if !out {
			kept = append(kept, Kept{at, search.hits[at]})
		}
	}
	s.env.Metrics.Add(metrics.FilesPrunedIndex, int64(c.Count-len(kept)))
	return kept, true
}

func (s *sifting) mannerOf(at int) Manner {
	if s.Manner == nil {
		return Manner{}
	}
	return s.Manner(at)
}

func (s *sifting) unsampled(f index.Covered) bool { return s.Unsampled != nil && s.Unsampled(f.At) }

// run reports whether a build has removed a segment meanwhile.
func (s *sifting) run() (replaced bool) {
	ix := s.env.Indexes
	coverages, err := ix.Finder.Cover(s.Store, s.List, s.serves)
	ix.Ignore(err)
	if len(coverages) > 0 {
		s.out = make([]bool, s.Count)
		groups := s.alike(coverages)
		_ = s.env.Each(len(groups), groups[0].Segment.Store(), func(i int) error {
			s.search(groups[i].Segment, groups[i].Files)
			return nil
		})
	}
	return index.Replaced(err) || ix.Finder.Outdated() || slices.ContainsFunc(coverages, func(c index.Coverage) bool { return ix.Replaced(c.Segment) })
}

// planner binds the query to a segment's files that are read as one candidate is.
func (s *sifting) planner(segment *index.Segment, at int) (_ *plan.Planner, stored *schema.Schema, fits bool) {
	stored, err := segment.Schema(s.env.SchemaOptions)
	if err != nil { // opening the files will say why
		return nil, nil, false
	}
	planner, fits := s.bind(segment.Name(), s.mannerOf(at), stored)
	return planner, stored, fits
}

func (s *sifting) serves(segment *index.Segment) bool {
	for _, at := range [...]int{0, s.Count - 1} {
		if planner, _, _ := s.planner(segment, at); planner != nil && planner.MayLocate(segment) {
			return true
		}
	}
	return false
}

// alike divides each segment's files by their manner.
func (s *sifting) alike(coverages []index.Coverage) (groups []index.Coverage) {
	for _, c := range coverages {
		first := s.mannerOf(c.Files[0].At)
		if s.Manner == nil || !slices.ContainsFunc(c.Files, func(f index.Covered) bool { return s.Manner(f.At) != first }) {
			groups = append(groups, c)
			continue
		}
		places := map[Manner]int{}
		for _, f := range c.Files {
			place, known := places[s.Manner(f.At)]
			if !known {
				place, groups = len(groups), append(groups, index.Coverage{Segment: c.Segment})
				places[s.Manner(f.At)] = place
			}
			groups[place].Files = append(groups[place].Files, f)
		}
	}
	return groups
}

func (s *sifting) search(segment *index.Segment, files []index.Covered) {
	planner, stored, fits := s.planner(segment, files[0].At)
	// The columns of a result do not depend on an index, so a file that may add to them is opened. One serves for all.
	if planner == nil || !fits && !s.unsampled(files[0]) && slices.ContainsFunc(files, s.unsampled) {
		return
	} else if !fits {
		files = files[1:]
	}
	hits, searched := planner.Locate(segment, stored, s.Store, files)
	if !searched {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range files {
		s.out[files[i].At] = true
	}
	if s.hits == nil {
		s.hits = make(map[int]*plan.Hit, len(hits))
	}
	for i := range hits {
		s.out[hits[i].At], s.hits[hits[i].At] = false, &hits[i]
	}
}
