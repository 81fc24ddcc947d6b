package inspect

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/table"

	"github.com/apache/arrow-go/v18/arrow"
)

// Beyond so many files, a sample stands for them all.
const mostLocalFiles, mostRemoteFiles = 10_000, 200

// survey is one look at a table.
type survey struct {
	env    *table.Env
	finder index.Finder

	mu      sync.Mutex
	columns map[columnKey]*Column
}

// columnKey tells apart leaves of one name: a column "a.b" and the field b of a, or a name that a file repeats.
type columnKey struct {
	name    string
	nested  bool
	earlier int // such leaves in the file
}

// Describe looks at a snapshot that was taken with no filter. It takes over env's warnings.
func Describe(env *table.Env, snapshot table.Snapshot, format *table.Format, home *index.Home) (r *Report, err error) {
	r = &Report{Writers: []Writer{}, Schema: []Field{}, Columns: []*Column{}, Notes: []string{}, Files: []File{}}
	env.OnWarning = func(message string) { r.Notes = append(r.Notes, message) }
	if describer, ok := snapshot.(table.Describer); ok {
		r.format = format.Name
		if r.facts, err = describer.Describe(); err != nil {
			return nil, err
		}
	}
	defer func() { // once the files that are looked at have added to it
		for _, f := range snapshot.Schema().Fields {
			if r != nil {
				r.Schema = append(r.Schema, Field{f.Arrow.Name, f.Arrow.Type.String(), f.Arrow.Nullable, f.Virtual(), briefType(f.Arrow)})
			}
		}
	}()
	entries, err := table.AllFiles(snapshot)
	if r.facts != nil && errors.Is(err, fault.ErrUnsupported) { // its metadata is still worth showing
		r.Notes = append(r.Notes, "the data files were not looked at: "+err.Error())
		return r, nil
	}
	if err != nil || len(entries) == 0 {
		return r, err
	}
	r.FilesTotal = len(entries)
	most := mostLocalFiles
	if source.IsRemote(entries[0].Store) {
		most = mostRemoteFiles
	}
	if r.Sampled = len(entries) > most; r.Sampled {
		entries = evenly(entries, most)
	}

	s := &survey{env: env, finder: index.Finder{Home: home, Env: &env.Env}, columns: map[columnKey]*Column{}}
	defer s.finder.Close()
	files := make([]*File, len(entries))
	if err = env.Each(len(entries), entries[0].Store, func(i int) (err error) {
		files[i], err = s.file(entries[i], i)
		return err
	}); err != nil {
		return nil, err
	}
	if sampled, ok := snapshot.(table.Sampled); ok {
		if _, err := sampled.Admit(slices.DeleteFunc(slices.Clone(entries), func(f *table.File) bool { return !f.Unsampled })); err != nil {
			return nil, err
		}
	}
	r.sum(files)
	for _, c := range s.columns {
		c.finish()
		r.Columns = append(r.Columns, c)
	}
	slices.SortFunc(r.Columns, func(a, b *Column) int { return slices.Compare(a.place[:], b.place[:]) })
	slices.Sort(r.Notes)
	return r, nil
}

// evenly picks n of more than n, the first and the last among them.
func evenly[T any](all []T, n int) []T {
	some := make([]T, n)
	for i := range some {
		some[i] = all[i*(len(all)-1)/(n-1)]
	}
	return some
}

// sum takes in the files, which are nil where one was passed over.
func (r *Report) sum(files []*File) {
	writers := map[string]int{}
	for _, f := range files {
		if f == nil {
			r.FilesTotal--
			continue
		}
		r.Files, r.Bytes, r.RowGroups = append(r.Files, *f), r.Bytes+f.Bytes, r.RowGroups+len(f.RowGroups)
		writers[f.CreatedBy]++
		for _, g := range f.RowGroups {
			r.Rows += g.Rows
		}
	}
	for _, name := range slices.Sorted(maps.Keys(writers)) {
		r.Writers = append(r.Writers, Writer{name, writers[name]})
	}
	slices.SortStableFunc(r.Writers, func(a, b Writer) int { return b.Files - a.Files })
}

