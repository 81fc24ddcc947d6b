package plan

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/codec"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/column"
)

// These price a scan against an index, in nanoseconds. bench/indexes.py shows how well.
const (
	directCost    = 12e3 // to fetch one value that lies ready
	chunkCost     = 5e3  // to start on a column chunk
	windowCost    = 0.03 // for each row that an index's bitmaps span
	selectionCost = 0.07 // for each row in play, to turn them into a selection
	// To test a row's value, by its kind.
	numberCost, codeCost, patternCost, textCost = 0.4, 0.9, 3, 20
	expressionCost                              = 40   // to read a row's inputs and evaluate an expression
	pickCost                                    = 4    // to pick a row out from among those not in play
	copyCost                                    = 0.15 // for each byte of a local page, which unlike a footer is seldom in the CPU's cache
	// remoteStreams is how many times one connection's bandwidth a scan is taken to get.
	remoteStreams = 4
)

// reach counts the row groups that statistics left, and for each conjunct those in which an index was considered.
type reach struct {
	entered atomic.Int64
	making  sync.Once
	reached []atomic.Int64
}

// groupsAhead guesses in how many of the file's row groups, from this one on, a
// step will be tested. It starts low, since a wrong "no" is mended in the next group.
func (e *evidence) groupsAhead(reached int64) float64 {
	all := len(e.group.File.Footer.GroupRows)
	peers := float64(max(1, e.plan.Peers))
	if peers > parquet.BlockGroups/2 {
		peers *= float64(max(all-e.plan.Index, parquet.BlockGroups)) / parquet.BlockGroups
	}
	peers = min(peers, float64(all-e.plan.Index))
	return 1 + (peers-1)*min(1, float64(reached)/(float64(e.reach.entered.Load())+0.5))
}

// indexableBytes returns the size of the group's chunks that an index might spare testing.
func (e *evidence) indexableBytes() (stored, uncompressed int64) {
	for _, step := range e.plan.Steps {
		eachIndexable(step.Node, func(n *predicate.Node) {
			if c, _ := e.chunk(n.Test); c != nil {
				stored, uncompressed = stored+c.Pages.Length, uncompressed+c.UncompressedSize
			}
		})
	}
	if stored == 0 { // only expressions are left
		return e.groupSize()
	}
	return stored, uncompressed
}

// nearlyDone reports whether statistics have left one row group of many, so
// small that testing it takes no longer than opening and searching a segment.
func (e *evidence) nearlyDone() bool {
	if e.plan.Peers != 1 || len(e.group.File.Footer.GroupRows) <= parquet.BlockGroups || e.reach.entered.Load() > 1 {
		return false
	}
	_, uncompressed := e.indexableBytes()
	return uncompressed <= 128<<10
}

// lookingPays reports whether so much is at stake that a remote index, if
// there is one, would be worth the round trips to find and search it.
func (e *evidence) lookingPays() bool {
	stored, _ := e.indexableBytes()
	const roundTrips, leastInFile = 4, 512 << 10
	file := e.group.File
	inFile := float64(stored) * e.cover() / float64(e.group.Rows) * e.groupsAhead(e.reach.entered.Load()-e.prunedSoFar())
	if !file.Remote() { // the data is local, and only its index is remote
		return inFile > 64<<20
	}
	return inFile > leastInFile && inFile*float64(max(1, file.Metrics.Get(metrics.FilesPlanned))) > roundTrips*float64(file.Price().RoundTrip())
}

func (e *evidence) prunedSoFar() int64 {
	get := e.group.File.Metrics.Get
	return min(e.reach.entered.Load(), get(metrics.GroupsPrunedBloomFilter)+get(metrics.GroupsPrunedDictionary)+get(metrics.GroupsPrunedPageIndex))
}

// cover guesses how many rows lie in the pages that hold the candidate rows.
func (e *evidence) cover() float64 {
	rows, end := int64(0), int64(-usualPageRows)
	for _, span := range e.plan.Rows {
		rows, end = rows+span.To-span.From+min(usualPageRows, span.From-end), span.To
	}
	return float64(min(rows, e.group.Rows))
}

// model prices one test of a step in one row group.
type model struct {
	*evidence
	step   *Step
	test   *predicate.Test
	others []Step
	// rows counts the candidate rows, and covered all the rows of their pages.
	rows, covered float64
	othersShare   float64
	groups        float64
	// chunks has the cost of each whole chunk that has been asked for.
	chunks []chunkPrice
}

type chunkPrice struct {
	chunk *column.Chunk
	nanos float64
	// direct says that a value can be read without decompressing its page.
	direct bool
}

func (e *evidence) model(step *Step, test *predicate.Test, others []Step) *model {
	r := &e.reach
	r.making.Do(func() { r.reached = make([]atomic.Int64, len(e.Conjuncts)) })
	m := &model{evidence: e, step: step, test: test, others: others, rows: float64(e.plan.Rows.Count()), covered: e.cover(), othersShare: 1}
	m.groups = e.groupsAhead(r.reached[step.ID].Add(1))
	for i := range others {
		m.othersShare *= others[i].guess()
	}
	return m
}

// needed returns how many row groups like this one a limit takes, given the test's share.
func (m *model) needed(share float64) float64 {
	if m.Limit <= 0 {
		return math.Inf(1)
	}
	return float64(m.Limit) / (m.rows*share*m.othersShare + 1e-9)
}

