package indexer

import "math/bits"

// move takes a file's units, from one up to another, to where they begin in a new section.
type move struct{ from, to, start int64 }

// renumbering gives the units of one section their numbers in another, whose grain may be coarser.
type renumbering struct {
	moves   []move
	coarser int
	// nearest has, for each 1<<step units, the first move that ends after they begin.
	nearest []int32
	step    int
}

// newRenumbering takes moves that ascend.
func newRenumbering(moves []move, coarser int) *renumbering {
	end := moves[len(moves)-1].to
	r := &renumbering{moves: moves, coarser: coarser, step: bits.Len64(uint64(end / int64(4*len(moves))))}
	for i, m := range moves {
		for int64(len(r.nearest))<<r.step < m.to {
			r.nearest = append(r.nearest, int32(i))
		}
	}
	return r
}

// apply renumbers some units in place, and drops those that no move takes.
func (r *renumbering) apply(units []uint32) []uint32 {
	kept, end := units[:0], r.moves[len(r.moves)-1].to
	for _, unit := range units {
		if int64(unit) >= end {
			break
		}
		i := r.nearest[unit>>r.step]
		for r.moves[i].to <= int64(unit) {
			i++
		}
		if m := &r.moves[i]; int64(unit) >= m.from {
			kept = append(kept, uint32(m.start+(int64(unit)-m.from)>>r.coarser))
		}
	}
	return kept
}
