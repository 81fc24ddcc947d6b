package files

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"sync/atomic"

	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/metrics"
	"github.com/winnow/winnow/internal/predicate"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

type snapshot struct {
	table    *Table
	env      *table.Env
	filter   *predicate.Filter
	listings *listings

	assumed atomic.Bool // some root was taken for a folder without asking

	roots []place
	base  string // partitions are named below it

	samples []sample // the files that the schema is taken from
	// sampleSettings are those that the partitions' types are taken from.
	sampleSettings [][]setting
	union          bool
	schema         *schema.Schema
	keys           []partitionKey
	// only is set when the source is one named file. It is held open, so that
	// replacing it does not disturb the scan.
	only *table.File
	// Room for what is known of that file.
	onlyFile   [1]table.File
	onlySample [1]sample
}

type sample struct {
	path, version string
	size          int64
	schema        *schema.Schema
}

func sampleOf(obj storage.Object, s *schema.Schema) sample {
	return sample{obj.Path, obj.Version, obj.Size, s}
}

func (s *snapshot) Schema() *schema.Schema { return s.schema }

func (s *snapshot) Sample() (string, *schema.Schema) {
	return storage.Redact(s.samples[0].path), s.samples[0].schema
}

func (s *snapshot) Close() error {
	if s.only == nil {
		return nil
	}
	file := s.only.Opened
	s.only = nil
	return file.Release()
}

func (p *place) file() table.File {
	return table.File{Store: p.store, Object: p.Object, Found: p.found}
}

