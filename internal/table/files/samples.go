package files

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// sample is a file that the schema is taken from.
type sample struct {
	file table.File
	// schema is nil for a file that is passed over. Samples of one shape may share one's.
	schema *schema.Schema
	footer *parquet.Footer // only while it is needed
}

func (s *sample) name() string { return storage.Redact(s.file.Object.Path) }

func (s *snapshot) load(f table.File) (sample, error) {
	file, fileSchema, err := f.Open(s.env)
	if file == nil {
		return sample{}, err
	}
	f.Object.Tail = nil
	return sample{f, fileSchema, file.Footer}, file.Release()
}

// loadEnd loads the first or the last of about so many files. If an index has its schema, the file stays unopened.
func (s *snapshot) loadEnd(f table.File, last bool, files int) (sample, error) {
	if s.env.SeeksIndex(f.Store, files) {
		// A table has the metadata of its first file.
		if known := s.env.Indexes.Finder.Schema(f.Store, f.Object, !last, s.env.SchemaOptions); known != nil {
			f.Object.Tail = nil
			return sample{file: f, schema: known}, nil
		}
	}
	return s.load(f)
}

// loadAll returns the samples of the files that are not passed over. adjust may change each one's schema.
// Files whose metadata alone differs, as pandas' does, come to share a schema, so that few are held.
func (s *snapshot) loadAll(files []table.File, adjust func(sample) *schema.Schema) ([]sample, error) {
	if len(files) == 0 {
		return nil, nil
	}
	all := make([]sample, len(files))
	var mu sync.Mutex
	var last *schema.Schema
	shapes := map[string]*schema.Schema{}
	if adjust == nil {
		s.takeFromIndex(files, all)
	}
	err := s.env.Each(len(files), files[0].Store, func(i int) (err error) {
		each := &all[i]
		if each.schema == nil {
			*each, err = s.load(files[i])
		}
		if each.schema == nil {
			return err
		}
		if adjust != nil {
			each.schema = adjust(*each)
		}
		each.footer = nil
		mu.Lock()
		defer mu.Unlock()
		if each.schema != last {
			shape := each.schema.Shape()
			if shapes[shape] == nil {
				shapes[shape] = each.schema
			}
			each.schema, last = shapes[shape], shapes[shape]
		}
		return err
	})
	return slices.DeleteFunc(all, func(each sample) bool { return each.schema == nil }), err
}

// takeFromIndex sets the sample of each file whose schema an index has.
func (s *snapshot) takeFromIndex(files []table.File, samples []sample) {
	if !s.env.SeeksIndex(files[0].Store, len(files)) {
		return
	}
	listed := make([]index.Listed, len(files))
	for i := range files {
		listed[i] = index.ListedAs(&files[i].Object)
	}
	// A scan that could use a segment warns of any fault in it.
	coverages, _ := s.env.Indexes.Finder.Cover(files[0].Store, func() []index.Listed { return listed }, func(*index.Segment) bool { return true })
	for _, c := range coverages {
		known, err := c.Segment.Schema(s.env.SchemaOptions)
		for i := 0; i < len(c.Files) && err == nil; i++ {
			at := c.Files[i].At
			samples[at] = sample{file: files[at], schema: known}
			samples[at].file.Object.Tail = nil
		}
	}
}

// distinct returns the first sample of each schema.
func distinct(samples []sample) (first []sample) {
	seen := map[*schema.Schema]bool{}
	for _, each := range samples {
		if !seen[each.schema] {
			seen[each.schema], first = true, append(first, each)
		}
	}
	return first
}

// Admit implements table.Sampled.
func (s *snapshot) Admit(planned []*table.File) (widened bool, err error) {
	return s.admit(lists.Map(planned, func(f *table.File) table.File { return *f }))
}

func (s *snapshot) admit(files []table.File) (widened bool, err error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f table.File) bool { return s.union || s.admitted[f.Object.Path] })
	more, err := s.loadAll(files, nil)
	if err != nil || len(files) == 0 {
		return false, err
	}
	for _, f := range files {
		s.admitted[f.Object.Path] = true
	}
	s.samples = append(s.samples, more...)
	if !slices.ContainsFunc(distinct(more), func(each sample) bool { return !s.stored.Holds(each.schema) }) {
		return false, nil
	}
	return true, s.merge()
}

