package indexer

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/prune/index"
)

// merger writes the keys of some runs in order, as a design has them.
type merger struct {
	design index.Design
	to     *index.TreeWriter
	// renumber is nil if the runs have the design's grain.
	renumber *renumbering
	// heads is a heap, by key and then by run.
	heads []head
}

// head is a run's next entry. number is the run's position.
type head struct {
	prefix uint64 // of the key, which settles most comparisons
	number int
	*cursor
}

func prefixOf(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}

func (a *head) before(b *head) bool {
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	} else if a.null != b.null {
		return a.null
	}
	order := bytes.Compare(a.key, b.key)
	return order < 0 || order == 0 && a.number < b.number
}

func (m *merger) sink(i int) {
	heads, moving := m.heads, m.heads[i]
	for child := 2*i + 1; child < len(heads); i, child = child, 2*child+1 {
		if child+1 < len(heads) && heads[child+1].before(&heads[child]) {
			child++
		}
		if !heads[child].before(&moving) {
			break
		}
		heads[i] = heads[child]
	}
	heads[i] = moving
}

// advance moves a run to its next entry, and reports whether there is one.
func (m *merger) advance(h *head) bool {
	if !h.next() {
		return false
	}
	if !h.null {
		h.key = index.CutKey(h.key, m.design.Textual(), m.design.Cut)
	}
	h.prefix = prefixOf(h.key)
	return true
}

// merge gives the tree every key. Its buffers share about memory bytes. check is called often, and may end it.
func (m *merger) merge(all []*runs, memory int, check func() error) error {
	buffer := min(max(memory/max(1, lists.Sum(all, func(r *runs) int { return len(r.list) })), 512), 128<<10)
	for _, r := range all {
		for _, each := range r.list {
			h := head{number: len(m.heads), cursor: r.newCursor(each, buffer)}
			if m.advance(&h) {
				m.heads = append(m.heads, h)
			} else if h.err != nil {
				return h.err
			}
		}
	}
	for i := len(m.heads)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
	var key []byte
	var rows []uint32
	for begun, steps := false, 0; len(m.heads) > 0; steps += len(rows) {
		h := &m.heads[0]
		null := h.null
		if !null && (!begun || !bytes.Equal(key, h.key)) {
			key, begun = append(key[:0], h.key...), true
			m.to.AddKey(key)
		}
		rows = h.appendRows(rows[:0])
		more := m.advance(h)
		// Keys that a cut has made equal lie side by side in a run, and their rows interleave.
		if !null && m.design.Cut > 0 && more && bytes.Equal(key, h.key) {
			for ; more && bytes.Equal(key, h.key); more = m.advance(h) {
				rows = h.appendRows(rows)
			}
			slices.Sort(rows)
		}
		if m.renumber != nil {
			rows = m.renumber.apply(rows)
		}
		m.to.AddRows(rows)
		if h.err != nil {
			return h.err
		}
		if !more {
			*h, m.heads = m.heads[len(m.heads)-1], m.heads[:len(m.heads)-1]
		}
		if len(m.heads) > 1 {
			m.sink(0)
		}
		if steps >= 1<<18 {
			steps = 0
			if err := check(); err != nil {
				return err
			}
		}
	}
	return check()
}
