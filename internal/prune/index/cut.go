package index

import "math"

// Random keys, such as hashes and UUIDs, take as much room in order as they do in their column, and their rows come on
// top. Their first bits tell them apart just as well, so a section may hold only those, and its matches are then verified.

// UsualBits is how much of a random key is kept. An absent key then meets a stored one about once in four million
// lookups, in a segment of 2^26 rows. It does not depend on the rows so far, since a merge can never restore what was cut.
// FewestBits is for numbers that compress well in their column, as prices do, and makes that once in 64.
const UsualBits, FewestBits = 48, 32

// spacing is how far apart the rare keys of a section lie.
type spacing struct {
	// apart counts keys by the bits in their distance from the last, or by the length at which they differ from it.
	apart [256]int64
	keys  int64
	// text is what the keys add to those before, and stored what that came to.
	text, stored int64
}

func (s *spacing) add(distance int) {
	s.apart[min(distance, len(s.apart)-1)]++
	s.keys++
}

func (s *spacing) quantile(share float64) int {
	left := share * float64(s.keys)
	for distance, keys := range s.apart {
		if left -= float64(keys); left <= 0 {
			return distance
		}
	}
	return len(s.apart) - 1
}

// SafeCut returns, after EndKeys, a cut at which nearly all of the section's keys stay far apart, and
// about how many bytes that saves. The keys must not have been cut already.
func (t *TreeWriter) SafeCut(keptBits float64) (cut int, saving int64) {
	s := &t.spacing
	if s.keys == 0 {
		return 0, 0
	}
	margin := keptBits - min(28, math.Log2(float64(s.keys)))
	if !t.textual {
		cut = max(0, s.quantile(0.25)-int(math.Ceil(margin)))
		return cut, s.keys * int64(cut) / 8
	}
	bitsInByte := 8 * float64(s.stored) / float64(max(s.text, 1))
	differing, tail := s.quantile(0.99), int(min(math.Ceil(margin/bitsInByte), mostLeafText))
	if differing == len(s.apart)-1 || differing+tail > mostLeafText {
		return 0, 0
	}
	kept := s.keys * int64(differing-s.quantile(0.5)+1+tail)
	return differing + tail, max(0, int64(float64(s.text-kept)*bitsInByte/8))
}

// CutKey returns what a section with some cut stores of a key. A number is changed in place.
func CutKey(key []byte, textual bool, cut int) []byte {
	switch {
	case cut == 0:
		return key
	case textual:
		return key[:min(len(key), cut)]
	}
	return AppendNumberKey(key[:0], NumberKey(key)>>cut)
}

// Coarser returns the cut that keeps less, of two.
func Coarser(textual bool, a, b int) int {
	if textual && a > 0 && b > 0 {
		return min(a, b)
	}
	return max(a, b)
}
