package plan

import (
	"slices"

	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/read/column"
)

// probes returns the hashes to look for in a chunk's bloom filter, or else the reason not to.
func (e *evidence) probes(c *column.Chunk, test *predicate.Test) ([]uint64, string) {
	switch {
	case c.Bloom.Offset == 0:
		return nil, e.group.File.Footer.WhyNoBloomFilter(&c.Chunk)
	case !e.Disabled.Has(Dictionary) && c.Coding >= parquet.PerhapsCoded && dictionaryIsCheap(c):
		return nil, "the dictionary is exact and no dearer, so it was used instead"
	}
	hashes, ok := test.Hashes(nil, e.summary(test), mostProbes(c))
	switch {
	case !ok && e.Trace != nil && !test.ListsValues():
		return nil, "a bloom filter answers only = and IN"
	case !ok && !test.Field.Leaf.Hashable():
		return nil, "equal values of this type may hash differently"
	case !ok:
		return nil, "among so many keys, one would nearly always pass by chance"
	case !e.bloomPays(c, hashes):
		return nil, "probing would cost more than it is likely to save"
	}
	return hashes, ""
}

// bloomFilters proves that no row holds any of a few values. It says nothing of nulls.
func (e *evidence) bloomFilters() {
	if e.Disabled.Has(Bloom) || e.lacks(func(c *column.Chunk) bool { return c.Bloom.Offset != 0 }) {
		return
	}
	if e.group.File.Remote() {
		var wanted []parquet.Extent
		e.eachTest(func(c *column.Chunk, test *predicate.Test) {
			if hashes, reason := e.probes(c, test); reason == "" {
				wanted = c.WantBloom(wanted, hashes)
			}
		})
		e.fetch(wanted)
	}
	e.apply(e.plan, Bloom, func(step *Step, test *predicate.Test) (predicate.Verdict, string) {
		c, reason := e.chunk(test)
		if c == nil {
			return predicate.Unknown, reason
		}
		hashes, reason := e.probes(c, test)
		if reason != "" {
			return predicate.Unknown, reason
		}
		var answer column.Probe
		answer, e.err = c.Probe(hashes)
		e.blooms.add(answer == column.Absent)
		switch answer {
		case column.Unusable:
			return predicate.Unknown, "the bloom filter is not trusted: it is of an unknown kind, malformed, or lacks a value that the chunk holds"
		case column.Admitted:
			return predicate.Unknown, "the bloom filter admits a key"
		}
		return test.Prove(e.summary(test), predicate.NoRow), "no value matches, but nulls do"
	})
}

// whyNoDictionary gives the reason not to consult a chunk's dictionary, if there is one.
func (e *evidence) whyNoDictionary(c *column.Chunk, test *predicate.Test) string {
	switch {
	case test.OnValues() != predicate.Unknown:
		return "a dictionary says nothing of nulls"
	case c.Coding == parquet.NotCoded:
		return "the column has no dictionary"
	case c.Coding == parquet.PartlyCoded:
		return fellBack
	case !e.runningDeferred && e.indexGoesFirst(c, test):
		e.deferred = append(e.deferred, test)
		return "the column's index was tried first"
	case !e.dictionaryPays(c):
		return "fetching the dictionary would cost more than it can save"
	}
	return ""
}

// deferredDictionaries consults the dictionaries that waited for an index, where the index did not settle the test.
func (e *evidence) deferredDictionaries() {
	// Refuting what an index has left of a step says nothing of the rows that it is sure of.
	for _, step := range e.plan.Steps {
		if len(step.Sure) > 0 || step.verifies {
			eachIndexable(step.Node, func(n *predicate.Node) {
				e.deferred = slices.DeleteFunc(e.deferred, func(other *predicate.Test) bool { return other == n.Test })
			})
		}
	}
	e.runningDeferred = true
	if len(e.deferred) > 0 {
		e.dictionaries()
	}
}

const fellBack = "the dictionary filled up, and later pages do not use it"

// dictionaries tests every distinct value of a chunk. That is sound only when
// each of its pages is proven to use the dictionary.
func (e *evidence) dictionaries() {
	if e.Disabled.Has(Dictionary) {
		return
	}
	remote := e.group.File.Remote()
	if remote {
		var wanted []parquet.Extent
		e.eachTest(func(c *column.Chunk, test *predicate.Test) {
			if (!e.runningDeferred || slices.Contains(e.deferred, test)) && e.whyNoDictionary(c, test) == "" {
				wanted = c.WantDictionary(wanted)
			}
		})
		e.fetch(wanted)
	}
	e.plan.Steps = slices.Clone(e.plan.Steps) // other groups share them, and each has its own Share
	e.apply(e.plan, Dictionary, func(step *Step, test *predicate.Test) (predicate.Verdict, string) {
		if e.runningDeferred && !slices.Contains(e.deferred, test) {
			return predicate.Unknown, ""
		}
		c, reason := e.chunk(test)
		if c != nil {
			reason = e.whyNoDictionary(c, test)
		}
		if reason != "" || c == nil {
			return predicate.Unknown, reason
		}
		var values predicate.Verdict
		var share float64
		values, share, e.err = c.Judge(test)
		if step.Node.Test == test {
			step.Share = share
		}
		if values == predicate.Unknown {
			return values, "some of the dictionary's values match"
		}
		verdict := test.Prove(e.summary(test), values)
		if verdict == predicate.Unknown || c.Coding == parquet.WhollyCoded {
			return verdict, "the values all pass or all fail, but nulls may differ"
		}
		if remote {
			e.fetch(c.WantHeaders(nil))
		}
		coded := false
		if e.err == nil {
			if coded, e.err = c.PagesAreCoded(); coded {
				return verdict, ""
			}
		}
		return predicate.Unknown, fellBack
	})
}
