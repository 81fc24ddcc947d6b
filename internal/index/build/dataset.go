// Package build keeps a dataset's sidecar indexes: it builds, lists and drops them.
// It writes only in folders of sidecars, and each sidecar all at once.
package build

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/index"
	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/internal/source"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// The states of a file's sidecar, and what may be done about it.
const (
	Valid, Missing, Stale, Damaged, Newer = "valid", "missing", "stale", "damaged", "newer"
	Built, Kept, Dropped                  = "built", "kept", "dropped"
)

// Status describes one file's sidecar.
type Status struct {
	File, Sidecar string
	State, Reason string
	Action        string
	Size, Rows    int64
	// Sections are those of columns.
	Sections []*index.Section
}

// Dataset is a table at one moment, and the home of its sidecars.
type Dataset struct {
	env      *table.Env
	snapshot table.Snapshot
	entries  []*entry
	folders  []index.Folder
}

// entry is one stored file.
type entry struct {
	table.File
	Status
	folder   index.Folder
	path     string // of its sidecar
	passOver bool   // it is not Parquet, or is unreadable and to be skipped
}

// Open lists the files.
func Open(env *table.Env, snapshot table.Snapshot, home *index.Home) (*Dataset, error) {
	files, err := snapshot.Files()
	if err != nil {
		return nil, err
	}
	d, folders, seen := &Dataset{env: env, snapshot: snapshot}, map[string]index.Folder{}, map[string]bool{}
	for _, f := range table.Stored(files) {
		data, rest := home.Split(f.Object.Path)
		folder, known := folders[data]
		if !known {
			if folder, known = home.Folder(f.Store, data); !known {
				return nil, fault.InFile(fault.New(fault.ErrUnsupported, "indexes cannot be kept beside this source; name a folder for them with --index-dir"), storage.Redact(f.Object.Path))
			}
			folders[data], d.folders = folder, append(d.folders, folder)
		}
		if e := (&entry{File: f, folder: folder, path: folder.Sidecar(rest)}); !seen[e.path] {
			e.Status = Status{File: storage.Redact(f.Object.Path), Sidecar: storage.Redact(e.path), State: Missing}
			d.entries, seen[e.path] = append(d.entries, e), true
		}
	}
	slices.SortFunc(d.entries, func(a, b *entry) int { return strings.Compare(a.Status.File, b.Status.File) })
	return d, nil
}

// opened is a file with its sidecar, which is nil unless it is valid.
type opened struct {
	*entry
	file    *source.File
	schema  *schema.Schema
	sidecar *index.Sidecar
}

// each opens every file, on so many goroutines, and notes the state of its sidecar before it calls do.
func (d *Dataset) each(width int, do func(*opened) error) error {
	return d.env.EachOn(width, len(d.entries), func(i int) (err error) {
		o := &opened{entry: d.entries[i]}
		if o.file, o.schema, err = o.Open(d.env); o.file == nil {
			o.passOver = true
			return err
		}
		if err = o.look(); err == nil {
			err = do(o)
		}
		if o.sidecar != nil {
			o.sidecar.Close()
		}
		return cmp.Or(err, o.file.Release())
	})
}

func (o *opened) look() error {
	o.State, o.Reason, o.Size, o.Sections = Missing, "", 0, nil
	if ends := o.file.Footer.BlockEnds; len(ends) > 0 {
		o.Rows = ends[len(ends)-1]
	}
	obj, err := o.folder.Store.Stat(o.file.Ctx, o.path, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fault.InFile(err, o.Sidecar)
	}
	o.Size = obj.Size
	var m *index.Manifest
	switch o.sidecar, err = index.Open(o.file, o.folder.Store, obj); {
	case err == nil:
		o.State, m = Valid, o.sidecar.Manifest
	case errors.Is(err, index.ErrStale):
		o.State = Stale
		m, _ = index.Describe(o.file.Env, o.folder.Store, obj) // for the names of its columns
	case errors.Is(err, index.ErrNewer):
		o.State = Newer
	case errors.Is(err, index.ErrDamaged):
		o.State = Damaged
	default:
		return fault.InFile(err, o.Sidecar)
	}
	if err != nil {
		o.Reason = err.Error()
	}
	if m != nil {
		o.Sections = columnSections(m)
	}
	return nil
}

func columnSections(m *index.Manifest) []*index.Section {
	return slices.DeleteFunc(slices.Clone(m.Sections), func(s *index.Section) bool { return s.Kind == index.Pages })
}

// width is how many files to look at side by side.
func (d *Dataset) width() int {
	if len(d.folders) > 0 {
		if _, remote := d.folders[0].Store.(storage.Remote); remote {
			return 32
		}
	}
	return d.env.Threads
}

// List returns each file's status. It reads manifests, and no other block.
func (d *Dataset) List() ([]Status, error) {
	err := d.each(d.width(), func(*opened) error { return nil })
	return d.statuses(), err
}