// Widen implements table.Sampled.
func (s *snapshot) Widen() (bool, error) {
	if s.union {
		return false, nil
	}
	if s.planned && s.filter != nil {
		files, _ := s.unpruned()
		if widened, err := s.admit(lists.Map(files, s.fileOf)); widened || err != nil {
			return true, cmp.Or(err, s.plan())
		}
	}
	s.union = true
	places, err := s.filesUnder(func(*place) bool { return false })
	if err != nil {
		return false, err
	}
	if s.samples, err = s.loadAll(lists.Map(places, place.file), nil); err != nil {
		return false, err
	}
	if len(s.samples) == 0 {
		return false, s.errEmpty(s.roots)
	}
	if s.first, err = s.loadEnd(s.samples[0].file, false, len(places)); err != nil {
		return false, err
	}
	for _, each := range s.samples {
		s.paths.add(s.settings(&place{Object: each.file.Object}))
	}
	if err := s.merge(); err != nil || s.filter == nil {
		return true, err
	}
	return true, s.plan()
}

func mergeSamples(samples []sample) (fields []*schema.Field) {
	for _, each := range samples {
		fields = schema.Merge(fields, each.schema, each.name())
	}
	return fields
}

// merge sets the schema from the samples, in the order of their paths.
func (s *snapshot) merge() error {
	slices.SortStableFunc(s.samples, func(a, b sample) int { return strings.Compare(a.file.Object.Path, b.file.Object.Path) })
	s.shapes = distinct(s.samples)
	fields := mergeSamples(s.shapes)
	// Writers give a column of nothing but nulls any type, so where types conflict, those of such columns do not count.
	if contested := schema.Conflicts(fields); contested != nil {
		files := lists.Map(s.samples, func(each sample) table.File { return each.file })
		blanked, err := s.loadAll(files, func(each sample) *schema.Schema { return each.schema.Blanked(each.footer, contested) })
		if err != nil {
			return err
		}
		s.shapes = distinct(blanked)
		fields = mergeSamples(s.shapes)
	}
	s.setStored(schema.NewTable(fields, s.first.schema.Arrow.Metadata()))
	return nil
}

// mergeEnds is merge for the first and last files, which are seldom other than they were in the last scan.
func (s *snapshot) mergeEnds(last sample) error {
	s.first.footer, last.footer = nil, nil
	s.samples = []sample{s.first, last}
	s.admitted = map[string]bool{s.first.file.Object.Path: true, last.file.Object.Path: true}
	ends := [2]storage.Object{s.first.file.Object, last.file.Object}
	sameFile := func(a, b storage.Object) bool { return a.Path == b.Path && a.Version == b.Version && a.Version != "" }
	known := s.table.ends.Load()
	if known != nil && slices.EqualFunc(known.files[:], ends[:], sameFile) {
		s.shapes = known.shapes
		s.setStored(known.stored)
		return nil
	}
	if err := s.merge(); err != nil {
		return err
	}
	s.table.ends.Store(&mergedEnds{ends, s.shapes, s.stored})
	return nil
}

type mergedEnds struct {
	files  [2]storage.Object
	shapes []sample
	stored *schema.Schema
}

func (s *snapshot) setStored(stored *schema.Schema) {
	s.stored, s.schema = stored, nil
	s.setPartitions()
}

// setPartitions makes the schema from the stored columns and the paths. It keeps the one that it has if that is the same.
func (s *snapshot) setPartitions() {
	fields, keys := addPartitions(s.stored.Fields, s.paths, !s.table.opts.TextAsText)
	switch {
	case s.schema != nil && s.samePartitions(fields, keys):
		return
	case len(s.paths.keys) == 0:
		s.schema = s.stored
	default:
		s.schema = schema.NewTable(fields, s.stored.Arrow.Metadata())
	}
	s.keys, s.planned = keys, false
	s.table.lastSchema.Store(s.schema)
}
