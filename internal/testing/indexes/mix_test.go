package indexes

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/winnow/winnow"
)

const defaultCases, defaultSteps = 8, 24

// lake is a source that changes, and that knows its rows.
type lake interface {
	// change alters the lake, and says how.
	change() string
	whole() view
	// part is some of a folder's files, or a table as it once was.
	part() view
}

// view is something to open, with the rows that it has.
type view struct {
	source   string
	opts     winnow.Options
	rows     []record
	hasExtra bool // the column that not every file has
	inOrder  bool // whether scans promise an order
}

// mix is one case: a lake and what is done to it.
type mix struct {
	*dice
	t        *testing.T
	lake     lake
	indexDir string
	// engine and datasets live through all changes, with whatever they have cached.
	engine   *winnow.Engine
	datasets map[string]*winnow.Dataset
	// past has rows that the lake has had, so that filters also ask for values that are gone.
	past    []record
	history []string
	tally   map[string]int
}

func TestRandomMix(t *testing.T) {
	first, cases := setting("WINNOW_MIX_SEED", 1), setting("WINNOW_MIX_CASES", defaultCases)
	steps, tally := setting("WINNOW_MIX_STEPS", defaultSteps), map[string]int{}
	for seed := first; seed < first+cases; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tally["cases"]++
			runMix(t, seed, steps, tally)
		})
	}
	t.Log(tally)
	if t.Failed() || tally["cases"] < defaultCases || steps < defaultSteps {
		return
	}
	for _, policy := range policies {
		if tally[policy+" pruned"]*3 < tally[policy] {
			t.Errorf("under %s an index pruned in only %d of %d queries", policy, tally[policy+" pruned"], tally[policy])
		}
	}
	for _, event := range []string{"killed", "cancelled", "files pruned"} {
		if tally[event] == 0 {
			t.Errorf("%q never happened, so that went untested", event)
		}
	}
}

func runMix(t *testing.T, seed, steps int, tally map[string]int) {
	m := &mix{dice: newDice(seed), t: t, engine: newEngine(), datasets: map[string]*winnow.Dataset{}, tally: tally}
	dir := t.ArtifactDir() // kept by go test -artifacts
	root := filepath.Join(dir, "lake")
	switch seed % 4 {
	case 0:
		m.lake = newFolder(m.dice, root, ".")
	case 1:
		m.lake = newFolder(m.dice, root, "day=1/hour=1", "day=1/hour=2", "day=2/hour=1")
	case 2:
		m.lake = newFolder(m.dice, root, ".", "a", "a/b", "c")
	case 3:
		m.lake = newDeltaTable(m.dice, root)
	}
	if seed%5 == 0 {
		m.indexDir = filepath.Join(dir, "apart.winnow")
	}
	m.past = append(m.lake.whole().rows, m.event())
	defer func() {
		if t.Failed() {
			t.Log("after these steps:\n" + strings.Join(m.history, "\n"))
		}
	}()

	m.buildAll()
	for range steps {
		pick(m.dice, m.change, m.change, m.change, m.change, m.change, m.build, m.build, m.buildAll, m.drop, m.kill, m.cancel, m.buildSideBySide)()
		for range 4 {
			m.query()
		}
	}
	m.checkSettles(dir)
}

func (m *mix) note(format string, args ...any) {
	m.history = append(m.history, fmt.Sprintf(format, args...))
}

func (m *mix) change() {
	for range 1 + m.IntN(3) {
		m.note("%s", m.lake.change())
	}
	if rows := m.lake.whole().rows; len(rows) > 0 {
		m.past = append(m.past, some(m.dice, 20, rows)...)
	}
}

func (m *mix) whole() view {
	v := m.lake.whole()
	v.opts.IndexDir = m.indexDir
	return v
}

func (m *mix) view() view {
	v := pick(m.dice, m.lake.whole, m.lake.whole, m.lake.part)()
	v.opts.IndexDir = m.indexDir
	return v
}

func (v view) String() string { return fmt.Sprintf("%s at %d", v.source, v.opts.Snapshot) }

// indexes draws each index that the view can have with a chance of one in n.
func (m *mix) indexes(v view, n int) (indexes winnow.IndexOptions) {
	for _, t := range some(m.dice, n, append([]term{column("tags")}, keyTerms...)) {
		if t.sql != "extra" || v.hasExtra {
			indexes.Columns = append(indexes.Columns, t.sql)
		}
	}
	for _, t := range some(m.dice, n, textTerms) {
		indexes.TextColumns = append(indexes.TextColumns, t.sql)
	}
	return indexes
}

func (m *mix) buildOn(v view, indexes winnow.IndexOptions) []winnow.FileIndex {
	m.note("build %q and text %q on %v", indexes.Columns, indexes.TextColumns, v)
	files, err := m.engine.BuildIndexes(m.t.Context(), v.opts, indexes, v.source)
	if err != nil {
		m.t.Fatal(err)
	}
	m.checkCovered(v, indexes)
	return files
}

func (m *mix) buildAll() { m.buildOn(m.whole(), m.indexes(m.whole(), 1)) }