// file describes the number-th file, and adds its columns to the survey's.
func (s *survey) file(entry *table.File, number int) (_ *File, err error) {
	file, stored, err := entry.Open(s.env)
	if file == nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, file.Release()) }()
	footer := file.Footer
	f := &File{
		Path: file.Name(), Bytes: file.Object.Size, FooterBytes: footer.Size(), CreatedBy: footer.CreatedBy(),
		Sidecar: "missing", RowGroups: make([]RowGroup, len(footer.GroupRows)),
	}
	for i, rows := range footer.GroupRows {
		f.RowGroups[i].Rows = rows
	}
	found, err := s.finder.Find(file)
	if err != nil {
		f.Sidecar = "ignored"
		s.env.WarnOnce("index", "scans ignore the index %v; 'winnow index build' replaces it", err)
	} else if found.Segment != nil {
		f.Sidecar = "valid"
		defer found.Close()
	}
	names, err := namesOf(entry, stored)
	if err != nil {
		return nil, fault.InFile(err, f.Path)
	}
	types := map[*parquet.Leaf]string{}
	for _, field := range stored.Fields {
		if field.Shape == schema.Primitive && field.Arrow.Type != nil {
			types[field.Leaf] = field.Arrow.Type.String()
		}
	}
	const remoteFilesProbed = 4
	seen := map[columnKey]int{}
	for i, leaf := range stored.Parquet.Leaves {
		part := readColumn(file, leaf, !file.Remote() || number < remoteFilesProbed)
		for group, chunk := range part.chunks {
			f.RowGroups[group].Bytes += chunk.Stated.Stored
		}
		key := columnKey{name: names[i], nested: types[leaf] == ""}
		earlier := seen[key]
		seen[key]++
		key.earlier = earlier
		s.add(key, [2]int{number, i}, types[leaf], part, found.Segment)
	}
	return f, s.env.Ctx.Err()
}

// add takes in one file's part of a column. storedType is empty for a nested one.
func (s *survey) add(key columnKey, place [2]int, storedType string, part *columnPart, segment *index.Segment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.columns[key]
	if c == nil {
		c = &Column{Name: key.name, place: place, Codecs: []string{}, Encodings: []string{}, PageVersions: []int{}}
		s.columns[key] = c
	} else if place[0] < c.place[0] {
		c.place = place
	}
	c.add(part, segment)
	if storedType != "" {
		include(&c.StoredTypes, storedType)
	}
}

// namesOf returns each leaf's dotted path, under the names that a table format has since given its fields.
func namesOf(entry *table.File, stored *schema.Schema) ([]string, error) {
	names := lists.Map(stored.Parquet.Leaves, (*parquet.Leaf).Path)
	if entry.Managed == nil || entry.Managed.Layout == nil {
		return names, nil
	}
	renamed, err := entry.Managed.Layout.Rename(stored)
	if err != nil {
		return nil, err
	}
	for i, leaf := range stored.Parquet.Leaves {
		names[i] += " (unused)" // dropped, or a copy of a key or a partition value
		for _, f := range renamed.Fields {
			if rest, found := pathWithin(f, leaf); found {
				names[i] = f.Arrow.Name + rest
				break
			}
		}
	}
	return names, nil
}

// pathWithin spells lists and maps in the standard way, since a table's writers differ in that.
func pathWithin(f *schema.Field, leaf *parquet.Leaf) (string, bool) {
	if f.Shape == schema.Primitive {
		return "", f.Leaf == leaf
	}
	children, names := f.Children, []string(nil)
	switch {
	case f.Arrow.Type != nil && f.Arrow.Type.ID() == arrow.MAP:
		children, names = f.Children[0].Children, []string{"key_value.key", "key_value.value"}
	case f.Shape == schema.List:
		names = []string{"list.element"}
	}
	for i, child := range children {
		if rest, found := pathWithin(child, leaf); found && i < len(names) {
			return "." + names[i] + rest, true
		} else if found {
			return "." + child.Arrow.Name + rest, true
		}
	}
	return "", false
}