// shared returns this group's part of work that is done once, while other threads wait.
func (m *model) shared(nanos, share float64) float64 {
	files := float64(max(1, m.fileIndex.files.Load()))
	groups := min(m.groups*files, max(1, m.needed(share)))
	if file := m.group.File; file.Remote() { // segments wait side by side
		return nanos / groups / min(max(1, float64(file.Metrics.Get(metrics.FilesPlanned))/files), 16)
	}
	const rowsForThread = 1 << 18 // a larger group is split among them
	idle := max(1.5, groups*max(1, m.rows/rowsForThread))
	return nanos * min(float64(m.Indexes.Threads), idle) / groups
}

// byScan returns the cost of the test and the other steps, with the test first or last.
func (m *model) byScan(share float64) float64 {
	rows := m.rows
	cost := min(m.scanTest(rows)+m.scanOthers(rows*m.narrowing(share)), m.scanOthers(rows)+m.scanTest(rows*m.othersShare))
	const firstWindow = 1 << 14
	return cost * min(1, max(m.needed(share), firstWindow/rows))
}

// narrowing returns the part of the rows that the test leaves to other steps.
func (m *model) narrowing(share float64) float64 {
	if m.step.Node.Test != m.test {
		return 1
	}
	return share
}

// afterIndex returns the cost of what is left to do once an index has answered.
// That includes the pages of the matches, if the column is also output.
func (m *model) afterIndex(share float64, a *index.Answer) float64 {
	left := m.rows * m.narrowing(share)
	cost := m.scanOthers(left)
	leaf := m.test.Field.Leaf
	if !a.Exact() { // the rows of a unit lie in one page
		cost += min(m.scanTest(left), m.scanTest(left/float64(int64(1)<<a.Section.Grain))+left*patternCost)
	} else if slices.Contains(m.Outputs, leaf) {
		cost += m.scanLeaf(leaf, left*m.othersShare, 0)
	}
	return cost * min(1, m.needed(share))
}

func (m *model) scanTest(rows float64) float64 {
	if m.test.Field.Virtual() { // it stands for an expression
		return rows * expressionCost
	}
	return m.scanLeaf(m.test.Field.Leaf, rows, 1)
}

func (m *model) scanOthers(rows float64) (cost float64) {
	for i := range m.others {
		m.others[i].Node.Leaves(func(leaf *parquet.Leaf) { cost += m.scanLeaf(leaf, rows, 1) })
	}
	return cost
}

// scanLeaf returns the cost of reaching some of the rows in play, scattered, and testing each so many times.
func (m *model) scanLeaf(leaf *parquet.Leaf, rows, tests float64) float64 {
	if leaf.Virtual() {
		return 0
	}
	c, err := m.group.Chunk(leaf)
	if err != nil {
		return 0
	}
	all := float64(m.group.Rows)
	pages := max(1, m.covered/usualPageRows)
	// A page is decoded only as far as its last row in play.
	touched := m.covered / all * -math.Expm1(-rows/pages) * (rows + 1.2*pages) / (rows + 2*pages)
	dictionary := float64(c.DictionarySize) / float64(max(c.Pages.Length, 1))
	reached := min(rows, 1)
	each := numberCost
	switch coded := c.Coding >= parquet.PerhapsCoded; {
	case coded && dictionary < 0.5, leaf.Width > 0 && c.Coding != parquet.NotCoded:
		each = codeCost
	case leaf == m.test.Field.Leaf && m.test.IsPattern():
		each = patternCost
	case leaf.Domain.Textual():
		each = textCost
	}
	testing := tests * min(rows*(each+pickCost), m.covered*each)
	at := slices.IndexFunc(m.chunks, func(p chunkPrice) bool { return p.chunk == c })
	if at < 0 {
		at, m.chunks = len(m.chunks), append(m.chunks, m.price(c))
	}
	reading := m.chunks[at].nanos * (reached*dictionary + touched*(1-dictionary))
	if m.chunks[at].direct {
		reading = min(reading, rows*directCost)
	}
	return reached*chunkCost + reading + testing
}

// price returns the cost of reading and decompressing a whole chunk.
func (m *model) price(c *column.Chunk) chunkPrice {
	file, compressed := m.group.File, c.Pages.Length <= c.UncompressedSize*19/20
	deltas := c.Coding == parquet.NotCoded && c.UncompressedSize < int64(c.Leaf.Width)*c.Values*3/4
	p := chunkPrice{chunk: c, direct: c.Leaf.Width > 0 && !deltas && !file.Remote()}
	if compressed && c.Hot() {
		p.nanos = copyCost * float64(c.UncompressedSize)
		return p
	}
	p.nanos = (file.Price().Byte + copyCost) * float64(c.Pages.Length)
	if file.Remote() {
		p.nanos /= remoteStreams
	}
	if deltas {
		p.nanos += numberCost * float64(c.Values)
	}
	if compressed {
		work := min(c.UncompressedSize, 2*c.Pages.Length) // long matches are copied at little cost
		p.nanos, p.direct = p.nanos+decompressionCost(c.Codec)*float64(work), false
	}
	return p
}

func decompressionCost(method codec.Codec) float64 {
	switch method {
	case codec.Zstd:
		return 3 * DecodeCost
	case codec.Gzip:
		return 5 * DecodeCost
	case codec.Brotli:
		return 10 * DecodeCost
	}
	return DecodeCost
}
