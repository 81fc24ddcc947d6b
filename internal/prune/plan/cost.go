package plan

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/read/column"
)

// This file is the cost model; indexcost.go adds the costs of indexes. Skipping has a
// price, and each choice here weighs it against the likely saving, in nanoseconds. Only
// the costs' order of magnitude matters, and a wrong guess costs time, never rows.
const (
	// DecodeCost is the cost of decompressing and decoding a byte.
	DecodeCost = 0.4
	probeCost  = 30
	// testCost is the cost of testing a row once its page is decompressed.
	testCost = 0.2

	usualPageRows = column.UsualPageRows
)

// pruneRate counts how often a stage has been tried in this scan, and how often it pruned.
type pruneRate struct{ tries, wins atomic.Int64 }

func (r *pruneRate) add(won bool) {
	r.tries.Add(1)
	if won {
		r.wins.Add(1)
	}
}

// chance estimates how likely the next try is to prune. It starts at 1, and falls with each failure.
func (r *pruneRate) chance() float64 { return float64(r.wins.Load()+2) / float64(r.tries.Load()+2) }

// groupSize returns the stored and the uncompressed size of the columns that the group's scan reads.
func (e *evidence) groupSize() (stored, uncompressed int64) {
	seen := map[*parquet.Leaf]bool{}
	e.eachChunk(func(c *column.Chunk) {
		if !seen[c.Leaf] {
			seen[c.Leaf] = true
			stored, uncompressed = stored+c.Pages.Length, uncompressed+c.UncompressedSize
		}
	})
	return stored, uncompressed
}

// crowd guesses how many row groups go through a stage together. They wait for
// one round trip between them, but each pays for its own bytes.
func (e *evidence) crowd() int64 {
	return int64(max(1, e.plan.Peers)) * max(1, e.group.File.Metrics.Get(metrics.FilesPlanned))
}

// outweighsRoundTrip reports whether a wave of requests that may spare so many
// groups like this one is worth the wait. About half of such waves spare nothing.
func (e *evidence) outweighsRoundTrip(groups int64) bool {
	stored, _ := e.groupSize()
	return stored > e.group.File.Price().RoundTrip()/2/groups
}

// roundTripPays reports whether a remote group is big enough for one more wave
// of requests. However large the crowd, each request has a price of its own.
func (e *evidence) roundTripPays() bool {
	const overlap = 16
	return e.outweighsRoundTrip(min(e.crowd(), overlap))
}

// mostProbes returns the number of keys beyond which a chunk's bloom filter would
// nearly always admit one by chance, or take longer to probe than the chunk to scan.
func mostProbes(c *column.Chunk) int {
	falsePositives := 0.01 // what writers aim for
	if c.Bloom.Length > 0 && c.Values > 0 {
		bitsEach := 8 * float64(c.Bloom.Length) / float64(c.Values)
		const blockPenalty = 2.5 // of a split-block filter over a classic one
		falsePositives = min(falsePositives, blockPenalty*math.Pow(1-math.Exp(-8/bitsEach), 8))
	}
	return int(max(64, min(2/falsePositives, DecodeCost*float64(c.UncompressedSize)/probeCost)))
}

func (e *evidence) bloomPays(c *column.Chunk, hashes []uint64) bool {
	price, probes := e.group.File.Price(), len(hashes)
	if e.group.File.Remote() {
		if e.group.Fetched.Holds(c.WantBloom(nil, hashes)...) {
			return true
		}
		bytes := min(int64(probes)*price.Gap(), max(c.Bloom.Length, price.Gap()))
		return e.roundTripPays() && float64(bytes) <= e.blooms.chance()*float64(max(c.Pages.Length, price.Gap()))
	}
	if probes <= 16 {
		return true
	}
	cost := float64(probes)*probeCost + min(price.Of(probes, 0), price.Of(1, c.Bloom.Length))
	return cost < e.blooms.chance()*(price.Of(2, c.Pages.Length)+DecodeCost*float64(c.UncompressedSize))
}

