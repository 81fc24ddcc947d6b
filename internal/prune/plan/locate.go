package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnow/winnow/internal/base/draw"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/storage"
)

// Before any file is opened, a segment rules out those of its files in which it has no row that may pass. That is sound
// for the files that a listing shows to be as they were indexed, given a planner that is bound to the segment's schema.

// openCost is what a local file takes before any of its pages are read, in nanoseconds.
const openCost = 25e3

// Hit is a file that an index could not rule out, with what the index knows of its rows.
type Hit struct {
	// At is as in the index.Covered that it comes from.
	At int

	in      *segmentIndex
	member  *index.Member
	located *locating
}

// locating is a search of one segment for the files that one planner reads.
type locating struct {
	*Planner
	x     *segmentIndex
	store storage.Store
	// left counts the files that are not ruled out. Once there are parts, hits has those files.
	files []index.Covered
	left  int
	hits  []Hit
	parts []part
	// answered are the conjuncts that need no column to be read.
	answered []*predicate.Node
}

// Locate returns those of a segment's files that may hold a match. It reports false if it did not search, so that they all may.
// The files have the schema stored, and lie in store.
func (p *Planner) Locate(segment *index.Segment, stored *schema.Schema, store storage.Store, files []index.Covered) ([]Hit, bool) {
	s := &locating{Planner: p, x: p.Indexes.in(segment), store: store, files: files, left: len(files)}
	defer func() { s.x.files.Add(int64(s.left)) }()
	if segment.CheckCalendars(stored.Parquet.Leaves) != nil { // each file will say so
		return nil, false
	}
	conjuncts := slices.Concat(p.keyed(s.x), p.Conjuncts)
	if i := slices.IndexFunc(conjuncts, func(c predicate.Conjunct) bool { return c.Node.Op == predicate.False }); i >= 0 { // as if they lack the column
		p.Trace.prunedUnits(&conjuncts[i], Index, "file", len(files))
		return nil, true
	}
	conjuncts = slices.DeleteFunc(conjuncts, func(c predicate.Conjunct) bool { return !s.serves(c.Node) })
	slices.SortStableFunc(conjuncts, func(a, b predicate.Conjunct) int {
		return cmp.Compare((&Step{Conjunct: a}).guess(), (&Step{Conjunct: b}).guess())
	})
	for i := 0; i < len(conjuncts) && s.left > 0 && !s.x.failed(); i++ {
		p.Indexes.abandon(s.x, s.narrow(conjuncts[i]))
	}
	if s.parts == nil || s.x.failed() {
		s.left = len(files)
		return nil, false
	}
	return s.hits, true
}

// MayLocate reports, without a read, whether a segment could rule out any of its files.
func (p *Planner) MayLocate(segment *index.Segment) bool {
	s := &locating{Planner: p, x: p.Indexes.in(segment)}
	return slices.ContainsFunc(slices.Concat(p.keyed(s.x), p.Conjuncts), func(c predicate.Conjunct) bool { return c.Node.Op == predicate.False || s.serves(c.Node) })
}

// Replaced reports whether a build has removed a segment while it was being searched.
func (ix *Indexes) Replaced(segment *index.Segment) bool {
	failure := ix.in(segment).failure.Load()
	return failure != nil && index.Replaced(*failure)
}

// serves reports whether the segment could refute a node.
func (s *locating) serves(n *predicate.Node) bool {
	switch {
	case indexable(n):
		return len(s.Indexes.lookupsOf(s.x, n)) > 0
	case n.Op == predicate.And:
		return slices.ContainsFunc(n.Children, s.serves)
	}
	return n.Op == predicate.Or && !slices.ContainsFunc(n.Children, func(child *predicate.Node) bool { return !s.serves(child) })
}

// narrow rules out the files in which a conjunct passes no row, if that pays.
func (s *locating) narrow(c predicate.Conjunct) (err error) {
	p := divide(c.Node, func(n *predicate.Node) *index.Answer { return s.choose(&Step{Conjunct: c}, n) })
	if s.x.failed() || !p.refutedBy(func(*index.Answer) bool { return true }) {
		return nil
	}
	if s.parts == nil {
		if s.hits, err = s.hitsOf(&p); err != nil {
			return err
		}
	} else {
		s.hits = slices.DeleteFunc(s.hits, func(h Hit) bool { return p.lacks(h.member, 0, h.member.Rows) })
	}
	s.Trace.prunedUnits(&c, Index, "file", s.left-len(s.hits))
	if s.left, s.parts = len(s.hits), append(s.parts, p); p.exact() {
		s.answered = append(s.answered, c.Node)
	}
	return nil
}

// hitsOf goes from the rows to their files, so it reads only the blocks of files that have some.
func (s *locating) hitsOf(p *part) (hits []Hit, err error) {
	holders := map[string]*index.Member{}
	for block := range s.x.Blocks() {
		if p.refutedBy(func(a *index.Answer) bool { return a.LacksBlock(block) }) {
			continue
		}
		members, err := s.x.Block(block)
		if err != nil {
			return nil, err
		}
		for _, m := range members {
			if !p.lacks(m, 0, m.Rows) {
				holders[m.Name] = m
			}
		}
	}
	for i := 0; i < len(s.files) && len(holders) > 0; i++ {
		if m := holders[s.files[i].Name]; m != nil {
			hits = append(hits, Hit{s.files[i].At, s.x, m, s})
		}
	}
	return hits, nil
}

