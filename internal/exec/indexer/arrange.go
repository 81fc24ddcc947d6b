package indexer

import (
	"cmp"
	"slices"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/prune/index"
)

// A segment is cut at these sizes, which bound what one new or deleted file can cause to be written. A larger file has one to itself.
const segmentRows, segmentFiles = 1 << 26, 1 << 15

// kinship is what the files of one segment have in common.
type kinship struct {
	place      string
	managed    bool
	shape      uint64
	recipe     string
	protection string
}

// family is the files that could share a segment.
type family struct {
	place   index.Place
	managed bool
	// pending are the files that need a new segment, and staying the segments that need no change.
	pending []*file
	staying []*stored
}

// placeOf returns where a file's segment belongs. A listed file moves to its region's place, and any other stays where it is.
func (f *file) placeOf() index.Place {
	if f.listed {
		return f.region.target
	}
	return f.source.in.place
}

func (p *pass) kinshipOf(f *file) kinship {
	managed := p.managed()
	if !f.listed {
		managed = f.source.in.Managed
	}
	return kinship{f.placeOf().Path, managed, f.shape, f.recipe.key, f.protection.key}
}

// mayStay reports whether a segment is just what all its files are to have, and is no more readable than they are.
func (p *pass) mayStay(s *stored) (bool, error) {
	if s.sidecar || s.files == nil {
		return false, nil
	}
	for _, f := range s.files {
		sameRecord := f.source != nil && f.source.in == s && f.member == f.source.member
		sameSections := f.recipe != nil && !f.recipe.changes
		if !sameRecord || !sameSections || f.placeOf() != s.place || p.kinshipOf(f) != p.kinshipOf(s.files[0]) {
			return false, nil
		}
	}
	exposed, err := s.files[0].protection.exceededBy(p.Env.Ctx, s)
	return !exposed, fault.InFile(err, s.name())
}

// arrange decides which segments stay, and returns the jobs that write the others. files are those that are to have an index.
func (p *pass) arrange(files []*file) (jobs []*job, err error) {
	if err := p.protect(files); err != nil {
		return nil, err
	}
	var families []*family
	byKinship := map[kinship]*family{}
	familyOf := func(f *file) *family {
		kin := p.kinshipOf(f)
		if byKinship[kin] == nil {
			byKinship[kin] = &family{place: f.placeOf(), managed: kin.managed}
			families = append(families, byKinship[kin])
		}
		return byKinship[kin]
	}
	for _, s := range p.stored {
		if s.stays, err = p.mayStay(s); err != nil {
			return nil, err
		}
		if s.stays {
			kin := familyOf(s.files[0])
			kin.staying = append(kin.staying, s)
		}
	}
	for _, f := range files {
		if f.source == nil || !f.source.in.stays {
			kin := familyOf(f)
			kin.pending = append(kin.pending, f)
		}
	}
	for _, kin := range families {
		kin.mergeSmall()
		for _, files := range kin.divide() {
			jobs = append(jobs, &job{pass: p, place: kin.place, managed: kin.managed, files: files})
		}
	}
	return jobs, nil
}

// sizeOf weighs files by their rows, and a little for each.
func sizeOf(files []*file) int64 {
	return lists.Sum(files, func(f *file) int64 { return max(f.member.Rows, segmentRows/segmentFiles/4) })
}

// mergeSmall adds to the pending files those of each segment that is at most twice as large as all the smaller together.
// Segments then at least double from one to the next, so they are few, and a row is seldom merged again.
func (f *family) mergeSmall() {
	slices.SortStableFunc(f.staying, func(a, b *stored) int { return cmp.Compare(sizeOf(a.files), sizeOf(b.files)) })
	size, files, merged := sizeOf(f.pending), len(f.pending), 0
	for i, s := range f.staying {
		own := sizeOf(s.files)
		if size+own > segmentRows || files+len(s.files) > segmentFiles {
			break
		}
		if own <= 2*size {
			merged = i + 1
		}
		size, files = size+own, files+len(s.files)
	}
	for _, s := range f.staying[:merged] {
		s.stays, f.pending = false, append(f.pending, s.files...)
	}
}

// divide parts the pending files into segments. Those from one old segment stay together and in order, so that its rows still ascend.
func (f *family) divide() (segments [][]*file) {
	slices.SortStableFunc(f.pending, func(a, b *file) int {
		switch {
		case a.source == nil && b.source == nil:
			return cmp.Compare(a.path, b.path)
		case a.source == nil:
			return 1
		case b.source == nil:
			return -1
		}
		return cmp.Or(cmp.Compare(a.source.in.object.Path, b.source.in.object.Path), a.source.member.Number-b.source.member.Number)
	})
	var rows int64
	for _, each := range f.pending {
		if n := len(segments); n == 0 || rows+each.member.Rows > segmentRows || len(segments[n-1]) == segmentFiles {
			segments, rows = append(segments, nil), 0
		}
		segments[len(segments)-1], rows = append(segments[len(segments)-1], each), rows+each.member.Rows
	}
	return segments
}
