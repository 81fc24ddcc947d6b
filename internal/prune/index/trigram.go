package index

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/winnow/winnow/internal/expr/predicate"
)

// A trigram is three bytes in a row of a value, with A to Z in lower case, as a
// big-endian number. A value that holds a text holds all its trigrams, so their
// units are candidates, which the scan then tests.

// Fold gives the byte that stands for another in a trigram.
func Fold(b byte) uint32 {
	if b-'A' < 26 {
		b += 'a' - 'A'
	}
	return uint32(b)
}

// FoldedForm returns a second spelling of a value whose trigrams must be indexed too, or nil.
// Two letters outside ASCII have their lower case inside it, and ILIKE finds them by that.
func FoldedForm(value []byte) []byte {
	const dottedI, kelvin = "\u0130", "\u212a"
	if !bytes.Contains(value, []byte(dottedI)) && !bytes.Contains(value, []byte(kelvin)) {
		return nil
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(value, []byte(dottedI), []byte("i")), []byte(kelvin), []byte("k"))
}

// trigramsOf returns, in order, the trigrams that a value with all the needles must have.
func trigramsOf(needles []predicate.Needle) (trigrams []int64) {
	const plenty = 64
	for _, needle := range needles {
		for text := needle.Text; len(text) >= 3; text = text[1:] {
			// Outside ASCII, a value's bytes may be those of another case.
			if !needle.Fold || text[0]|text[1]|text[2] < utf8.RuneSelf {
				trigrams = append(trigrams, int64(Fold(text[0])<<16|Fold(text[1])<<8|Fold(text[2])))
			}
		}
	}
	trigrams = trigrams[max(0, len(trigrams)-plenty):] // texts differ most at their ends
	slices.Sort(trigrams)
	return slices.Compact(trigrams)
}

// CountTrigrams returns how many trigrams a test would look up. It is 0 if trigrams cannot narrow the test's rows.
func CountTrigrams(test *predicate.Test) (n int) {
	for _, needles := range test.Needles() {
		each := len(trigramsOf(needles))
		if each == 0 {
			return 0
		}
		n += each
	}
	return n
}

// lookupTrigrams finds the rarest trigrams of a test.
func (s *Segment) lookupTrigrams(in *Section, test *predicate.Test) (*Answer, error) {
	a, units := &Answer{Section: in, segment: s}, float64(max(in.units(), 1))
	// A trigram is in far more units than rows, so it takes more of them to rule one out, and each is cheaper to read.
	most, commonest := 8, 0.5
	if in.Grain > 0 {
		most, commonest = 48, 0.9
	}
	for _, needles := range test.Needles() {
		spans, err := s.findTrigrams(in, trigramsOf(needles))
		if err != nil {
			return nil, err
		}
		var chosen []*postings
		share := 1.0
		for i, each := range spans {
			// Trigrams of one text come together more often than by chance.
			part := float64(each.to-each.from) / units
			const enough = 0.01
			if i == 0 {
				share = part
			} else if i == most || part > commonest || share*units < enough {
				break
			} else {
				share *= math.Sqrt(part)
			}
			p, err := s.locate(in, spans[i:i+1])
			if err != nil {
				return nil, err
			}
			chosen = append(chosen, p)
			cost := s.costOf(p)
			a.Cost.Once += (cost.Once+cost.PerWindow)/s.overlap() + cost.PerRow*units
		}
		if chosen != nil {
			a.alternatives, a.Values = append(a.alternatives, chosen), a.Values+int64(len(chosen))
			a.Rows = min(a.Rows+share*float64(s.Rows), float64(s.Rows))
		}
	}
	return a, nil
}

// findTrigrams returns each trigram's ranks, the rarest first, or nothing if some trigram is in no value.
func (s *Segment) findTrigrams(in *Section, trigrams []int64) ([]span, error) {
	spans := make([]span, len(trigrams))
	err := s.each(len(trigrams), func(i int) error {
		found := search{Segment: s, in: in, prove: func(low, high *predicate.Key) predicate.Verdict {
			switch {
			case low.Number > trigrams[i] || high != nil && high.Number < trigrams[i]:
				return predicate.NoRow
			case high != nil && low.Number == high.Number:
				return predicate.EveryRow
			}
			return predicate.Unknown
		}}
		err := found.run()
		if len(found.spans) > 0 {
			spans[i] = found.spans[0]
		}
		return err
	})
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.to-a.from, b.to-b.from) })
	if err != nil || spans[0].to == spans[0].from {
		return nil, err
	}
	return spans, nil
}

// fillCandidates sets, in an empty window, the units that have all the trigrams of an alternative.
func (a *Answer) fillCandidates(w Window) error {
	s := a.segment
	for _, all := range a.alternatives {
		inAll, err := s.scratch(len(w.Bits))
		if err != nil {
			return err
		}
		inAll.Fill(64*len(inAll), true)
		var mu sync.Mutex
		err = s.each(len(all), func(i int) error {
			mu.Lock()
			first, last := inAll.Next(0), inAll.Last()
			mu.Unlock()
			if first < 0 {
				return nil
			}
			if err := s.load(all[i]); err != nil {
				return err
			}
			one, err := s.scratch((last/ChunkRows - first/ChunkRows + 1) * chunkWords)
			if err != nil {
				return err
			}
			defer s.release(one)
			err = s.togglePostings(Window{first / ChunkRows, one}, all[i])
			mu.Lock()
			defer mu.Unlock()
			inAll[first/ChunkRows*chunkWords:][:len(one)].And(one)
			return err
		})
		w.Bits.Or(inAll)
		s.release(inAll)
		if err != nil {
			return err
		}
	}
	return nil
}
