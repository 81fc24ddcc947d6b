package files

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// pin is what a schema was made from. Names are bytes, since JSON's text must be UTF-8.
type pin struct {
	Samples    []ticket
	Partitions []pinnedKey
	TextAsText bool
}

type pinnedKey struct {
	Name    []byte
	Values  [][]byte
	Partial bool
}

// ticket is one version of a file.
type ticket struct {
	Path, Version []byte
	Size          int64
	Constants     [][]byte       `json:",omitempty"`
	Standing      table.Standing `json:",omitempty"`
}

func ticketOf(obj storage.Object) ticket {
	return ticket{Path: []byte(obj.Path), Version: []byte(obj.Version), Size: obj.Size}
}

func (s *snapshot) prune(columns schema.Parts) {
	if columns != nil {
		s.schema = s.schema.Prune(columns)
	}
}

// pin keeps only the files that add to the schema.
func (s *snapshot) pin() (json.RawMessage, error) {
	p := pin{TextAsText: s.table.opts.TextAsText, Samples: []ticket{ticketOf(s.first.file.Object)}}
	for _, each := range s.shapes { // the first comes twice, which marks a table of several files
		p.Samples = append(p.Samples, ticketOf(each.file.Object))
	}
	for _, key := range s.paths.keys {
		pinned := pinnedKey{Name: []byte(key.name), Partial: key.partial}
		for _, value := range slices.Sorted(maps.Keys(key.values)) {
			pinned.Values = append(pinned.Values, []byte(value))
		}
		p.Partitions = append(p.Partitions, pinned)
	}
	return json.Marshal(p)
}

func ticketFor(f *table.File) (json.RawMessage, error) {
	t := ticketOf(f.Object)
	t.Constants, t.Standing = f.Constants, f.Standing
	return json.Marshal(t)
}

// Resume returns the table of some parts of a snapshot that was taken elsewhere. It lists nothing.
func Resume(p table.Pinned) table.Table { return pinnedTable(p) }

type pinnedTable table.Pinned

// Forget implements table.Table.
func (pinnedTable) Forget() {}

type pinnedSnapshot struct {
	*snapshot
	from   pinnedTable
	stores map[string]storage.Store // by scheme and host
}

// Snapshot implements table.Table.
func (t pinnedTable) Snapshot(env *table.Env, scope table.Scope) (table.Snapshot, error) {
	var p pin
	if err := json.Unmarshal(t.Pin, &p); err != nil || len(p.Samples) == 0 {
		return nil, fault.Corrupt("the split does not describe a table")
	}
	s := &pinnedSnapshot{&snapshot{table: New(nil, nil, Options{TextAsText: p.TextAsText}), env: env, filter: scope.Filter, union: true}, t, map[string]storage.Store{}}
	for _, each := range p.Samples {
		each.Standing = table.Required
		f, err := s.file(each)
		if err != nil {
			return nil, err
		}
		loaded, err := s.load(f)
		if err != nil {
			return nil, err
		}
		s.samples = append(s.samples, loaded)
	}
	for _, key := range p.Partitions {
		seen := keyCensus{string(key.Name), map[string]bool{}, key.Partial}
		for _, value := range key.Values {
			seen.values[string(value)] = true
		}
		s.paths.keys = append(s.paths.keys, seen)
	}
	s.first = s.samples[0]
	if len(s.samples) == 1 {
		s.schema = s.first.schema
	} else if err := s.merge(); err != nil {
		return nil, err
	}
	s.prune(scope.Parts)
	return s, nil
}

func (s *pinnedSnapshot) Plan(table.Request) (*table.Plan, error) {
	pruner := s.pathPruner(s.schema, nil)
	files := make([]table.File, 0, len(s.from.Parts))
	for _, part := range s.from.Parts {
		var t ticket
		if err := json.Unmarshal(part.Ticket, &t); err != nil || len(t.Constants) != 2*len(s.keys) {
			return nil, fault.Corrupt("the split does not describe a file")
		}
		f, err := s.file(t)
		if err != nil {
			return nil, err
		}
		f.Groups = part.Groups
		if pruner.Refuter(evidenceOf(&f)) == nil {
			files = append(files, f)
		}
	}
	return s.planOf(files), nil
}

func (s *pinnedSnapshot) file(t ticket) (f table.File, err error) {
	obj := storage.Object{Path: string(t.Path), Version: string(t.Version), Size: t.Size}
	server := location.Server(obj.Path)
	if s.stores[server] == nil {
		if s.stores[server], err = storage.Connect(s.env.Ctx, obj.Path, s.from.Storage); err != nil {
			return f, fault.InFile(err, storage.Redact(obj.Path))
		}
	}
	store := s.stores[server]
	if store == storage.Local {
		// If the file is gone or is another, reading it will say so.
		if here, err := store.Stat(s.env.Ctx, obj.Path, 0); err == nil && sameTimes(here, obj) {
			obj = here
		}
	}
	return table.File{Store: store, Object: obj, Constants: t.Constants, Standing: t.Standing}, nil
}

// sameTimes compares two versions of a local file, less the device and inode
// with which they begin: each machine numbers those of a shared disk in its own way.
func sameTimes(a, b storage.Object) bool {
	const deviceAndInode = 16
	return a.Size == b.Size && min(len(a.Version), len(b.Version)) > deviceAndInode && a.Version[deviceAndInode:] == b.Version[deviceAndInode:]
}