// choose returns a test's whole answer, or nil if the policy would rather open the files.
func (s *locating) choose(step *Step, n *predicate.Node) *index.Answer {
	for _, l := range s.Indexes.lookupsOf(s.x, n) {
		use, why := true, func() string { return "the policy is always" }
		switch s.Indexes.Policy {
		case Scale:
			use, why = s.Indexes.byScale(s.x, l)
		case Auto:
			use, why = s.byCost(l)
		}
		if !use {
			continue
		}
		a := s.Indexes.search(s.x, l)
		if a == nil || s.Indexes.abandon(s.x, a.LoadAll()) {
			return nil
		}
		if s.Trace != nil {
			s.Trace.chose(step, "", 0, true, s.x.describe(l)+why())
		}
		l.paid.Store(true)
		l.whole.Store(true)
		return a
	}
	return nil
}

// fileCost guesses what it takes to learn from a file that it has no match. Its statistics may show that, or only its column.
func (s *locating) fileCost(in *index.Section) float64 {
	bytes := float64(in.ColumnBytes) / float64(s.x.Files) / 2
	if remote, ok := s.store.(storage.Remote); ok {
		const overlap = 8
		latency, bandwidth := remote.Speed()
		return openCost + float64(latency)/overlap + bytes*(DecodeCost+1e9/bandwidth/remoteStreams)
	}
	return openCost + bytes*2*DecodeCost
}

// byCost weighs reading all of a test's answer against opening the files that it may rule out.
func (s *locating) byCost(l *lookup) (bool, func() string) {
	opening := float64(s.left) * s.fileCost(l.section)
	// Segments are searched side by side, so the first search of each costs little more than that of one.
	affordable := quickSearch + opening/2
	if s.parts == nil {
		affordable += 2 * s.x.Price().Request
	}
	if l.searchCost > affordable || s.Indexes.search(s.x, l) == nil {
		return false, nil
	}
	a := l.answer.Load()
	perFile := a.Rows / float64(s.x.Files)
	if s.Limit > 0 && len(s.Conjuncts) == 1 {
		opening = min(opening, s.fileCost(l.section)*float64(s.Limit)/perFile)
	}
	// Scattered matches leave few files out. They often lie together, which is worth a small stake.
	const stake = 1.0 / 16
	spared := opening * max(math.Exp(-perFile/float64(int64(1)<<l.section.Grain)), stake*(1-a.Rows/float64(s.x.Rows+1)))
	cost := a.Cost.Whole(s.x.Rows)
	return a.Few() || cost < spared, func() string {
		return "reading its rows takes about " + roughly(cost) + ", and opening " + draw.Counted(s.left, "file") + " " + roughly(opening)
	}
}

// Guess returns a table's remote file as the index saw it, so that no request need ask for its version. It reports false if it cannot.
func (h *Hit) Guess(store storage.Store, obj storage.Object) (storage.Object, bool) {
	if h == nil || !source.IsRemote(store) || !h.in.Beside(obj.Path) {
		return obj, false
	}
	obj.Version = source.VersionWith(h.member.Stamp, h.in.Object())
	return obj, obj.Version != ""
}

// Attach gives a file its index, before its footer is loaded. A remote file's footer and the pages of its matches
// are fetched in one wave. The error is that of a read, which the scan may meet again. It does nothing on nil.
func (h *Hit) Attach(file *source.File) error {
	if h == nil {
		return nil
	}
	file.Index = &fileIndex{hit: h}
	if !file.Remote() || file.Object.Size != h.member.Size {
		return nil
	}
	size, leaves := file.Object.Size, h.located.leavesToRead()
	footer := parquet.Extent{Offset: size - h.member.FooterSize - parquet.TrailerSize, Length: h.member.FooterSize + parquet.TrailerSize}
	switch {
	case file.HasFooter():
		return nil
	case size <= index.WholeFile && leaves != nil:
		return file.PreloadAll()
	}
	const largest = 16 << 20
	pages, err := h.in.Extents(h.member, leaves, func(from, to int64) bool {
		return slices.ContainsFunc(h.located.parts, func(p part) bool { return p.lacks(h.member, from, to) })
	})
	var total int64
	for _, e := range pages {
		total += min(e.Length, largest+1)
	}
	if h.located.Indexes.abandon(h.in, err) || total > largest {
		pages = nil
	}
	return file.Preload(append(pages, footer))
}

// leavesToRead returns the columns that the rows which the index leaves will need.
func (s *locating) leavesToRead() []*parquet.Leaf {
	leaves := slices.Clip(s.Outputs)
	for _, c := range s.Conjuncts {
		if !slices.Contains(s.answered, c.Node) {
			c.Node.Leaves(func(leaf *parquet.Leaf) { leaves = append(leaves, leaf) })
		}
	}
	if len(leaves) == 0 {
		return nil
	}
	return leaves
}
