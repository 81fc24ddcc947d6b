package indexer

import (
	"slices"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/prune/index"
)

// reviewOthers finds which of the files that are not listed are still as they were indexed. Those are another source's, or
// another snapshot's, and keep their index. So does any file of which nothing can be learned.
func (p *pass) reviewOthers() error {
	err := p.Env.EachOn(p.width(p.Env.Threads), len(p.others), func(i int) error {
		return fault.InFile(p.reviewOther(p.others[i]), p.others[i].path)
	})
	for _, f := range p.others {
		p.others = append(p.others, f.twins()...)
	}
	return err
}

func (p *pass) reviewOther(f *file) (err error) {
	f.Store = f.region.store
	if location.Server(f.path) != f.region.server {
		if f.Store, err = p.Connect(p.Env.Ctx, f.path); err != nil {
			return err
		}
	}
	seen := false
	if !location.IsHTTP(f.path) { // a web server may deny that a file exists, when asked without its URL's query or password
		obj, err := f.Store.Stat(p.Env.Ctx, f.path, 0)
		switch {
		case index.IsGone(err) || obj.Dir:
			f.passOver = true
			return nil
		case err == nil:
			f.Object, seen = obj, true
		case !mayNotLook(err):
			return err
		}
	}
	slices.SortFunc(f.records, byPreference)
	now := index.VersionOf(f.Store, f.Object)
	f.source = lists.Find(f.records, func(r *record) bool { return r.sound() && seen && r.in.Current(r.member, now) })
	if f.source == nil { // only its bytes could tell, and that is left to its own source's build
		f.source = lists.Find(f.records, func(r *record) bool { return r.sound() && (!seen || r.in.Outdated(r.member, now) == nil) })
	}
	if f.source != nil {
		f.member, f.shape = f.source.member, f.source.in.Shape
	}
	return nil
}

// twins splits off a copy of an unlisted file for each record that has columns which its source lacks.
// Builds that overlap leave those, and only a build that has the file among its own can join them.
func (f *file) twins() (twins []*file) {
	if f.source == nil {
		return nil
	}
	kept := slices.Clone(f.source.in.Sections)
	lacking := func(s *index.Section) bool {
		return !slices.ContainsFunc(kept, func(other *index.Section) bool { return other.Subject == s.Subject })
	}
	f.records = slices.DeleteFunc(f.records, func(r *record) bool {
		if !r.sound() || r.member.Version != f.member.Version || !slices.ContainsFunc(r.in.Sections, lacking) {
			return false
		}
		twin := *f
		twin.records, twin.source, twin.member, twin.shape = []*record{r}, r, r.member, r.in.Shape
		r.in.files[r.member.Number], kept, twins = &twin, append(kept, r.in.Sections...), append(twins, &twin)
		return true
	})
	return twins
}
