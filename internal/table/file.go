package table

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/selection"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/storage"
)

// File is a Parquet file of a table.
type File struct {
	Store    storage.Store
	Object   storage.Object
	Standing Standing
	// Constants are the values of the table's constant columns, nil for NULL.
	Constants [][]byte
	// Summaries, unless nil, describe the request's Bounded columns.
	Summaries []parquet.Summary
	// Groups, if set, are the only row groups that belong to the scan.
	Groups *GroupRange
	// Wanted, if set, gives the only rows that do, such as those not deleted. It is called when the scan reaches the file.
	Wanted func() (RowSet, error)
	// Unsampled says that the table's schema is meant to hold the file's, and has not been checked against it.
	Unsampled bool
	// Held is set if the snapshot holds the file open.
	Held *Held
	// Managed is set for a file that a table format's metadata names.
	Managed *Managed
	// RuledOut says that an index has shown it to hold no match. Otherwise Hit, if set, is what an index knows of its matches.
	RuledOut bool
	Hit      *plan.Hit
}

// Files implements Unit.
func (f *File) Files() []*File { return []*File{f} }

// Layout returns that of a managed file, and nil for any other.
func (f *File) Layout() *Layout {
	if f.Managed == nil {
		return nil
	}
	return f.Managed.Layout
}

// Standing is how a file came to be in a table, which decides whether it may be passed over.
type Standing uint8

// The standings.
const (
	// Named is a file among others that the user named. It is passed over only if the user allows that.
	Named Standing = iota
	// Found is a file that was come upon in a folder, and may be of any kind.
	Found
	// Required is the whole table, or is named by its metadata. It is never passed over.
	Required
)

// Held is an open file and its schema.
type Held struct {
	File   *source.File
	Schema *schema.Schema
}

// RowSet is some of a file's rows.
type RowSet interface {
	// Within returns which of so many rows from first on are in the set, counted from first.
	Within(first, rows int64) selection.Selection
	// ID differs between sets, since the rows that passed a filter are cached under it.
	ID() cache.ID
}

// Managed is what a table format knows of a file. The file's Object has no version.
type Managed struct {
	Layout *Layout
	// Rows counts those stored, deleted or not. It is negative if the plan did not learn that.
	Rows int64
	// Elsewhere are paths to try if the file is not at its own.
	Elsewhere []string
	// Passing, if set, is how many of its rows pass the filter, so that a count need not open it.
	Passing *int64
}

// Layout is how the columns of some files stand to the table's.
type Layout struct {
	// Rename gives a file's fields the names that they now have.
	Rename func(file *schema.Schema) (*schema.Schema, error)
	// Only, if set, passes the rows that count. It is bound to what Rename returns.
	Only *predicate.Filter
	// Survives, if set, makes a test that the rows which count pass too, from the file's
	// own schema. The test is run only once the file's Wanted has returned.
	Survives func(file *schema.Schema) (*predicate.RowTest, error)
}

// locate finds a managed file's size and version.
func (f *File) locate(env *Env) (obj storage.Object, err error) {
	for _, path := range append([]string{f.Object.Path}, f.Managed.Elsewhere...) {
		if obj, err = env.StatWithFooter(f.Store, path, 64<<10); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return obj, fault.InFile(err, storage.Redact(f.Object.Path))
}

// find returns the file, without its footer.
func (f *File) find(env *Env) (file *source.File, err error) {
	obj := f.Object
	if f.Managed != nil {
		if guessed, ok := f.Hit.Guess(f.Store, obj); ok {
			// A read is pinned to the version, so it confirms the guess, as an earlier one has if the footer is cached.
			file = source.NewFile(&env.Env, f.Store, guessed)
			if f.Hit.Attach(file) == nil && (file.HasFooter() || file.HasTail()) {
				return file, nil
			}
			_ = file.Release()
		}
		if obj, err = f.locate(env); err != nil {
			return nil, err
		}
	}
	file = source.NewFile(&env.Env, f.Store, obj)
	_ = f.Hit.Attach(file) // loading the footer meets the same fault
	return file, nil
}

// GroupRange is a file's row groups from First up to End.
type GroupRange struct{ First, End int }

// Constant returns the file's value of a virtual column other than _row.
func (f *File) Constant(leaf *parquet.Leaf) []byte {
	if leaf == schema.FileField.Leaf {
		return []byte(storage.Redact(f.Object.Path))
	}
	if k := schema.ConstantIndex(leaf); k >= 0 {
		return f.Constants[k]
	}
	return nil
}

// Open loads a file's footer. The caller releases the result. It is nil, with a
// warning given, for a file that is to be passed over.
func (f *File) Open(env *Env) (*source.File, *schema.Schema, error) {
	if f.Held != nil {
		f.Held.File.Retain()
		return f.Held.File, f.Held.Schema, nil
	}
	file, err := f.find(env)
	if err != nil {
		return nil, nil, err
	}
	s, err := file.LoadFooter(env.SchemaOptions)
	if err == nil {
		env.noteReadable(file)
		return file, s, nil
	}
	defer func() { _ = file.Release() }()
	switch unreadable := errors.Is(err, fault.ErrNotParquet); {
	case unreadable && file.Object.Size == 0 && f.Standing != Required: // a task that had no rows leaves one
		env.WarnOnce(f.Object.Path, "skipped %s: it is empty", file.Name())
	case unreadable && f.Standing == Found && !NamedParquet(f.Object.Path) && !file.BeginsAsParquet():
		env.WarnOnce(f.Object.Path, "skipped %s: it is not a Parquet file", file.Name())
	case faultOfFile(err):
		if f.Standing == Required {
			return nil, nil, err
		}
		if errors.Is(err, fs.ErrPermission) && file.Remote() {
			if err := env.checkAccess(); err != nil {
				return nil, nil, err
			}
		}
		return nil, nil, env.PassOver(f.Object.Path, err)
	default:
		return nil, nil, err
	}
	return nil, nil, nil
}

// NamedParquet reports whether a file has one of the extensions that Parquet files do.
func NamedParquet(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".parquet", ".parq", ".pq", ".pqt":
		return true
	}
	return false
}
