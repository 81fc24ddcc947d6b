package index

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/storage"
)

// The section of files lists them in the order of their rows, in blocks, so that a lookup reads only the blocks of its hits.
//
//	file: bytes of its name shared with the last | the rest | size | stamp | time of change | rows | footer's size
//	      footer's hash (8) | outline's hash (8) | count, then each digest's column and hash (8) | page locations
const blockFiles = 128

// MostFiles is how many a segment may cover.
const MostFiles = 1 << 20

// Version is what a listing tells of one state of a file.
type Version struct {
	Size int64
	// Stamp is the time of modification, or the ETag. Changed is a local file's time of change.
	Stamp, Changed string
}

// VersionOf describes a file as a store has it.
func VersionOf(store storage.Store, obj storage.Object) Version {
	return Version{obj.Size, source.Stamp(store, obj), source.ChangeStamp(store, obj)}
}

// fingerprint stands for a file's name and version.
func fingerprint(name string, v Version, managed bool) uint64 {
	var room [256]byte
	text := binary.LittleEndian.AppendUint64(append(room[:0], name...), uint64(v.Size))
	if !managed {
		text = append(append(append(text, v.Stamp...), 0), v.Changed...)
	}
	return xxhash.Sum64(text)
}

// Member is a file that a segment covers.
type Member struct {
	// Name leads to it from the folder that the segment is for.
	Name string
	Version
	Rows, FooterSize        int64
	FooterHash, OutlineHash uint64
	// Digests are those of the indexed columns of a local file.
	Digests []Digest
	// Pages places its page locations in the segment's section of those.
	Pages Layout

	// Number is its position in the segment.
	Number      int
	firstRow    int64
	fingerprint uint64
	before      []*Member // in its block
}

// Describe returns the member, as yet unnamed, for a file whose footer is loaded.
func Describe(file *source.File) *Member {
	f := file.Footer
	return &Member{
		Version: VersionOf(file.Store(), file.Object),
		Rows:    f.Rows(), FooterSize: f.Size(), FooterHash: f.Hash(), OutlineHash: xxhash.Sum64(f.Outline()),
	}
}

// FirstRow returns the number in the segment of the member's first row.
func (m *Member) FirstRow() int64 { return m.firstRow }

// Start returns the member's first unit in a section.
func (m *Member) Start(in *Section) int64 {
	if in.Grain == 0 {
		return m.firstRow
	}
	start := in.starts[m.Number/blockFiles]
	for _, other := range m.before {
		start += Units(other.Rows, in.Grain)
	}
	return start
}

// Current reports whether a listing alone shows that the file is the one that was indexed.
func (m *Manifest) Current(member *Member, now Version) bool {
	return member.Size == now.Size && (m.Managed || member.Version == now && now.Stamp != "")
}

// Outlines reports whether the Outline is just that of a member, metadata and all.
func (m *Manifest) Outlines(member *Member) bool {
	return member.OutlineHash == xxhash.Sum64(m.Outline)
}

// unitStarts returns the first unit of each block of some members, and then the number of units.
func unitStarts(members []*Member, grain int) []int64 {
	starts := []int64{0}
	for block := range slices.Chunk(members, blockFiles) {
		end := starts[len(starts)-1]
		for _, m := range block {
			end += Units(m.Rows, grain)
		}
		starts = append(starts, end)
	}
	return starts
}

func encodeMembers(members []*Member) (e encoder) {
	last := ""
	for _, m := range members {
		shared := sharedPrefix([]byte(last), []byte(m.Name))
		e.number(int64(shared))
		e.bytes([]byte(m.Name[shared:]))
		e.number(m.Size)
		e.bytes([]byte(m.Stamp))
		e.bytes([]byte(m.Changed))
		e.number(m.Rows)
		e.number(m.FooterSize)
		e.word(m.FooterHash)
		e.word(m.OutlineHash)
		e.number(int64(len(m.Digests)))
		for _, digest := range m.Digests {
			e.number(int64(digest.Leaf))
			e.word(digest.Hash)
		}
		e.ref(m.Pages.Extent)
		e.ref(m.Pages.directory)
		last = m.Name
	}
	return e
}

// Blocks returns the number of blocks of files.
func (m *Manifest) Blocks() int { return (m.Files + blockFiles - 1) / blockFiles }

// Block returns the members in one block.
func (s *Segment) Block(number int) ([]*Member, error) {
	if s.lone != nil {
		return []*Member{s.lone}, nil
	}
	return loadBlock(s, s.files, s.files.blocks[number], func(d *decoder) ([]*Member, int, error) {
		members := s.decodeMembers(d, number)
		return members, weightOf(members), d.err("a block of files")
	})
}

func weightOf(members []*Member) (weight int) {
	for _, m := range members {
		weight += 300 + len(m.Name)
	}
	return weight
}

func (s *Segment) decodeMembers(d *decoder, block int) []*Member {
	all := make([]Member, min(blockFiles, s.Files-block*blockFiles))
	members := make([]*Member, len(all))
	var layouts int64
	if s.pages != nil {
		layouts = s.pages.Length
	}
	last, row := "", s.files.starts[block]
	for i := range all {
		m := &all[i]
		shared := d.number(int64(len(last)))
		m.Name = last[:shared] + string(d.bytes())
		m.Version = Version{d.number(anyNumber), string(d.bytes()), string(d.bytes())}
		m.Rows, m.FooterSize, m.FooterHash, m.OutlineHash = d.number(s.Rows-row), d.number(anyNumber), d.fixed(8), d.fixed(8)
		m.Digests = make([]Digest, d.count())
		for j := range m.Digests {
			m.Digests[j] = Digest{int(d.number(1<<31 - 1)), d.fixed(8)}
		}
		m.Pages.Extent = d.ref(layouts)
		m.Pages.directory = d.ref(m.Pages.Length)
		m.Number, m.firstRow, m.before = block*blockFiles+i, row, members[:i]
		m.fingerprint = fingerprint(m.Name, m.Version, s.Managed)
		members[i], last, row = m, m.Name, row+m.Rows
	}
	for _, in := range s.allSections() {
		d.require(unitStarts(members, in.Grain)[1] == in.starts[block+1]-in.starts[block])
	}
	return members
}

// Roster is all the members of a segment.
type Roster struct {
	Members []*Member
	byName  map[string]*Member
}

// Roster reads the whole list of files.
func (s *Segment) Roster() (*Roster, error) {
	if s.lone != nil {
		return &Roster{Members: []*Member{s.lone}}, nil
	}
	return s.roster()
}

func (s *Segment) loadRoster() (*Roster, error) {
	return cache.Load(s.file.Ctx, s.file.Cache, s.file.Key(cache.IndexBlock, rosterKey), func() (*Roster, int, error) {
		blocks := make([][]*Member, s.Blocks())
		err := s.blocks(s.files, s.files.blocks, func(i int, payload []byte) error {
			d := decoder{rest: payload}
			blocks[i] = s.decodeMembers(&d, i)
			return d.err("a block of files")
		})
		if err != nil {
			return nil, 0, err
		}
		r := &Roster{slices.Concat(blocks...), make(map[string]*Member, s.Files)}
		for _, m := range r.Members {
			r.byName[m.Name] = m
		}
		return r, weightOf(r.Members), nil
	})
}
