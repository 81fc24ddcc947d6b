package scan

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow/internal/metrics"
	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/internal/plan"
	"github.com/winnow/winnow/internal/rank"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/internal/source"
	"github.com/winnow/winnow/internal/table"
)

// search finds the positions of the best rows. It works in waves that grow, so
// that little is read before the N-th value can rule the rest out.
type search struct {
	scan, computing *Scan
	best            *rank.Best
	limit           int64
	winners         *winners

	// files is in source order. The two queues are in that of their bounds.
	files    []searchedFile
	unopened []*searchedFile
	waiting  []*candidate
	held     atomic.Int32
	mu       sync.Mutex // guards waiting while files are opened
}

// searchedFile is a file, or a table.Computed, that may hold a winner.
type searchedFile struct {
	fileTask
	bound rank.Entry
	// held: the search keeps it open. Otherwise file only says which version was planned.
	held bool
}

// candidate is a row group that statistics have left, or with no plan a whole table.Computed.
type candidate struct {
	from  *searchedFile
	plan  plan.Group
	rows  int64
	bound rank.Entry
}

// mostHeld is how many files stay open from one visit to the next.
const mostHeld = 64

func newSearch(parent *Scan, files []table.File, w *winners) *search {
	s := &search{scan: parent.searching.borrow(true), limit: parent.query.Limit, winners: w, files: make([]searchedFile, len(files))}
	s.best = rank.NewBest(parent.order, s.limit, parent.env.Budget)
	order := make([]rank.Stored, len(parent.order))
	for i, f := range parent.orderFields() {
		order[i] = parent.order[i].Stored(f, parent.query.Filter.AssumeNoNaN)
	}
	for i := range files {
		f := &s.files[i]
		f.scan, f.entry = s.scan, &files[i]
		f.bound = rank.NewEntry(boundOfEntry(f.entry, order, parent.env.Disabled), rank.Position{File: i})
		if f.entry.Computed == nil {
			s.unopened = append(s.unopened, f)
			continue
		}
		if parent.report != nil {
			parent.report.computed.Add(1)
		}
		if s.waiting = append(s.waiting, &candidate{from: f, bound: f.bound}); s.computing == nil {
			s.computing = parent.computing().borrow(true)
		}
	}
	slices.SortFunc(s.unopened, func(a, b *searchedFile) int { return a.bound.Compare(&b.bound) })
	s.sortWaiting()
	return s
}

func (s *search) sortWaiting() {
	slices.SortFunc(s.waiting, func(a, b *candidate) int { return a.bound.Compare(&b.bound) })
}

// boundOfEntry uses what is known of a file before it is opened. order has the table's own fields.
func boundOfEntry(entry *table.File, order []rank.Stored, disabled plan.Stages) (key []byte) {
	partition := entry
	if entry.Computed != nil { // its files are all of one
		partition = &entry.Computed.Runs[0][0].File
	}
	for i, known := 0, true; i < len(order) && known; i++ {
		var summary parquet.Summary
		switch f := order[i].Field; {
		case f.Virtual() && !f.IsFallback() && schema.ConstantIndex(f.Leaf) >= 0 && !disabled.Has(plan.Partition):
			summary = f.Leaf.SummaryOf(partition.Constant(f.Leaf))
		case entry.Summaries != nil:
			summary = entry.Summaries[i]
		default:
			return key
		}
		key, known = order[i].AppendBound(key, summary)
	}
	return key
}

func (s *search) run() error {
	growth := 4
	if s.remote() { // each wave is some round trips
		growth = 16
	}
	for files, groups := 1, 0; ; {
		s.dropBeaten()
		var wave []task
		switch {
		case len(s.unopened) > 0 && (len(s.waiting) == 0 || s.unopened[0].bound.Compare(&s.waiting[0].bound) < 0):
			wave, files = s.filesWave(files), min(files*growth, len(s.files))
		case len(s.waiting) > 0:
			if groups == 0 {
				groups = s.firstWave()
			}
			wave, groups = s.groupsWave(groups), min(groups*growth, 1<<20)
		default:
			return nil
		}
		before := len(s.waiting)
		if err := s.scan.scheduler.runAll(wave, func(result) error { return nil }); err != nil {
			return err
		}
		if len(s.waiting) > before {
			s.sortWaiting()
		}
	}
}

func (s *search) remote() bool { return s.scan.scheduler.waiters > 0 }

func (s *search) dropBeaten() {
	for n := len(s.unopened); n > 0 && s.best.Beats(&s.unopened[n-1].bound); n-- {
		s.unopened = s.unopened[:n-1]
	}
	for n := len(s.waiting); n > 0 && s.best.Beats(&s.waiting[n-1].bound); n-- {
		s.waiting[n-1].passOver()
		s.waiting = s.waiting[:n-1]
	}
}

// filesWave opens the n best files, and all others that might be as good.
func (s *search) filesWave(n int) (wave []task) {
	for i, f := range s.unopened {
		if i >= n && f.bound.Key != s.unopened[i-1].bound.Key {
			break
		}
		wave = append(wave, &surveyTask{s, f})
	}
	s.unopened = s.unopened[len(wave):]
	return wave
}

