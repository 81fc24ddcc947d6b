package indexer

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// List returns each file's status. It reads manifests and lists of files, and no other block.
func (d *Dataset) List() ([]Status, error) {
	return d.repeat(func(p *pass) (bool, error) { return true, p.review(false) })
}

// Build gives every file the named columns, besides those that it has. With none named, it takes those that any file has.
func (d *Dataset) Build(columns, textColumns []string) ([]Status, error) {
	return d.repeat(func(p *pass) (bool, error) {
		wishes, err := p.prepareBuild(columns, textColumns)
		if err != nil {
			return false, err
		}
		return p.change(func(f *file) ([]wish, bool) { return slices.Concat(wishes, f.had()), true }, nil)
	})
}

func (p *pass) prepareBuild(columns, textColumns []string) ([]wish, error) {
	wishes, err := p.resolve(columns, textColumns)
	if err == nil {
		err = p.reviewAll(false)
	}
	if err != nil || len(wishes) > 0 {
		return wishes, err
	}
	if wishes = p.indexedBefore(); len(wishes) == 0 && len(p.listed) > 0 {
		why := p.nothingToUpdate()
		return nil, cmp.Or(p.purge(), why)
	}
	return wishes, nil
}

func (p *pass) reviewAll(lenient bool) error {
	for _, step := range []func() error{p.verify, func() error { return p.review(lenient) }, p.reviewOthers} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Drop takes the named columns out of every file's index. With none named, it deletes the index of all that lies under the sources.
func (d *Dataset) Drop(columns, textColumns []string) ([]Status, error) {
	return d.repeat(func(p *pass) (bool, error) {
		unwanted, err := p.resolve(columns, textColumns)
		if err == nil {
			err = p.reviewAll(unwanted == nil)
		}
		if err != nil {
			return false, err
		} else if unwanted == nil {
			return p.dropAll()
		}
		for _, w := range unwanted[:len(columns)] { // a column goes with every index on it
			unwanted = append(unwanted, wish{index.Trigrams, w.name})
		}
		return p.change(func(f *file) ([]wish, bool) { return f.had(), f.State == Valid }, unwanted)
	})
}

func (p *pass) dropAll() (bool, error) {
	for _, f := range p.others {
		f.passOver = f.passOver || f.reached
	}
	return p.change(func(*file) ([]wish, bool) { return nil, false }, nil)
}

// Swept is what a Sweep found.
type Swept struct {
	// Deleted counts the files whose index has gone, and Left those under the sources that still have one.
	Deleted, Left int
	// SourcesExist says that each source is there as it is spelled.
	SourcesExist bool
}

// Sweep serves sources that cannot be opened. It purges the files that are gone or, with all, every file under the sources.
func (d *Dataset) Sweep(all bool) (swept Swept, err error) {
	blind := *d
	blind.OnProgress = nil
	blind.Look = func(_ bool, use func(table.Snapshot) error) error {
		return fault.Guard(func() error { return use(nil) })
	}
	_, err = blind.repeat(func(p *pass) (settled bool, err error) {
		swept.SourcesExist = !slices.ContainsFunc(p.regions, func(r *region) bool {
			return slices.ContainsFunc(r.reaches, func(each reach) bool { return !each.exists })
		})
		if err := p.reviewAll(true); err != nil {
			return false, err
		} else if settled = true; all {
			settled, err = p.dropAll()
		} else {
			err = p.purge()
		}
		swept.Left = 0
		for _, f := range p.others {
			if f.passOver {
				swept.Deleted++
			} else if f.region.mayHold(f.path) {
				swept.Left++
			}
		}
		return settled, err
	})
	return swept, err
}

// purge takes out the files that are gone, and leaves all else as it is.
func (p *pass) purge() error {
	p.leaveAlone(func(s *stored) bool {
		return s.files == nil || slices.ContainsFunc(s.files, func(f *file) bool { return f.listed })
	})
	p.listed = nil
	_, err := p.change(nil, nil)
	return err
}

// repeat makes passes until one has met no other build, and no file that changed under it.
func (d *Dataset) repeat(do func(*pass) (settled bool, err error)) (statuses []Status, err error) {
	const mostPasses, mostFailures = 50, 8
	done := map[string]string{} // what earlier passes did with each file
	for passes, failures, settled := 0, 0, false; passes < mostPasses && !settled; passes++ {
		surveyed := false
		err = d.Look(passes > 0, func(snapshot table.Snapshot) error {
			p, err := d.newPass(snapshot, true)
			defer p.close()
			if surveyed = true; err == nil {
				settled, err = do(p)
			}
			statuses = p.statuses()
			return err
		})
		for i := range statuses {
			if s := &statuses[i]; s.Action == Built || s.Action == Dropped {
				done[s.File] = s.Action
			} else if done[s.File] != "" {
				s.Action = done[s.File]
			}
		}
		if err != nil {
			settled = false
			if !overtaken(err) {
				failures++
			}
			if !surveyed || !index.Replaced(err) || failures == mostFailures {
				return nil, err
			}
		}
	}
	return statuses, err
}

// overtaken reports whether an error says that another build or drop has deleted a segment. That one has then made progress.
func overtaken(err error) bool {
	located, ok := errors.AsType[*fault.FileError](err)
	return ok && index.IsIndexFile(located.Path) && index.Replaced(err)
}

// change gives each listed file what wishesFor says, less the unwanted, or no index if that reports false.
// It reports whether the places then hold nothing that it did not know of.
func (p *pass) change(wishesFor func(*file) ([]wish, bool), unwanted []wish) (settled bool, err error) {
	p.leaveAlone((*stored).awaitsItsOwnBuild)
	indexed, err := p.chooseRecipes(wishesFor, unwanted)
	if err != nil {
		return false, err
	}
	jobs, err := p.arrange(indexed)
	if err != nil {
		return false, err
	}
	for _, place := range p.places { // first, since abandoned drafts may be what fills the disk
		tidy(place)
	}
	if err := p.run(jobs); err != nil {
		return false, err
	}
	for _, f := range p.listed {
		f.conclude(unwanted != nil)
	}
	if err := p.deleteReplaced(); err != nil || len(jobs) == 0 && !slices.ContainsFunc(p.stored, func(s *stored) bool { return !s.stays }) {
		return true, err
	}
	return p.metNoOther(jobs)
}

// awaitsItsOwnBuild reports whether a segment is out of date, but has only living files of other sources. It tells their next build what to index.
func (s *stored) awaitsItsOwnBuild() bool {
	return !slices.ContainsFunc(s.files, func(f *file) bool { return f.listed || f.passOver }) &&
		slices.ContainsFunc(s.files, func(f *file) bool { return f.source == nil })
}

func (p *pass) chooseRecipes(wishesFor func(*file) ([]wish, bool), unwanted []wish) (indexed []*file, err error) {
	k := &kitchen{p, map[recipeKey]*recipe{}, unwanted}
	for _, f := range slices.Concat(p.listed, p.others) {
		wishes, wanted := []wish(nil), f.source != nil
		if f.listed {
			wishes, wanted = wishesFor(f)
		}
		if !wanted || f.passOver {
			continue
		}
		if f.recipe, err = k.recipeFor(f, distinct(wishes)); err != nil {
			return nil, err
		}
		// A build also records the files that lack every column, which spares scans opening them.
		if f.listed && unwanted != nil && len(f.recipe.parts) == 0 {
			f.recipe = nil
		} else {
			indexed = append(indexed, f)
		}
	}
	return indexed, nil
}

// conclude says what became of a listed file.
func (f *file) conclude(dropping bool) {
	switch {
	case f.recipe == nil && f.State != Missing:
		f.Status = Status{File: f.Status.File, State: Missing, Action: Dropped, Rows: f.Rows}
	case f.recipe == nil:
	case f.source != nil && !f.recipe.changes:
		f.Action = Kept
	case dropping:
		f.Action = Dropped
	default:
		f.Action = Built
	}
}

// goes reports whether a segment or a sidecar is to be deleted, once the new segments are there.
func (p *pass) goes(s *stored) bool {
	whole := slices.ContainsFunc(p.regions, func(r *region) bool { return r.holds(s.place.Data) })
	switch {
	case s.files == nil: // it cannot be told whose it is
		return whole && (!s.sidecar || p.snapshot != nil) || errors.Is(s.fault, index.ErrDamaged)
	case s.sidecar:
		return s.files[0].listed || s.files[0].passOver
	}
	return !s.stays
}

// deleteReplaced goes on after a failure, so that as little as possible is left, and returns the first.
func (p *pass) deleteReplaced() (failure error) {
	var mu sync.Mutex
	err := p.Env.EachOn(p.width(1), len(p.stored), func(i int) error {
		s := p.stored[i]
		if s.stays = !p.goes(s); s.stays {
			return nil
		}
		err := s.remove(p.Env.Ctx)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case index.IsGone(err): // another build or drop has seen to it
		case isForbidden(err) && !slices.ContainsFunc(s.files, func(f *file) bool { return f.reached }): // a neighbour's may be another user's
			s.stays = true
			p.Env.WarnOnce(s.name(), "cannot delete the leftover index %s: %v", s.name(), err)
		case err != nil:
			failure = cmp.Or(failure, fault.InFile(err, s.name()))
		case p.OnDelete != nil && !slices.ContainsFunc(s.files, func(f *file) bool { return f.listed && !f.passOver || f.recipe != nil }):
			p.OnDelete(s.name())
		}
		return p.Env.Ctx.Err()
	})
	for _, place := range p.places {
		tidy(place)
	}
	return cmp.Or(err, failure)
}

// metNoOther reports whether the places that jobs wrote to have no segment that came from another build meanwhile.
// Of two builds that overlap, at least one sees the other's, and its next pass joins their work.
func (p *pass) metNoOther(jobs []*job) (bool, error) {
	known := map[string]bool{}
	for _, name := range slices.Concat(p.sighted, lists.Map(jobs, func(j *job) string { return j.name })) {
		known[name] = true
	}
	for _, r := range p.regions {
		if r.target.Store == nil {
			continue
		}
		objects, err := r.target.Store.List(p.Env.Ctx, r.target.Path)
		if err != nil && !index.IsGone(err) {
			return true, p.cannotLook(fault.InFile(err, storage.Redact(r.target.Path)), false)
		}
		if slices.ContainsFunc(objects, func(obj storage.Object) bool { return index.IsIndexFile(obj.Path) && !known[location.Base(obj.Path)] }) {
			return false, nil
		}
	}
	return true, nil
}
