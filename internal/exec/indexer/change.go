package indexer

import (
	"slices"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/storage"
)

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
	p.tidy() // first, since abandoned drafts may be what fills the disk
	if err := p.run(jobs); err != nil {
		return false, err
	}
	for _, f := range p.listed {
		f.conclude(unwanted != nil)
	}
	deleted, err := p.deleteReplaced()
	if err != nil || len(jobs)+deleted == 0 {
		return true, err
	}
	return p.metNoOther(jobs)
}

// awaitsItsOwnBuild reports whether a segment is out of date, but has only living files of other sources. It tells their next build what to index.
func (s *stored) awaitsItsOwnBuild() bool {
	return !s.hasFile(func(f *file) bool { return f.listed || f.passOver }) &&
		s.hasFile(func(f *file) bool { return f.source == nil })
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

// metNoOther reports whether the regions' places have no segment that came from another build meanwhile.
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
		if err != nil && !index.IsGone(err) && !mayNotLook(err) {
			return true, fault.InFile(err, storage.Redact(r.target.Path))
		}
		if slices.ContainsFunc(objects, func(obj storage.Object) bool { return index.IsIndexFile(obj.Path) && !known[location.Base(obj.Path)] }) {
			return false, nil
		}
	}
	return true, nil
}

// dropAll deletes the index of every file that is or once was under the sources.
func (p *pass) dropAll() (settled bool, err error) {
	for _, f := range p.others {
		f.passOver = f.passOver || f.reached
	}
	return p.change(func(*file) ([]wish, bool) { return nil, false }, nil)
}

// purge takes out the files that are gone or have changed, and leaves all else as it is.
func (p *pass) purge() error {
	p.leaveAlone(func(s *stored) bool {
		return s.files == nil || (s.sidecar || s.fault != nil) && s.hasFile(func(f *file) bool { return f.listed && f.State != Stale })
	})
	_, err := p.change(func(f *file) ([]wish, bool) { return nil, f.source != nil }, []wish{})
	return err
}
