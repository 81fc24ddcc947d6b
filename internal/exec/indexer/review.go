package indexer

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/format/calendar"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/storage"
)

// reviewAll does every review that a change needs. lenient is as for review.
func (p *pass) reviewAll(lenient bool) error {
	if err := p.verify(); err != nil {
		return err
	}
	if err := p.review(lenient); err != nil {
		return err
	}
	return p.reviewOthers()
}

// verify reads all of each segment, so that a damaged one is replaced.
func (p *pass) verify() error {
	return p.Env.EachOn(p.Env.Threads, len(p.stored), func(i int) error {
		if s := p.stored[i]; s.Segment != nil && s.fault == nil {
			return s.note(s.Verify())
		}
		return nil
	})
}

// byPreference orders the records of one file, with sidecars last. Builds that run
// side by side must agree on the order, lest each delete the other's choice.
func byPreference(a, b *record) int {
	byPath := strings.Compare(a.in.object.Path, b.in.object.Path)
	switch {
	case a.in.sidecar && b.in.sidecar:
		return byPath
	case a.in.sidecar:
		return 1
	case b.in.sidecar:
		return -1
	}
	return cmp.Or(len(b.in.Sections)-len(a.in.Sections), b.in.Files-a.in.Files, byPath)
}

// reviewer finds the state of each file's index.
type reviewer struct {
	*pass
	plain  *source.SchemaOptions
	shapes sync.Map // by schema
}

// review sets each listed file's status. It opens only those that no listing shows to be as they were indexed.
// With lenient it passes over any file that cannot be read.
func (p *pass) review(lenient bool) error {
	r := &reviewer{pass: p, plain: source.NewSchemaOptions(schema.Options{MaxDepth: p.Env.SchemaOptions.MaxDepth})}
	return p.Env.EachOn(p.width(p.Env.Threads), len(p.listed), func(i int) error {
		err := r.reviewFile(p.listed[i])
		if err != nil && lenient {
			p.listed[i].passOver, err = true, nil
		}
		return cmp.Or(err, p.Env.Ctx.Err())
	})
}

// accept makes a record the file's source. m is the record's member, brought up to date.
func (f *file) accept(r *record, m *index.Member) {
	f.source, f.member, f.shape = r, m, r.in.Shape
	f.State, f.Reason, f.Rows = Valid, "", m.Rows
	f.describe(r.in.Segment, r.member)
}

func (r *reviewer) reviewFile(f *file) error {
	slices.SortFunc(f.records, byPreference)
	now := index.VersionOf(f.Store, f.Object)
	for _, each := range f.records {
		if each.sound() && each.in.Current(each.member, now) && r.untouched(f, each.member) {
			f.accept(each, each.member)
			return r.readSidecars(f, nil)
		}
	}
	data, stored, err := f.Open(r.Env)
	if data == nil {
		f.passOver = true
		return err
	}
	return cmp.Or(r.reviewOpened(f, data, stored), data.Release())
}

// untouched looks at a table's local file. A table's files should never change, but here it is cheap to be sure.
func (r *reviewer) untouched(f *file, m *index.Member) bool {
	if f.Managed == nil || f.Store != storage.Local {
		return true
	}
	obj, err := f.Store.Stat(r.Env.Ctx, f.Object.Path, 0)
	return err == nil && index.VersionOf(f.Store, obj) == m.Version
}

// reviewOpened settles a file's state from its footer and, if need be, from its columns' bytes.
func (r *reviewer) reviewOpened(f *file, data *source.File, stored *schema.Schema) (err error) {
	f.member = index.Describe(data)
	if f.Managed != nil && f.member.Size != f.Object.Size { // scans know only the size that the table states
		f.member.Size, f.member.Stamp = f.Object.Size, ""
	}
	f.Object, f.Managed, f.Rows = data.Object, nil, f.member.Rows
	f.Object.Tail, f.schema = nil, stored
	if f.shape, err = r.shapeOf(data, stored); err != nil {
		return fault.InFile(err, f.Status.File)
	}
	for _, each := range f.records {
		if each.member == nil {
			continue
		}
		err := each.in.fault
		if err == nil {
			err = each.in.CheckThoroughly(each.member, data)
		}
		if err == nil {
			refreshed := *each.member
			refreshed.Version = f.member.Version
			f.accept(each, &refreshed)
			break
		}
		f.describe(each.in.Segment, each.member)
		if err := f.blame(each.in, err); err != nil {
			return err
		}
	}
	if err := r.readSidecars(f, data); err != nil || f.State != Missing {
		return err
	}
	for _, s := range r.stored { // there is no telling which files an unreadable segment had
		if s.fault != nil && !s.sidecar && s.files == nil && s.place == f.region.target {
			f.Segment = s.name()
			return f.blame(s, s.fault)
		}
	}
	return nil
}

// blame gives a file the state that an error of its segment stands for. It returns any other error.
func (f *file) blame(s *stored, err error) error {
	for state, kind := range map[string]error{Stale: index.ErrStale, Damaged: index.ErrDamaged, Newer: index.ErrNewer} {
		if errors.Is(err, kind) {
			f.State, f.Reason = state, err.Error()
			return nil
		}
	}
	return fault.InFile(err, s.name())
}

// readSidecars learns which columns a file's version 1 sidecars have. Given the file, they also settle its state.
func (r *reviewer) readSidecars(f *file, data *source.File) error {
	for _, each := range f.records {
		s := each.in
		if !s.sidecar {
			continue
		}
		sidecar, err := index.OpenSidecar(&r.Env.Env, s.place.Store, s.object)
		describes := data != nil && f.State != Valid
		if describes {
			f.Segment, f.Size = s.name(), s.object.Size
		}
		if err == nil {
			s.wishes = wishesOf(sidecar.Sections)
			if describes {
				f.describe(sidecar, sidecar.Lone())
				f.State, f.Reason, err = Valid, "", sidecar.Check(sidecar.Lone(), data)
			}
			sidecar.Close()
		}
		if err != nil && describes {
			if err := f.blame(s, err); err != nil {
				return err
			}
		}
	}
	return nil
}

// shapeOf returns a hash that is equal for files that have the same fields under any options, whatever their other metadata.
func (r *reviewer) shapeOf(data *source.File, stored *schema.Schema) (uint64, error) {
	if known, ok := r.shapes.Load(stored); ok {
		return known.(uint64), nil
	}
	plain, err := data.SchemaOf(data.Footer.Outline(), r.plain)
	if err != nil {
		return 0, err
	}
	described := data.Footer.Description()
	parts := []string{plain.Shape(), string(described[0]), string(described[2]), string(described[3])}
	keys, values := data.Footer.KeyValues()
	for i, key := range keys {
		if calendar.Reads(key) {
			parts = append(parts, key, values[i])
		}
	}
	shape := xxhash.Sum64String(strings.Join(parts, "\x00"))
	r.shapes.Store(stored, shape)
	return shape, nil
}