func (s *snapshot) start() error {
	if err := s.findRoots(); err != nil {
		return err
	}
	if len(s.roots) == 1 && !s.roots[0].Dir {
		return s.openOnly()
	}
	if err := s.listWholeTrees(); err != nil {
		return err
	}
	for i := range s.roots { // a source with nothing in it is more likely a slip than a wish
		if root := s.roots[i : i+1]; len(s.roots) > 1 && root[0].Dir {
			if p, err := s.end(root, false, nil); p == nil {
				return cmp.Or(err, s.errEmpty(root))
			}
		}
	}
	if s.table.opts.Union {
		_, err := s.Widen()
		return err
	}
	var ends [2]sample
	var settings [2][]setting
	err := s.env.Each(len(ends), s.roots[0].store, func(i int) error {
		p, err := s.end(s.roots, i == 1, &ends[i])
		if p != nil {
			settings[i] = s.settings(p)
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.merge(slices.Compact(ends[:]), settings[:])
}

func (s *snapshot) errEmpty(roots []place) error {
	root := roots[0]
	if root.pattern != nil {
		return fault.InFile(fault.New(fs.ErrNotExist, "no Parquet file matches"), storage.Redact(root.Path)+"/"+path.Join(root.pattern...))
	}
	return fault.InFile(fault.New(fs.ErrNotExist, "no readable Parquet file is there"), storage.Redact(root.Path))
}

func (s *snapshot) openOnly() (err error) {
	f := &s.onlyFile[0]
	*f = s.roots[0].file()
	f.Alone = true
	s.table.noteRemoteFile(f.Store, f.Object)
	if f.Opened, f.Schema, err = f.Open(s.env); err != nil {
		return err
	}
	s.onlySample[0] = sampleOf(f.Object, f.Schema)
	s.only, s.schema, s.samples, s.union = f, f.Schema, s.onlySample[:], true
	_, err = f.Opened.Open()
	return err
}

// listWholeTrees lists everything at once if, going by the last snapshot's
// partition columns, the filter can prune no folder.
func (s *snapshot) listWholeTrees() error {
	s.table.mu.Lock()
	last := s.table.merged
	s.table.mu.Unlock()
	if _, ok := s.roots[0].store.(storage.TreeLister); !ok || !s.table.opts.Union && (s.filter == nil || last == nil || len(s.pathConjuncts(last)) > 0) {
		return nil
	}
	return s.env.Each(len(s.roots), s.roots[0].store, func(i int) error { return s.listTree(&s.roots[i]) })
}

// end finds the first or the last file under some places, listing only the way
// there. With into, it passes over files that cannot be read, and loads the schema.
func (s *snapshot) end(places []place, last bool, into *sample) (*place, error) {
	for i := range places {
		p := &places[i]
		if last {
			p = &places[len(places)-1-i]
		}
		if !p.Dir {
			if into == nil {
				return p, nil
			}
			if err := s.load(p, into); err != nil || into.schema != nil {
				return p, err
			}
			continue
		}
		children, err := s.children(p)
		if err != nil {
			return nil, err
		}
		if found, err := s.end(children, last, into); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}

func (s *snapshot) load(p *place, into *sample) error {
	f := p.file()
	file, fileSchema, err := f.Open(s.env)
	if file == nil {
		return err
	}
	*into = sampleOf(p.Object, fileSchema)
	return file.Release()
}

func (s *snapshot) Widen() (bool, error) {
	if s.union {
		return false, nil
	}
	s.union = true
	files, err := s.filesUnder(func(*place) bool { return false })
	if err != nil {
		return false, err
	}
	all := make([]sample, len(files))
	if err := s.env.Each(len(files), s.roots[0].store, func(i int) error { return s.load(&files[i], &all[i]) }); err != nil {
		return false, err
	}
	var distinct []sample
	var settings [][]setting
	seen := map[*schema.Schema]bool{}
	for i, each := range all {
		if each.schema == nil {
			continue
		}
		if !seen[each.schema] || len(settings) == 1 { // two samples mark a table of several files
			seen[each.schema], distinct = true, append(distinct, each)
		}
		settings = append(settings, s.settings(&files[i]))
	}
	return true, s.merge(distinct, settings)
}

// merge sets the schema from some files' schemas and some paths' partition settings.
func (s *snapshot) merge(samples []sample, settings [][]setting) error {
	if samples = slices.DeleteFunc(samples, func(each sample) bool { return each.schema == nil }); len(samples) == 0 {
		return s.errEmpty(s.roots)
	}
	s.samples, s.sampleSettings = samples, settings
	if len(samples) == 1 && len(settings[0]) == 0 {
		s.schema, s.keys = samples[0].schema, nil
		return nil
	}
	t := s.table
	t.mu.Lock()
	defer t.mu.Unlock()
	// Equal paths have equal settings, but a union has more paths than samples.
	if s.union || !slices.Equal(t.mergedKey, samples) {
		var fields []*schema.Field
		for i, each := range samples {
			if i == 0 || each.schema != samples[i-1].schema {
				fields = schema.Merge(fields, each.schema, storage.Redact(each.path))
			}
		}
		fields, t.keys = addPartitions(fields, settings)
		t.merged, t.mergedKey = schema.NewTable(fields, samples[0].schema.Arrow.Metadata()), samples
		if s.union {
			t.mergedKey = nil
		}
	}
	s.schema, s.keys = t.merged, t.keys
	return nil
}

func (s *snapshot) Files() ([]table.File, error) {
	if s.only != nil {
		s.env.Metrics.Add(metrics.FilesTotal, 1)
		return s.onlyFile[:], nil
	}
	conjuncts := s.pathConjuncts(s.schema)
	places, err := s.filesUnder(func(folder *place) bool {
		values := s.pathValues(folder)
		return s.rulesOut(conjuncts, &table.File{Object: folder.Object, Constants: values.constants}, values.known)
	})
	if err != nil {
		return nil, err
	}
	files, err := s.withPathValues(places)
	if err != nil {
		return nil, err
	}
	s.env.Metrics.Add(metrics.FilesTotal, int64(len(files)))
	kept := files[:0]
	for i := range files {
		if !s.rulesOut(conjuncts, &files[i], nil) {
			kept = append(kept, files[i])
		}
	}
	return kept, nil
}
