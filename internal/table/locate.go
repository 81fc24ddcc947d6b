package table

import (
	"encoding/json"
	"slices"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/storage"
)

// Binder binds a query to a file, given its schema. reading is nil unless the file is an input of a Computed.
// It returns nil if the query cannot be bound, and reports whether the table's schema has a place for all of the file's.
type Binder func(f *File, reading *Reading, stored *schema.Schema) (planner *plan.Planner, fits bool)

// SeeksIndex reports whether it pays to look for an index before opening about so many files of a store.
func (e *Env) SeeksIndex(store storage.Store, files int) bool {
	const fewestRemote = 32
	return e.Indexes != nil && files > 0 && (files >= fewestRemote || e.Indexes.Policy != plan.Auto || !e.Indexes.Finder.Home.Remote(store))
}

// locator finds which files of a plan an index rules out.
type locator struct {
	env   *Env
	bind  Binder
	files []*File
	// readings has one for each file, and is nil if none is an input.
	readings []*Reading
}

// Locate drops from a plan the units that indexes rule out, and gives the files that are left their Hit.
func (p *Plan) Locate(env *Env, bind Binder) {
	l := locator{env: env, bind: bind, files: p.Files()}
	if len(l.files) == 0 || l.files[0].Held != nil || !env.SeeksIndex(l.files[0].Store, weight(l.files)) {
		return
	}
	if len(l.files) != len(p.Units) || slices.ContainsFunc(p.Units, func(u Unit) bool { _, computed := u.(*Computed); return computed }) {
		l.readings = slices.Concat(lists.Map(p.Units, readingsOf)...)
	}
	if replaced := l.search(); replaced { // and so its successor is there
		env.Indexes.Finder.Forget()
		l.search()
	}
	var kept []int
	ruledOut := 0
	for i, unit := range p.Units {
		if f, ok := unit.(*File); ok && f.RuledOut {
			ruledOut++
			continue
		}
		files := unit.Files()
		left := CountLeft(files)
		if ruledOut += len(files) - left; left > 0 {
			kept = append(kept, i)
		}
	}
	env.Metrics.Add(metrics.FilesPrunedIndex, int64(ruledOut))
	if units, ticket := p.Units, p.Ticket; len(kept) < len(units) {
		p.Units = lists.Map(kept, func(i int) Unit { return units[i] })
		p.Ticket = func(unit int) (json.RawMessage, error) { return ticket(kept[unit]) }
	}
}

// weight counts files, and a large one as several.
func weight(files []*File) int {
	const large = 4 << 20
	return lists.Sum(files, func(f *File) int { return 1 + int(max(0, f.Object.Size)/large) })
}

func readingsOf(unit Unit) (readings []*Reading) {
	computed, ok := unit.(*Computed)
	if !ok {
		return []*Reading{nil}
	}
	for _, run := range computed.Runs {
		for i := range run {
			readings = append(readings, run[i].Reading)
		}
	}
	return readings
}

// search reports whether a build has removed a segment meanwhile.
func (l *locator) search() (replaced bool) {
	ix := l.env.Indexes
	coverages, err := ix.Finder.Cover(lists.Map(l.files, func(f *File) index.Listed { return index.Listed{Store: f.Store, Object: &f.Object} }))
	ix.Ignore(err)
	if len(coverages) > 0 {
		_ = l.env.Each(len(coverages), coverages[0].Segment.Store(), func(i int) error {
			l.searchSegment(coverages[i])
			return nil
		})
	}
	return index.Replaced(err) || slices.ContainsFunc(coverages, func(c index.Coverage) bool { return ix.Replaced(c.Segment) })
}

// manner is what, besides its schema, decides how a query is bound to a file.
type manner struct {
	layout  *Layout
	reading *Reading
}

func (l *locator) mannerOf(at int) (m manner) {
	m.layout = l.files[at].Layout()
	if l.readings != nil {
		m.reading = l.readings[at]
	}
	return m
}

func (l *locator) searchSegment(c index.Coverage) {
	stored, err := c.Segment.Schema(l.env.SchemaOptions)
	if err != nil { // opening the files will say why
		return
	}
	first := l.mannerOf(c.Files[0].At)
	if !slices.ContainsFunc(c.Files, func(f index.Covered) bool { return l.mannerOf(f.At) != first }) {
		l.searchAlike(c.Segment, stored, c.Files)
		return
	}
	alike := map[manner][]index.Covered{}
	for _, f := range c.Files {
		alike[l.mannerOf(f.At)] = append(alike[l.mannerOf(f.At)], f)
	}
	for _, files := range alike {
		l.searchAlike(c.Segment, stored, files)
	}
}

func (l *locator) searchAlike(segment *index.Segment, stored *schema.Schema, files []index.Covered) {
	first := l.files[files[0].At]
	planner, fits := l.bind(first, l.mannerOf(files[0].At).reading, stored)
	// The columns of a result do not depend on an index, so a file that may add to them is opened. One serves for all.
	if planner == nil || !fits && !first.Unsampled && slices.ContainsFunc(files, func(f index.Covered) bool { return l.files[f.At].Unsampled }) {
		return
	}
	if !fits {
		files = files[1:]
	}
	hits, searched := planner.Locate(segment, stored, first.Store, files)
	for i := 0; i < len(files) && searched; i++ {
		l.files[files[i].At].RuledOut = true
	}
	for i := range hits {
		f := l.files[hits[i].At]
		f.RuledOut, f.Hit = false, &hits[i]
	}
}

// CountLeft counts the files that are not ruled out.
func CountLeft(files []*File) (left int) {
	for _, f := range files {
		if !f.RuledOut {
			left++
		}
	}
	return left
}
