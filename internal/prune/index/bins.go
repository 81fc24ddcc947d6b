package index

import (
	"math/bits"
	"slices"
)

// Bins keep a wide range of numbers cheap. They cut the ranks into parts of
// about one size, and bit slices give each row's bin: slice j has the rows whose
// bin's number has bit j. A range is then the nearest whole bins, with the rows
// between their edges and its own flipped. A section without slices has one bin.
const mostBins = 64

func (s *Section) sliceCount() int { return bits.Len(uint(len(s.bins) - 1)) }

func (s *Section) allBins() uint64 { return 1<<len(s.bins) - 1 }

func (s *Section) bin(i int) span {
	if i+1 < len(s.bins) {
		return span{s.bins[i], s.bins[i+1]}
	}
	return span{s.bins[i], s.tree.rows}
}

func (s *Section) binSpans(set uint64) (spans []span) {
	for i := range s.bins {
		if set>>i&1 != 0 {
			spans = append(spans, s.bin(i))
		}
	}
	return spans
}

// binChoices returns the sets of bins from which it may pay to start.
func (s *Section) binChoices(passing []span, values int64) []uint64 {
	if s.overlapping() { // a unit that has a key which fails may have another that passes
		return []uint64{0}
	}
	rows := countRanks(passing)
	plain := uint64(0)
	if rows > s.tree.rows/2 {
		plain, rows, values = s.allBins(), s.tree.rows-rows, s.tree.values-values
	}
	var nearest uint64
	for i := range s.bins {
		bin, inside := s.bin(i), int64(0)
		for len(passing) > 0 && passing[0].from < bin.to {
			inside += min(passing[0].to, bin.to) - max(passing[0].from, bin.from)
			if passing[0].to > bin.to {
				break
			}
			passing = passing[1:]
		}
		if 2*inside > bin.to-bin.from {
			nearest |= 1 << i
		}
	}
	const fewValues = 64
	if rows > s.tree.rows/4 && values > fewValues { // not worth pricing
		return []uint64{nearest}
	}
	return slices.Compact([]uint64{plain, nearest})
}

func (a *Answer) sliced() bool { return a.bins != 0 && a.bins != a.Section.allBins() }

// fillBins sets, in an empty window, the rows of the answer's bins.
func (a *Answer) fillBins(w Window) error {
	if !a.sliced() {
		w.Bits.Fill(64*len(w.Bits), a.bins != 0)
		return nil
	}
	// The slices are one row set, in which those of a chunk are neighbours.
	s, count := a.segment, a.Section.sliceCount()
	work, err := s.scratch(count*len(w.Bits) + chunkWords)
	if err != nil {
		return err
	}
	defer s.release(work)
	sliced, atLeast := Window{count * w.First, work[chunkWords:]}, (*[chunkWords]uint64)(work)
	if err := s.toggleSets(sliced, a.Section, a.slices); err != nil {
		return err
	}
	// Membership flips at the first bin of each run, and after its last.
	edges := (a.bins ^ a.bins<<1) & a.Section.allBins()
	w.Bits.Fill(64*len(w.Bits), edges&1 != 0)
	for chunk := w.First; chunk < w.end(); chunk++ {
		for rest := edges &^ 1; rest != 0; rest &= rest - 1 {
			bin := bits.TrailingZeros64(rest)
			lowest := bits.TrailingZeros(uint(bin))
			*atLeast = *sliced.chunk(count*chunk + lowest)
			for j := lowest + 1; j < count; j++ {
				combine(atLeast, sliced.chunk(count*chunk+j), bin>>j&1 != 0)
			}
			xor(w.chunk(chunk)[:], atLeast[:])
		}
	}
	return nil
}

func combine(dst, src *[chunkWords]uint64, and bool) {
	if and {
		for i := range dst {
			dst[i] &= src[i]
		}
		return
	}
	for i := range dst {
		dst[i] |= src[i]
	}
}
