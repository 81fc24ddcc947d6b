package plan

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/column"
	"github.com/winnow/winnow/internal/read/source"
)

// Policy is how a scan chooses between an index and testing rows.
type Policy uint8

// The policies.
const (
	Auto Policy = iota
	Always
	Never
	Scale
)

// IndexRules are the user's choices about indexes.
type IndexRules struct {
	Policy                     Policy
	RangeScale, PredicateScale float64
}

// Indexes is one scan's access to indexes. It is safe for concurrent use.
type Indexes struct {
	IndexRules
	Finder  index.Finder
	Threads int
	// Warner hears of each segment that is ignored.
	Warner interface {
		WarnOnce(topic, format string, args ...any)
	}

	mu       sync.Mutex // also guards each file's Index
	segments map[*index.Segment]*segmentIndex
}

// Close frees what the scan's lookups hold. It does nothing on nil.
func (ix *Indexes) Close() {
	if ix != nil {
		ix.Finder.Close()
		ix.segments = nil
	}
}

// Ignore warns of a segment that cannot be used, unless that is no fault of the index.
func (ix *Indexes) Ignore(err error) {
	switch {
	case err == nil, errors.Is(err, fault.ErrMemory), ix.Finder.Env.Ctx.Err() != nil:
	case errors.Is(err, index.ErrNoHome):
		ix.Warner.WarnOnce("index folder", "%v", err)
	case index.Replaced(err):
		ix.Finder.Home.Forget()
	default:
		if errors.Is(err, index.ErrStale) { // the next scan then sees any build that comes before it
			ix.Finder.Home.Forget()
		}
		topic := err.Error()
		if located, ok := errors.AsType[*fault.FileError](err); ok {
			topic = "index " + located.Path
		}
		ix.Warner.WarnOnce(topic, "ignored the index %v; 'winnow index build' replaces it", err)
	}
}

// segmentIndex is what a scan has looked up in one segment, for all its files.
type segmentIndex struct {
	*index.Segment
	failure atomic.Pointer[error]
	// files counts those that the scan is known to read.
	files atomic.Int64

	mu      sync.Mutex
	lookups map[lookupKey]*lookup
}

func (ix *Indexes) in(segment *index.Segment) *segmentIndex {
	if segment.Lone() != nil { // it is closed with its file
		return &segmentIndex{Segment: segment}
	}
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if ix.segments[segment] == nil {
		if ix.segments == nil {
			ix.segments = map[*index.Segment]*segmentIndex{}
		}
		ix.segments[segment] = &segmentIndex{Segment: segment}
	}
	return ix.segments[segment]
}

func (x *segmentIndex) failed() bool { return x.failure.Load() != nil }

// abandon gives up a segment if err is not nil, and reports whether it did. Its files are then scanned.
func (ix *Indexes) abandon(x *segmentIndex, err error) bool {
	if err != nil {
		x.failure.Store(&err)
		ix.Ignore(fault.InFile(err, x.Name()))
	}
	return err != nil
}

// fileIndex is what a scan holds of one file's index.
type fileIndex struct {
	// hit is set if the segment was searched before the file was opened.
	hit *Hit

	opening sync.Once
	opened  atomic.Bool
	// These are nil if it has none. ignored says that it has one which cannot be used.
	*segmentIndex
	member  *index.Member
	ignored bool
}

func (x *fileIndex) usable() bool { return x.segmentIndex != nil && !x.failed() }

func (x *fileIndex) Close() {
	if x.segmentIndex != nil {
		index.Found{Segment: x.Segment}.Close()
	}
}

func (ix *Indexes) of(file *source.File) *fileIndex {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if file.Index == nil {
		file.Index = new(fileIndex)
	}
	return file.Index.(*fileIndex)
}

func (ix *Indexes) open(x *fileIndex, file *source.File) {
	var found index.Found
	var err error
	if x.hit == nil {
		found, err = ix.Finder.Find(file)
	} else if err = fault.InFile(x.hit.in.Check(x.hit.member, file), x.hit.in.Name()); err == nil {
		found = index.Found{Segment: x.hit.in.Segment, Member: x.hit.member}
	}
	if found.Segment != nil {
		x.segmentIndex, x.member = ix.in(found.Segment), found.Member
	}
	x.ignored = err != nil && !errors.Is(err, index.ErrNoHome)
	x.opened.Store(true)
	ix.Ignore(err)
}

type lookupKey struct {
	test    *predicate.Test
	section *index.Section
}

// lookup is one test in one section, shared by the segment's files and their row groups.
type lookup struct {
	lookupKey
	class      predicate.Class
	searchCost float64 // negative if the section cannot serve the test

	searching sync.Once
	answer    atomic.Pointer[index.Answer]
	err       error
	// paid says that the lookup has been chosen somewhere, so the work that all groups share is done.
	paid atomic.Bool
	// Until then, these sum up what testing rows was to cost in each group.
	scans, scanNanos atomic.Int64
	// whole says that all of the answer was read, to rule out files.
	whole atomic.Bool
}

// indexable reports whether a node is a test whose answer depends on the keys of one column or expression alone.
func indexable(n *predicate.Node) bool {
	if n.Test == nil {
		return false
	}
	f := n.Test.Field
	if f.Shape != schema.Primitive || !index.Indexable(f.Leaf, index.Values) || !n.Test.Indexable() {
		return false
	}
	switch n.Op {
	case predicate.Column:
		return !n.Implied && !f.Virtual() && f.Leaf.MaxRep == 0 && f.Def == f.Leaf.MaxDef
	case predicate.Contains:
		return !f.Virtual() && f.Leaf.MaxRep > 0 && !n.Test.MatchNull
	}
	return n.Op == predicate.Keyed
}

