package index

import (
	"slices"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/selection"
)

// Visitor is shown a key with some of its units, which ascend and which it may change. The key is nil for nulls.
type Visitor func(key []byte, units []uint32) error

// Walk shows visit the nulls of a section, and then its keys in order. A key with many units comes several times.
// A number is as AppendNumberKey gives it, with zeros for the bits that were cut.
func (s *Segment) Walk(in *Section, visit Visitor) error {
	w := walker{Segment: s, in: in, visit: visit}
	if in.nulls.rows > 0 {
		if err := w.set(nil, in.nulls.directory); err != nil {
			return err
		}
	}
	for i := range in.tree.root {
		entries, err := s.branch(in, &in.tree.root[i])
		if err != nil {
			return err
		}
		for len(entries) > 0 && err == nil {
			const leavesAtOnce = 64
			n := 1
			if first := &entries[0]; first.common() {
				err = w.set(w.keyOf(first.low.Number, []byte(first.low.Text)), first.postings)
			} else {
				for n < min(len(entries), leavesAtOnce) && !entries[n].common() {
					n++
				}
				err = w.leaves(entries[:n])
			}
			entries = entries[n:]
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type walker struct {
	*Segment
	in    *Section
	visit Visitor

	leaf  leaf
	key   []byte
	units []uint32
}

func (w *walker) keyOf(number int64, text []byte) []byte {
	if w.key = slices.Grow(w.key[:0], 8); w.in.tree.textual {
		return append(w.key, text...)
	}
	return AppendNumberKey(w.key, number<<w.in.Cut)
}

// inOrder returns the payloads of some blocks, which a remote segment gives in any order.
func (w *walker) inOrder(refs []ref) ([][]byte, error) {
	payloads := make([][]byte, len(refs))
	return payloads, w.blocks(w.in, refs, func(i int, payload []byte) error {
		payloads[i] = slices.Clone(payload)
		return nil
	})
}

func (w *walker) leaves(entries []entry) error {
	payloads, err := w.inOrder(slices.Concat(lists.Map(entries, func(e entry) []ref { return []ref{e.keys, e.postings} })...))
	for i := 0; i < len(entries) && err == nil; i++ {
		e, l := &entries[i], &w.leaf
		if err = l.decode(w.file.Kernels, payloads[2*i], e, w.in.tree.textual); err != nil {
			return err
		}
		var units []uint32
		units, err = w.decodeRows(w.in, &w.units, payloads[2*i+1], e, 0, e.rows)
		for j := 0; j < len(l.ends) && err == nil; j++ {
			own := units[l.rank(j):l.rank(j+1)]
			if w.in.tree.textual {
				err = w.visit(w.keyOf(0, l.texts.At(j)), own)
			} else {
				err = w.visit(w.keyOf(int64(l.numbers[j]), nil), own)
			}
		}
	}
	return err
}

func (w *walker) set(key []byte, at ref) error {
	dir, err := w.directory(w.in, at)
	if err != nil {
		return err
	}
	const containersAtOnce = 64
	var chunk [chunkWords]uint64
	for first := 0; first < len(dir.blocks); first += containersAtOnce {
		containers, err := w.inOrder(dir.blocks[first:min(len(dir.blocks), first+containersAtOnce)])
		for i := 0; i < len(containers) && err == nil; i++ {
			clear(chunk[:])
			if err = toggle(w.file.Kernels, &chunk, containers[i]); err != nil {
				return err
			}
			bits, base := selection.Bitmap(chunk[:]), int64(dir.numbers[first+i])*ChunkRows
			if base+int64(bits.Last()) >= w.in.units() {
				return damaged("a container has rows beyond the last")
			}
			w.units = w.units[:0]
			for row := bits.Next(0); row >= 0; row = bits.Next(row + 1) {
				w.units = append(w.units, uint32(base)+uint32(row))
			}
			err = w.visit(key, w.units)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
