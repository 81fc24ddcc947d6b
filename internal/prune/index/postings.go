package index

import (
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/base/kernel"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/selection"
)

// postings are the rows of some ranks of a tree. Lists of rare keys are in no
// order of rows, so they are read once for the whole segment. Row sets are read a window at a time.
type postings struct {
	in *Section
	// lists are the leaves to read, and parts the ranks to take of each.
	lists []*entry
	parts [][]span
	sets  []rowSet
	// listed counts the rows to take of the lists, and listBytes their blocks.
	listed, listBytes int64

	// These are set by load. The listed rows are in only one of the next two fields.
	few         []uint32
	many        selection.Bitmap
	directories []*directory
}

// locate finds where the rows of some spans, which ascend, are stored.
func (s *Segment) locate(in *Section, spans []span) (*postings, error) {
	var numbers []int
	for _, each := range spans {
		for i, end := overlapping(in.tree.root, each.from, each.to); i < end; i++ {
			if len(numbers) == 0 || numbers[len(numbers)-1] < i {
				numbers = append(numbers, i)
			}
		}
	}
	branches, err := s.branches(in, numbers)
	if err != nil {
		return nil, err
	}
	p := &postings{in: in}
	for _, entries := range branches {
		for len(spans) > 0 && len(entries) > 0 {
			first, _ := overlapping(entries, spans[0].from, spans[0].to)
			if first == len(entries) {
				break
			}
			e, n := &entries[first], 0
			for n < len(spans) && spans[n].from < e.rank+e.rows {
				n++
			}
			p.add(e, spans[:n])
			if n > 0 && spans[n-1].to > e.rank+e.rows {
				n--
			}
			spans, entries = spans[n:], entries[first+1:]
		}
	}
	return p, nil
}

func (p *postings) add(e *entry, parts []span) {
	if e.common() {
		p.sets = append(p.sets, rowSet{e.rows, e.postings})
		return
	}
	p.lists, p.parts, p.listBytes = append(p.lists, e), append(p.parts, parts), p.listBytes+e.postings.Length
	for _, part := range parts {
		from, to := e.clip(part)
		p.listed += to - from
	}
}

// clip returns a span's places within an entry.
func (e *entry) clip(s span) (from, to int64) { return max(s.from-e.rank, 0), min(s.to-e.rank, e.rows) }

// sparse reports whether sorting the listed rows beats a bitmap of them all.
func (p *postings) sparse() bool { return p.listed <= 64+p.in.units()/4096 }

var rowBuffers = sync.Pool{New: func() any { return new([]uint32) }}

func (s *Segment) load(p *postings) (err error) {
	if p.directories, err = s.directories(p.in, p.sets); err != nil {
		return err
	}
	if !p.sparse() {
		buf, err := s.hold(8 * selection.Words(int(p.in.units())))
		if err != nil {
			return err
		}
		clear(buf)
		p.many = kernel.As[uint64](buf)
	}
	refs := lists.Map(p.lists, func(e *entry) ref { return e.postings })
	buf := rowBuffers.Get().(*[]uint32)
	defer rowBuffers.Put(buf)
	err = s.blocks(p.in, refs, func(i int, payload []byte) error {
		e, parts := p.lists[i], p.parts[i]
		first, _ := e.clip(parts[0])
		_, end := e.clip(parts[len(parts)-1])
		rows, err := s.decodeRows(p.in, buf, payload, e, first, end)
		for i := 0; i < len(parts) && err == nil; i++ {
			from, to := e.clip(parts[i])
			p.take(rows[from-first : to-first])
		}
		return err
	})
	slices.Sort(p.few)
	p.few = slices.Compact(p.few)
	return err
}

func (p *postings) take(rows []uint32) {
	many := p.many
	if many == nil {
		p.few = append(p.few, rows...)
		return
	}
	for _, row := range rows {
		many[row>>6] |= 1 << (row & 63)
	}
}

// fewIn returns those of the few listed rows that lie in [from, to).
func (p *postings) fewIn(from, to int64) []uint32 {
	first, _ := slices.BinarySearch(p.few, uint32(from))
	end, _ := slices.BinarySearch(p.few, uint32(min(to, MostRows)))
	return p.few[first:end]
}

// lacks reports, without a read, whether it is certain that no row lies in [from, to).
func (p *postings) lacks(from, to int64) bool {
	if len(p.fewIn(from, to)) > 0 || p.many != nil && hasAny(p.many, from, to) {
		return false
	}
	return !slices.ContainsFunc(p.directories, func(d *directory) bool {
		return len(d.within(int(from/ChunkRows), int((to+ChunkRows-1)/ChunkRows)).numbers) > 0
	})
}

func hasAny(bits selection.Bitmap, from, to int64) bool {
	next := bits[:(to+63)/64].Next(int(from))
	return next >= 0 && int64(next) < to
}

// togglePostings flips the rows in a window. If a unit may have several keys, the window must be empty.
func (s *Segment) togglePostings(w Window, p *postings) error {
	base := int64(w.First) * ChunkRows
	for _, row := range p.fewIn(base, int64(w.end())*ChunkRows) {
		at := int64(row) - base
		w.Bits[at>>6] ^= 1 << (at & 63)
	}
	if p.many != nil {
		part := p.many[base/64:]
		xor(w.Bits[:min(len(w.Bits), len(part))], part)
	}
	if len(p.directories) == 0 {
		return nil
	}
	if !p.in.overlapping() || p.in.Kind == Trigrams { // no unit is in two of the sets
		return s.toggleSets(w, p.in, p.directories...)
	}
	one, err := s.scratch(len(w.Bits))
	defer s.release(one)
	for i := 0; i < len(p.directories) && err == nil; i++ {
		clear(one)
		err = s.toggleSets(Window{w.First, one}, p.in, p.directories[i])
		w.Bits.Or(one)
	}
	return err
}