func (d *Dataset) statuses() (all []Status) {
	for _, e := range d.entries {
		if !e.passOver {
			all = append(all, e.Status)
		}
	}
	return all
}

// wish is a column to index, by the exact names that lead to it in the table.
type wish struct {
	kind index.Kind
	path []string
}

func (w wish) name() string { return filter.Column{Path: w.path}.String() }

func (w wish) compare(other wish) int {
	return cmp.Or(cmp.Compare(w.kind, other.kind), slices.Compare(w.path, other.path))
}

// resolve finds a column as the user named it, and checks that it can be indexed.
func (d *Dataset) resolve(name string, kind index.Kind) (wish, error) {
	trail, err := d.snapshot.Schema().FindNamed(name)
	if misnamed, ok := errors.AsType[*schema.NameError](err); ok && misnamed.Absent {
		if widened, widenErr := d.snapshot.Widen(); widenErr != nil {
			return wish{}, widenErr
		} else if widened {
			trail, err = d.snapshot.Schema().FindNamed(name)
		}
	}
	if err != nil {
		return wish{}, err
	}
	w, f := wish{kind: kind}, trail[len(trail)-1]
	for _, step := range trail {
		w.path = append(w.path, step.Arrow.Name)
	}
	switch {
	case f.Refusal != nil:
		err = f.Refusal
	case f.Shape == schema.Struct && len(f.Children) > 0:
		err = fault.New(fault.ErrInvalid, "column %s is a struct; index one of its fields, such as %[1]s.%s", w.name(), f.Children[0].Arrow.Name)
	case f.Shape != schema.Primitive:
		err = fault.New(fault.ErrInvalid, "column %s is a %s, which cannot be indexed", w.name(), f.Arrow.Type.Name())
	case f.Virtual() && !f.IsFallback():
		err = fault.New(fault.ErrInvalid, "column %s is not stored in the files, and needs no index", w.name())
	case kind == index.Trigrams && f.Leaf.Domain != parquet.Bytes:
		err = fault.New(fault.ErrInvalid, "column %s is %v, and --text-columns takes only text; use --columns", w.name(), f.Arrow.Type)
	}
	return w, err
}

func (d *Dataset) resolveAll(columns, textColumns []string) (wishes []wish, err error) {
	for i, name := range slices.Concat(columns, textColumns) {
		kind := index.Values
		if i >= len(columns) {
			kind = index.Trigrams
		}
		w, err := d.resolve(name, kind)
		if err != nil {
			return nil, err
		}
		wishes = append(wishes, w)
	}
	return wishes, nil
}

// parts returns the sections that the wishes come to in one file, which may lack some of the columns.
func (d *Dataset) parts(o *opened, wishes []wish) (parts []part, err error) {
	view := &schema.View{Table: d.snapshot.Schema(), File: o.schema, Path: o.Status.File}
	if o.Managed != nil && o.Managed.Layout != nil {
		if view.File, err = o.Managed.Layout.Rename(o.schema); err != nil {
			return nil, fault.InFile(err, o.Status.File)
		}
		view.Table = view.File // its columns may have had other types
	}
	for _, w := range wishes {
		f, err := view.Find(w.path)
		if _, misnamed := errors.AsType[*schema.NameError](err); misnamed {
			continue
		} else if err != nil {
			return nil, err
		}
		if f.Shape == schema.Primitive && index.Indexable(f.Leaf, w.kind) && !slices.ContainsFunc(parts, func(p part) bool { return p.leaf == f.Leaf && p.kind == w.kind }) {
			parts = append(parts, part{w.kind, f.Leaf, w.name()})
		}
	}
	return parts, nil
}

// sweep deletes the sidecars whose files are gone, or with all every one, and then any folder left empty.
func (d *Dataset) sweep(all bool) error {
	known := map[string]bool{}
	for _, e := range d.entries {
		known[e.path] = true
	}
	return d.env.EachOn(d.width(), len(d.folders), func(i int) error {
		folder, ctx := d.folders[i], d.env.Ctx
		objects, err := folder.Store.List(ctx, folder.Path)
		if err != nil {
			return nil // there is no such folder, or no leave to look in it
		}
		writer := folder.Store.(storage.Writer)
		for _, obj := range objects {
			name := path.Base(filepath.ToSlash(obj.Path))
			data, isSidecar := folder.DataFile(name)
			if !isSidecar || obj.Dir || known[folder.Path+"/"+name] {
				continue
			}
			if _, err := d.entries[0].Store.Stat(ctx, data, 0); all || errors.Is(err, fs.ErrNotExist) {
				if err := writer.Delete(ctx, obj.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return fault.InFile(err, storage.Redact(obj.Path))
				}
			}
		}
		if folder.Store == storage.Local {
			_ = writer.Delete(ctx, folder.Path) // which fails unless it is empty
		}
		return nil
	})
}
