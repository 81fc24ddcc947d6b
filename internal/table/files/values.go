package files

import (
	"cmp"
	"path"
	"slices"

	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/metrics"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// pathValues is what a path says of the partition columns.
type pathValues struct {
	constants [][]byte
	known     []bool
	// misfit is why the path does not suit the table. It is a fault only if data lies there.
	misfit error
	// Unless all files gave the schema, a path may disagree with those that did. Each file must then
	// store the columns in stored, and none of those in absent, or some value would be lost in silence.
	stored, absent []string
	leftOut        []string // keys that are no column of the table
}

func (s *snapshot) pathValues(p *place) (v pathValues) {
	v.constants, v.known = make([][]byte, len(s.keys)), make([]bool, len(s.keys))
	for _, setting := range s.settings(p) {
		if k := findKey(s.keys, setting.key); k >= 0 {
			f := s.keys[k].field
			if v.constants[k], v.known[k] = parseValue(f.Leaf, setting.value); !v.known[k] && v.misfit == nil {
				v.misfit = fault.New(fault.ErrSchema,
					"the partition value %q does not fit column %q, which the first and last files make %v; --schema union takes the types from all files",
					setting.value, f.Arrow.Name, f.Arrow.Type)
			}
		} else if s.union {
			continue
		} else if trail, err := s.schema.Find([]string{setting.key}); err != nil {
			v.leftOut = append(v.leftOut, setting.key)
		} else if !trail[0].MustBeStored() {
			v.stored = append(v.stored, setting.key)
		}
	}
	for k, key := range s.keys {
		switch name := key.field.Arrow.Name; {
		case v.known[k]:
		case key.stored:
			v.misfit = cmp.Or(v.misfit, fault.New(fault.ErrSchema, "the path lacks the partition column %q; --schema union reads it from the files", name))
		case !s.union && !key.field.IsFallback():
			v.absent = append(v.absent, name)
		}
	}
	return v
}

// withPathValues returns the files at some places. It opens only those whose paths are in doubt.
func (s *snapshot) withPathValues(places []place) ([]table.File, error) {
	type doubt struct {
		file   int
		values pathValues
	}
	var doubts []doubt
	var folder string // its files have the same values, and come one after another
	var v pathValues
	files := make([]table.File, len(places))
	for i := range places {
		p := &places[i]
		if dir, _ := path.Split(slashed(p.Path)); i == 0 || dir != folder {
			folder, v = dir, s.pathValues(p)
			for _, key := range v.leftOut {
				s.env.WarnOnce(key, "the partition column %q is in neither the first nor the last file's path, and is left out; --schema union includes it", key)
			}
		}
		files[i] = p.file()
		if files[i].Constants = v.constants; v.misfit != nil || len(v.stored)+len(v.absent) > 0 {
			doubts = append(doubts, doubt{i, v})
		}
	}
	if doubts == nil {
		return files, nil
	}
	err := s.env.Each(len(doubts), s.roots[0].store, func(i int) error {
		d := &doubts[i]
		var own sample
		if err := s.load(&places[d.file], &own); err != nil {
			return err
		}
		if own.schema == nil { // it is passed over, so its path need not fit
			s.env.Metrics.Add(metrics.FilesSkipped, 1)
			files[d.file].Store = nil
			return nil
		}
		return fault.InFile(d.values.check(own.schema), storage.Redact(own.path))
	})
	return slices.DeleteFunc(files, func(f table.File) bool { return f.Store == nil }), err
}

// check fails if a file with this schema cannot be read under this path.
func (v *pathValues) check(own *schema.Schema) error {
	if v.misfit != nil {
		return v.misfit
	}
	for _, name := range v.stored {
		if _, err := own.Find([]string{name}); err != nil {
			return fault.New(fault.ErrSchema, "column %q is only in this file's path, and the first and last files store it; --schema union reads it from both", name)
		}
	}
	for _, name := range v.absent {
		if trail, err := own.Find([]string{name}); err == nil && !trail[0].Virtual() {
			return fault.New(fault.ErrSchema, "column %q is stored in this file, and is only in the paths of the first and last; --schema union reads it from both", name)
		}
	}
	return nil
}