// dictionaryIsCheap reports whether a chunk's dictionary costs about what probing its bloom filter does.
func dictionaryIsCheap(c *column.Chunk) bool {
	const cheap = 8 << 10
	return c.Pages.Length <= cheap || c.DictionarySize > 0 && c.DictionarySize <= cheap
}

// dictionaryPays reports whether reading a dictionary to prune is worth its cost. On a local disk
// it always is, since the filter would read the dictionary anyway. A remote dictionary must not
// be most of the bytes that it can save, and in a small row group it is fetched with the pages.
func (e *evidence) dictionaryPays(c *column.Chunk) bool {
	if !e.group.File.Remote() || e.group.Fetched.Holds(c.WantDictionary(nil)...) {
		return true
	}
	stored, _ := e.groupSize()
	return e.outweighsRoundTrip(e.crowd()) && c.DictionarySize <= max(stored/2, e.group.File.Price().Gap())
}

// FetchesOutputsEarly reports whether a remote group's output columns should be
// fetched along with its filter's. Waiting for the filter costs a round trip,
// and saves the pages in which no row passes.
func (p *Planner) FetchesOutputsEarly(group *column.Group, g *Group) bool {
	e := evidence{Planner: p, group: group, plan: g}
	candidates := g.Rows.Count()
	if p.Disabled.Has(LateMaterialization) || candidates < group.Rows/4 || !e.roundTripPays() {
		return true
	}
	// Without offset indexes, only a group with no match at all is spared. When
	// statistics have singled one out, it most likely has the rows that are sought.
	const few = 2
	if e.crowd() <= few && !e.outputsHaveIndexes() {
		return true
	}
	expected := float64(candidates)
	for _, step := range g.Steps {
		expected *= step.Share
	}
	return expected >= 4*math.Ceil(float64(candidates)/usualPageRows)
}

func (e *evidence) outputsHaveIndexes() bool {
	return !e.Disabled.Has(PageIndex) && slices.ContainsFunc(e.Outputs, func(leaf *parquet.Leaf) bool {
		c, err := e.group.Chunk(leaf)
		return err == nil && c.OffsetIndex.Length > 0
	})
}

// Meter measures one conjunct over a scan.
type Meter struct{ nanos, spanned, tested, passed atomic.Int64 }

// Add records that testing some selected rows, within a span of rows, took so long and left so many.
func (m *Meter) Add(nanos, spanned int64, tested, passed int) {
	m.nanos.Add(nanos)
	m.spanned.Add(spanned)
	m.tested.Add(int64(tested))
	m.passed.Add(int64(passed))
}

// Estimate returns a step's cost for each row, and the part of the rows that pass it.
// Until the step has been measured, sizes, bounds and the dictionary stand in.
func (m *Meter) Estimate(group *column.Group, step *Step, isOutput func(*parquet.Leaf) bool) (cost, share float64) {
	if spanned := m.spanned.Load(); spanned > 0 {
		return float64(m.nanos.Load()) / float64(spanned), float64(m.passed.Load()) / float64(m.tested.Load()+1)
	}
	share = step.Share
	step.Node.Leaves(func(leaf *parquet.Leaf) {
		if leaf.Virtual() {
			return
		}
		cost += testCost
		// The only page of an output column is decompressed whichever test goes first.
		if c, err := group.Chunk(leaf); err == nil && (c.DataPages != 1 || !isOutput(leaf)) {
			cost += DecodeCost * float64(c.UncompressedSize) / float64(group.Rows)
		}
	})
	switch test := step.Node.Test; {
	case step.Node.Op != predicate.Column:
	case test.OnValues() != predicate.Unknown:
		cost = min(cost, DecodeCost) // levels alone
	case share == 0 && !test.Field.Virtual():
		share = test.Share(group.File.Footer.GroupSummary(group.Index, test.Field.Leaf))
	}
	if share == 0 {
		share = 0.5
	}
	return cost, share
}
