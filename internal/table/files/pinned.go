package files

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/predicate"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// pin is what a schema was made from. Names are bytes, since JSON's text must be UTF-8.
type pin struct {
	Samples  []ticket
	Settings [][][2][]byte
}

// ticket is one version of a file.
type ticket struct {
	Path, Version []byte
	Size          int64
	Constants     [][]byte `json:",omitempty"`
	Found, Alone  bool     `json:",omitempty"`
}

func ticketOf(obj storage.Object) ticket {
	return ticket{Path: []byte(obj.Path), Version: []byte(obj.Version), Size: obj.Size}
}

// Prune implements table.Portable.
func (s *snapshot) Prune(columns schema.Parts) { s.schema = s.schema.Prune(columns) }

// Pin implements table.Portable. Of a union it keeps only what adds to the schema.
func (s *snapshot) Pin() (json.RawMessage, error) {
	var p pin
	var kept []sample
	for _, each := range s.samples {
		same := func(other sample) bool {
			return slices.EqualFunc(each.schema.Arrow.Fields(), other.schema.Arrow.Fields(), arrow.Field.Equal)
		}
		if len(kept) < 2 || !slices.ContainsFunc(kept, same) {
			kept = append(kept, each)
			p.Samples = append(p.Samples, ticketOf(storage.Object{Path: each.path, Version: each.version, Size: each.size}))
		}
	}
	seen := map[string]bool{}
	for _, settings := range s.sampleSettings {
		if name := fmt.Sprintf("%q", settings); !seen[name] {
			pairs := make([][2][]byte, len(settings))
			for i, each := range settings {
				pairs[i] = [2][]byte{[]byte(each.key), []byte(each.value)}
			}
			seen[name], p.Settings = true, append(p.Settings, pairs)
		}
	}
	return json.Marshal(p)
}

// Ticket implements table.Portable.
func (s *snapshot) Ticket(f *table.File) (json.RawMessage, error) {
	t := ticketOf(f.Object)
	t.Constants, t.Found, t.Alone = f.Constants, f.Found, f.Alone
	return json.Marshal(t)
}

// Pinned is the table of some parts of a snapshot that was taken elsewhere. It lists nothing.
type Pinned struct {
	Pin     json.RawMessage
	Parts   []table.Part
	Storage storage.Options
}

// Forget implements table.Table.
func (*Pinned) Forget() {}

type pinnedSnapshot struct {
	*snapshot
	from   *Pinned
	stores map[string]storage.Store // by scheme and host
}

// Snapshot implements table.Table.
func (t *Pinned) Snapshot(env *table.Env, filter *predicate.Filter) (table.Snapshot, error) {
	var p pin
	if err := json.Unmarshal(t.Pin, &p); err != nil || len(p.Samples) == 0 {
		return nil, fault.Corrupt("the split does not describe a table")
	}
	s := &pinnedSnapshot{&snapshot{table: new(Table), env: env, filter: filter, union: true}, t, map[string]storage.Store{}}
	samples := make([]sample, len(p.Samples))
	for i, each := range p.Samples {
		each.Alone = true
		f, err := s.file(each)
		if err != nil {
			return nil, err
		}
		file, fileSchema, err := f.Open(env)
		if err == nil {
			samples[i], err = sampleOf(f.Object, fileSchema), file.Release()
		}
		if err != nil {
			return nil, err
		}
	}
	settings := make([][]setting, max(1, len(p.Settings)))
	for i, pairs := range p.Settings {
		for _, pair := range pairs {
			settings[i] = append(settings[i], setting{string(pair[0]), string(pair[1])})
		}
	}
	return s, s.merge(samples, settings)
}

func (s *pinnedSnapshot) Files() ([]table.File, error) {
	conjuncts := s.pathConjuncts(s.schema)
	files := make([]table.File, 0, len(s.from.Parts))
	for _, part := range s.from.Parts {
		var t ticket
		if err := json.Unmarshal(part.Ticket, &t); err != nil || len(t.Constants) != len(s.keys) {
			return nil, fault.Corrupt("the split does not describe a file")
		}
		f, err := s.file(t)
		if err != nil {
			return nil, err
		}
		if f.Groups = part.Groups; !s.rulesOut(conjuncts, &f, nil) {
			files = append(files, f)
		}
	}
	return files, nil
}

func (s *pinnedSnapshot) file(t ticket) (f table.File, err error) {
	obj := storage.Object{Path: string(t.Path), Version: string(t.Version), Size: t.Size}
	server := ""
	if scheme, rest, isURL := strings.Cut(obj.Path, "://"); isURL {
		host, _, _ := strings.Cut(rest, "/")
		server = scheme + "://" + host
	}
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
	return table.File{Store: store, Object: obj, Constants: t.Constants, Found: t.Found, Alone: t.Alone}, nil
}

// sameTimes compares two versions of a local file, less the device and inode
// with which they begin: each machine numbers those of a shared disk in its own way.
func sameTimes(a, b storage.Object) bool {
	const deviceAndInode = 16
	return a.Size == b.Size && min(len(a.Version), len(b.Version)) > deviceAndInode && a.Version[deviceAndInode:] == b.Version[deviceAndInode:]
}
