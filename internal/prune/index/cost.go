package index

import "github.com/winnow/winnow/internal/expr/predicate"

// Cost is what reading an answer's rows takes, in nanoseconds.
type Cost struct {
	// Once is paid for the whole segment, on one thread.
	Once float64
	// PerWindow and PerRow are paid wherever rows are asked for.
	PerWindow, PerRow float64
}

// What the parts of a lookup take, besides reading their bytes.
const (
	listedRowCost = 2.5
	missCost      = 2.5 // added where the bitmap outgrows the CPU's cache
	sortedRowCost = 40
	setRowCost    = 1.5
	bitmapRowCost = 0.01 // for each row of a pass over a bitmap
	freshRowCost  = 0.03 // for each row of clearing a bitmap that is not in the CPU's cache
	leafCost      = 2500
	valueCost     = 20 // to decode a text and test it
)

func (c *Cost) add(other Cost) {
	c.Once, c.PerWindow, c.PerRow = c.Once+other.Once, c.PerWindow+other.PerWindow, c.PerRow+other.PerRow
}

// Window returns the cost of reading so many consecutive rows. Chunks are read whole.
func (c Cost) Window(rows, fileRows int64) float64 {
	return c.PerWindow + c.PerRow*float64(min(rows+ChunkRows, fileRows))
}

// Whole is the cost for all of a segment's rows. Threads share the windows, so Once counts double.
func (c Cost) Whole(rows int64) float64 { return 2*c.Once + c.PerWindow + c.PerRow*float64(rows) }

// overlap is how many requests to a remote segment are in flight at once.
func (s *Segment) overlap() float64 {
	if s.file.Remote() {
		return 16
	}
	return 1
}

func (s *Segment) costOfReads(requests int, bytes int64) float64 {
	if requests == 0 {
		return 0
	}
	return s.Price().Request + s.Price().Of(requests-1, bytes)/s.overlap()
}

func (s *Segment) costOf(p *postings) Cost {
	const leavesInRead = 8
	units := float64(p.in.units())
	c := Cost{Once: s.costOfReads((len(p.lists)+leavesInRead-1)/leavesInRead+len(p.sets), p.listBytes)}
	if p.sparse() {
		c.Once += sortedRowCost * float64(p.listed)
	} else {
		const cachedRows = 16 << 20
		each := listedRowCost + missCost*min(units/cachedRows, 3)
		c.Once += each*float64(p.listed) + freshRowCost*units
		c.PerRow = 2 * bitmapRowCost
	}
	// A window's requests wait along with those of other windows.
	c.PerWindow = s.costOfReads(len(p.sets), 0) / s.overlap()
	for _, set := range p.sets {
		share := float64(set.rows) / max(units, 1)
		bytes := s.Price().Byte / s.overlap()
		if share < 1.0/16 {
			c.PerRow += share*(setRowCost+2*bytes) + bitmapRowCost
		} else {
			c.PerRow += 3*bitmapRowCost + bytes/8
		}
	}
	return c
}

func (s *Segment) costOfSlices(in *Section) Cost {
	each := 7*bitmapRowCost + s.Price().Byte/s.overlap()/8
	return Cost{Once: s.costOfReads(1, 0), PerWindow: s.costOfReads(1, 0) / s.overlap(), PerRow: each * float64(in.sliceCount())}
}

// Serves reports whether a section can narrow the rows of a test on its subject.
func (in *Section) Serves(test *predicate.Test) bool {
	if in.Kind == Trigrams {
		return CountTrigrams(test) > 0
	}
	class, _ := test.Class()
	return class != predicate.EachValue || in.Cut == 0
}

// SearchCost guesses, without a read, what looking a test up in a section takes.
func (s *Segment) SearchCost(in *Section, test *predicate.Test) float64 {
	if in.Kind == Trigrams {
		n := CountTrigrams(test)
		return s.costOfReads(n, 0) + leafCost*float64(n)
	}
	values := in.tree.values
	leaves := int(max(values/leafKeys, min(values, in.tree.rows/leafRows)) + 1)
	class, flips := test.Class()
	if class == predicate.EachValue {
		return s.costOfReads(leaves, 8*values) + valueCost*float64(values)
	}
	if class == predicate.Points {
		flips = (flips + 1) / 2
	}
	leaves = min(leaves, flips)
	const pointCost = 200
	return s.costOfReads(leaves, int64(leaves)*leafKeys) + leafCost*float64(leaves) + pointCost*float64(min(int64(flips), values))
}