// eachIndexable visits the tests of n that are under nothing but AND and OR.
func eachIndexable(n *predicate.Node, visit func(*predicate.Node)) {
	if indexable(n) {
		visit(n)
	} else if n.Op == predicate.And || n.Op == predicate.Or {
		for _, child := range n.Children {
			eachIndexable(child, visit)
		}
	}
}

// keyed returns the conjuncts that only an index of expressions can answer, if a segment has any.
func (p *Planner) keyed(x *segmentIndex) []predicate.Conjunct {
	if p.Keyed == nil || !slices.ContainsFunc(x.Sections, func(s *index.Section) bool { return s.Expression != "" }) {
		return nil
	}
	return p.Keyed()
}

// index returns the file's index, or nil. It looks for one only when what is left of the filter could use it.
func (e *evidence) index() *fileIndex {
	ix, file := e.Indexes, e.group.File
	if ix == nil || e.err != nil {
		return nil
	}
	if e.fileIndex == nil {
		wanted := false
		for _, step := range e.plan.Steps {
			eachIndexable(step.Node, func(*predicate.Node) { wanted = true })
		}
		if !wanted && (e.Keyed == nil || e.Keyed() == nil) {
			return nil
		}
		x := ix.of(file)
		if !x.opened.Load() && x.hit == nil && ix.Policy == Auto && (e.nearlyDone() || ix.Finder.Home.Remote(file.Store()) && !e.lookingPays()) {
			return nil
		}
		x.opening.Do(func() { ix.open(x, file) })
		e.fileIndex, e.err = x, file.Ctx.Err()
	}
	if !e.fileIndex.usable() {
		return nil
	}
	return e.fileIndex
}

// abandon gives up the file's segment if err is not nil, and reports whether it did. The scan fails only if it was cancelled.
func (e *evidence) abandon(err error) bool {
	if err != nil {
		e.err = e.group.File.Ctx.Err()
	}
	return e.Indexes.abandon(e.fileIndex.segmentIndex, err)
}

// lookup returns the lookup of an indexable node in a section of the given kind, or nil if no such section serves it.
func (x *segmentIndex) lookup(n *predicate.Node, kind index.Kind) *lookup {
	test := n.Test
	key := lookupKey{test, x.Section(index.SubjectOf(kind, test.Field.Leaf, n.Expression))}
	if key.section == nil || key.section.Repeated != (n.Op == predicate.Contains) {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	l := x.lookups[key]
	if l == nil {
		const most = 1024 // each may hold a bitmap of the segment's rows
		if len(x.lookups) >= most {
			return nil
		}
		l = (&lookup{lookupKey: key, searchCost: -1})
		if x.lookups == nil {
			x.lookups = map[lookupKey]*lookup{}
		}
		x.lookups[key] = l
		if key.section.Serves(test) {
			l.class, _ = test.Class()
			l.searchCost = x.SearchCost(key.section, test)
		}
	}
	if l.searchCost < 0 {
		return nil
	}
	return l
}

// lookupsOf returns a node's lookups, in the order in which to try them.
func (ix *Indexes) lookupsOf(x *segmentIndex, n *predicate.Node) []*lookup {
	values, trigrams := x.lookup(n, index.Values), x.lookup(n, index.Trigrams)
	order := []*lookup{values, trigrams}
	if values != nil && trigrams != nil && values.class == predicate.EachValue && values.searchCost > max(trigrams.searchCost, 20*quickSearch) && ix.Policy != Scale {
		slices.Reverse(order)
	}
	return slices.DeleteFunc(order, func(l *lookup) bool { return l == nil })
}

// search returns a lookup's answer, or nil if the segment has failed.
func (ix *Indexes) search(x *segmentIndex, l *lookup) *index.Answer {
	l.searching.Do(func() {
		var a *index.Answer
		a, l.err = x.Lookup(l.section, l.test)
		l.answer.Store(a)
	})
	ix.abandon(x, l.err)
	return l.answer.Load()
}

func (e *evidence) search(l *lookup) *index.Answer {
	a := e.Indexes.search(e.fileIndex.segmentIndex, l)
	e.abandon(l.err)
	return a
}

// indexGoesFirst reports whether a test's dictionary should wait for its index,
// which may spare reading it.
func (e *evidence) indexGoesFirst(c *column.Chunk, test *predicate.Test) bool {
	const dear = 32 << 10
	if e.Indexes == nil || e.indexed || e.Indexes.Policy == Auto && c.DictionarySize <= dear && (c.DictionarySize > 0 || c.Pages.Length <= 4*dear) {
		return false
	}
	x, served := e.index(), false
	for i := 0; i < len(e.plan.Steps) && x != nil; i++ {
		eachIndexable(e.plan.Steps[i].Node, func(n *predicate.Node) {
			served = served || n.Test == test && len(e.Indexes.lookupsOf(x.segmentIndex, n)) > 0
		})
	}
	return served || x != nil && e.keyed(x.segmentIndex) != nil
}

// placePages spares the columns of a narrowed group the search for their pages.
func (e *evidence) placePages() {
	x := e.fileIndex
	if x == nil || !x.usable() || x.member.Pages.Length == 0 || len(e.plan.Rows) == 0 {
		return
	}
	// The scan's own reads find the pages of a group that is read throughout.
	if x.hit == nil && e.cover() > float64(e.group.Rows)/2 && e.plan.Rows.Count() > e.group.Rows/usualPageRows {
		return
	}
	var unplaced []*column.Chunk
	e.eachChunk(func(c *column.Chunk) {
		if c.Pages.Length > index.PlacedChunk && c.Unplaced() {
			unplaced = append(unplaced, c)
		}
	})
	e.abandon(x.PlacePages(x.member, e.plan.Index, unplaced))
}