func (m *mix) build() {
	v := m.view()
	m.buildOn(v, m.indexes(v, 4))
}

// checkCovered requires that each of the view's files has the indexes, unless it lacks their column.
func (m *mix) checkCovered(v view, indexes winnow.IndexOptions) {
	files, err := open(m.t, v.source, v.opts).Indexes(m.t.Context())
	if err != nil {
		m.t.Fatal(err)
	}
	for _, file := range files {
		for kind, columns := range map[string][]string{"values": indexes.Columns, "trigrams": indexes.TextColumns} {
			for _, column := range columns {
				if column != "extra" && !hasIndex(file, column, kind) {
					m.t.Fatalf("no index of the %s of %s: %+v", kind, column, file)
				}
			}
		}
	}
}

func (m *mix) drop() {
	v := m.view()
	indexes := m.indexes(v, 8)
	if m.oneIn(4) {
		indexes = winnow.IndexOptions{}
	}
	m.note("drop %q and text %q on %v", indexes.Columns, indexes.TextColumns, v)
	if _, err := m.engine.DropIndexes(m.t.Context(), v.opts, indexes, v.source); err != nil {
		m.t.Fatal(err)
	}
	for _, file := range must(open(m.t, v.source, v.opts).Indexes(m.t.Context())) {
		for _, c := range file.Columns {
			all := len(indexes.Columns)+len(indexes.TextColumns) == 0
			if all || slices.Contains(indexes.Columns, c.Column) || c.Kind == "trigrams" && slices.Contains(indexes.TextColumns, c.Column) {
				m.t.Fatalf("the %s of %s are left: %+v", c.Kind, c.Column, file)
			}
		}
	}
}

// doomed first changes the lake, so that the build has work to do.
func (m *mix) doomed() doomedBuild {
	m.change()
	v := m.view()
	indexes := m.indexes(v, 2)
	delay := time.Duration(m.IntN(pick(m.dice, 1, 300, 3000))) * time.Microsecond
	return doomedBuild{v.source, v.opts, indexes.Columns, indexes.TextColumns, pick(m.dice, 0, m.Float64(), m.Float64(), 1), delay}
}

func (m *mix) kill() {
	b := m.doomed()
	m.note("kill a build of %q and text %q on %s at %d", b.Columns, b.TextColumns, b.Source, b.Options.Snapshot)
	killed, err := b.inChild(m.t.Context())
	if err != nil {
		m.t.Fatal(err)
	}
	if killed {
		m.tally["killed"]++
	}
}

func (m *mix) cancel() {
	b := m.doomed()
	m.note("cancel a build of %q and text %q on %s at %d", b.Columns, b.TextColumns, b.Source, b.Options.Snapshot)
	ctx, cancel := context.WithCancel(m.t.Context())
	defer cancel()
	err := b.run(ctx, m.engine, cancel)
	if errors.Is(err, context.Canceled) {
		m.tally["cancelled"]++
	} else if err != nil {
		m.t.Fatal(err)
	}
}

// buildSideBySide runs builds beside each other, and queries beside those.
func (m *mix) buildSideBySide() {
	m.change()
	views := []view{m.view(), m.view(), m.view()}
	wanted, errs := make([]winnow.IndexOptions, len(views)), make([]error, len(views))
	var builds sync.WaitGroup
	defer builds.Wait()
	for i, v := range views {
		wanted[i] = m.indexes(v, 5)
		m.note("side by side, build %q and text %q on %v", wanted[i].Columns, wanted[i].TextColumns, v)
		engine := pick(m.dice, m.engine, newEngine())
		builds.Go(func() { _, errs[i] = engine.BuildIndexes(m.t.Context(), v.opts, wanted[i], v.source) })
	}
	for range 6 {
		m.query()
	}
	builds.Wait()
	if err := errors.Join(errs...); err != nil {
		m.t.Fatal(err)
	}
	// Builds that chose different places do not see each other, and the next one joins their work.
	places := map[string]bool{}
	for _, name := range filesUnder(m.t.ArtifactDir()) {
		if isIndexPath(name) {
			places[filepath.Dir(name)] = true
		}
	}
	if len(places) > 1 {
		m.buildOn(m.whole(), wanted[0])
	}
	for i, v := range views {
		m.checkCovered(v, wanted[i])
	}
}

// checkSettles requires that, whatever went before, one build leaves the next nothing to do, and a drop leaves nothing.
func (m *mix) checkSettles(dir string) {
	m.buildAll()
	v := m.whole()
	for _, file := range m.buildOn(v, winnow.IndexOptions{}) {
		if file.Action != "kept" {
			m.t.Fatalf("a second build had work to do: %+v", file)
		}
	}
	if _, err := m.engine.DropIndexes(m.t.Context(), v.opts, winnow.IndexOptions{}, v.source); err != nil {
		m.t.Fatal(err)
	}
	for _, name := range filesUnder(dir) {
		if isIndexPath(name) {
			m.t.Errorf("a drop of everything left %s", name)
		}
	}
}
