// Package metrics counts a scan's work where it happens.
package metrics

import "sync/atomic"

// Metric names a counter.
type Metric int

// The counters. From these lines, go generate writes winnow.Metrics with the same
// comments, Names, and the lists of the Spark connector. Spark shows a metric as the sum
// of its driver's count and its tasks', unless the comment at the line's end says otherwise.
const (
	RowsReturned Metric = iota // not in Spark
	ElapsedNs                  // not in Spark
	// ReadRequests counts ranged reads, and on a remote store listings and checks of a version.
	ReadRequests
	BytesRead
	BytesDecompressed
	// PagesRead and PagesDecompressed include dictionary pages.
	PagesRead // not in Spark
	PagesDecompressed
	FootersParsed

	// FilesTotal counts the files listed, so not those in a folder that was pruned.
	// In a Paimon table it counts the snapshot's data files.
	FilesTotal // Spark's driver
	// FilesPlanned counts those that their paths, manifests or an index did not rule out.
	FilesPlanned // Spark's driver
	// FilesPrunedIndex counts those that an index ruled out before they were opened.
	FilesPrunedIndex
	// FilesSkipped counts planned files that were passed over with a warning.
	FilesSkipped
	// ManifestsTotal counts those of a Paimon snapshot. Neither it nor
	// ManifestsOpened counts the lists of manifests, and what the cache holds is not opened.
	ManifestsTotal         // Spark's driver
	ManifestsOpened        // Spark's driver
	ManifestSidecarsOpened // Spark's driver

	// GroupsTotal counts the row groups of the files opened. It is the sum of the metrics below.
	GroupsTotal
	GroupsRead
	// GroupsAnsweredMetadata needed no page, as in a count that metadata proves.
	GroupsAnsweredMetadata
	GroupsPrunedStatistics
	GroupsPrunedBloomFilter
	GroupsPrunedDictionary
	GroupsPrunedPageIndex
	GroupsPrunedIndex
	// GroupsPrunedCache are known, from an earlier scan, to hold no match.
	GroupsPrunedCache
	// GroupsPrunedLimit were not reached before the scan ended.
	GroupsPrunedLimit
	count
)

// Counters is safe for concurrent use.
type Counters [count]atomic.Int64

// Add counts n.
func (c *Counters) Add(m Metric, n int64) {
	if n != 0 {
		c[m].Add(n)
	}
}

// Get returns the count so far.
func (c *Counters) Get(m Metric) int64 { return c[m].Load() }

// Absorb moves other's counts to c.
func (c *Counters) Absorb(other *Counters) {
	for m := range other {
		if other[m].Load() != 0 {
			c[m].Add(other[m].Swap(0))
		}
	}
}