// firstWave returns how many row groups are likely to give N rows.
func (s *search) firstWave() (n int) {
	for rows := int64(0); n < len(s.waiting) && rows < s.limit; n++ {
		c := s.waiting[n]
		if len(c.plan.Steps) > 0 && s.remote() { // there is no telling, and a wave that finds nothing is dear
			return max(n+1, source.RemoteRequests/8)
		}
		if c.from.entry.Computed != nil {
			return n + 1
		}
		rows += c.plan.Rows.Count()
	}
	return n
}

// groupsWave visits up to n candidates, as far as no file that is still closed might be better.
func (s *search) groupsWave(n int) (wave []task) {
	for _, c := range s.waiting[:min(n, len(s.waiting))] {
		if len(wave) > 0 && len(s.unopened) > 0 && s.unopened[0].bound.Key < c.bound.Key {
			break
		}
		if computed := c.from.entry.Computed; computed != nil {
			wave = append(wave, &keepTask{computedTask: computedTask{scan: s.computing, plan: computed}, search: s, candidate: c})
		} else {
			wave = append(wave, &visitTask{search: s, candidate: c})
		}
	}
	s.waiting = s.waiting[len(wave):]
	return wave
}

func (s *search) close() {
	s.scan.scheduler.stop()
	for _, c := range s.waiting {
		c.passOver()
	}
	for i := range s.files {
		if f := &s.files[i]; f.held {
			s.scan.noteFailure(f.file.Release())
		}
	}
	s.best.Close()
}

// passOver counts a candidate that is left unread.
func (c *candidate) passOver() {
	f := c.from
	if f.entry.Computed != nil { // its files were never opened
		return
	}
	f.scan.env.Metrics.Add(metrics.GroupsPrunedLimit, 1)
	if trace := f.scan.env.Trace; trace != nil {
		trace.Planned(f.file.Name(), &plan.Group{Index: c.plan.Index, Outcome: metrics.GroupsPrunedLimit}, c.rows)
	}
}

// surveyTask opens a file, and makes candidates of its row groups.
type surveyTask struct {
	search *search
	from   *searchedFile
}

func (t *surveyTask) estimate() (float64, int64) { return fileCost, 0 }
func (t *surveyTask) discard()                   {}

func (t *surveyTask) step() (r result, next []task, err error) {
	s, f := t.search, t.from
	if err = s.scan.env.Ctx.Err(); err == nil {
		err = f.open()
	}
	if f.file == nil {
		return r, nil, err
	}
	var found []*candidate
	var key []byte
	for f.plan.Left() > 0 {
		groups := f.nextGroups(nil)
		all := make([]candidate, 0, len(groups))
		for i := range groups {
			g := &groups[i]
			if len(g.Rows) == 0 {
				f.conclude(g)
				continue
			}
			key = f.appendBound(key[:0], g, -1, parquet.Summary{})
			bound := rank.NewEntry(key, rank.Position{File: f.bound.File, Row: g.FirstRow})
			all = append(all, candidate{f, *g, f.file.Footer.GroupRows[g.Index], bound})
			found = append(found, &all[len(all)-1])
			s.scan.parent.report.note(&f.fileTask, g)
		}
	}
	if f.held = len(found) > 0 && (f.entry.Opened != nil || s.held.Add(1) <= mostHeld); !f.held {
		opened := f.file
		f.file, f.plan = opened.Again(), plan.File{}
		s.scan.noteFailure(opened.Release())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = append(s.waiting, found...)
	return r, nil, nil
}

// reopen returns the file, for tasks of the given scan. The caller releases its source.File.
func (f *searchedFile) reopen(s *Scan) (*fileTask, error) {
	t := f.fileTask
	if t.scan = s; s != f.scan {
		if err := t.bind(f.file.Name()); err != nil {
			return nil, err
		}
	}
	if f.held {
		t.file.Retain()
		return &t, nil
	}
	t.file = f.file.Again()
	if _, err := t.file.LoadFooter(s.env.SchemaOptions); err != nil {
		s.noteFailure(t.file.Release())
		return nil, err
	}
	return &t, nil
}

// appendBound gives the bound of a row group, or of a page of the order's paged-th column.
func (t *fileTask) appendBound(key []byte, g *plan.Group, paged int, page parquet.Summary) []byte {
	for i, known := 0, true; i < len(t.binding.order) && known; i++ {
		stored, summary := &t.binding.order[i], page
		if i != paged {
			summary = t.summary(g, stored.Field.Leaf)
		}
		key, known = stored.AppendBound(key, summary)
	}
	return key
}

// summary returns what the stages that are enabled know of a column in a row group.
func (t *fileTask) summary(g *plan.Group, leaf *parquet.Leaf) (s parquet.Summary) {
	switch disabled := t.scan.env.Disabled; {
	case leaf == nil:
	case leaf.Virtual() && leaf != schema.RowField.Leaf:
		if !disabled.Has(plan.Partition) {
			return leaf.SummaryOf(t.entry.Constant(leaf))
		}
	case disabled.Has(plan.Statistics):
	case leaf.Virtual():
		last := g.FirstRow + t.file.Footer.GroupRows[g.Index] - 1
		return parquet.Summary{Facts: parquet.HasMin | parquet.HasMax | parquet.NoNulls, Min: g.FirstRow, Max: last}
	default:
		return t.file.Footer.GroupSummary(g.Index, leaf)
	}
	return s
}
