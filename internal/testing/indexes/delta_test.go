package indexes

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow"
)

type object = map[string]any

func deltaCommit(actions ...object) (lines []byte) {
	for _, action := range actions {
		lines = append(append(lines, must(json.Marshal(action))...), '\n')
	}
	return lines
}

func deltaLogName(version int) string { return fmt.Sprintf("_delta_log/%020d.json", version) }

var deltaProtocol = object{"protocol": object{
	"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": []string{"deletionVectors"}, "writerFeatures": []string{"deletionVectors"},
}}

// deltaStruct takes each field's name and then its type.
func deltaStruct(namesAndTypes ...any) object {
	var fields []object
	for pair := range slices.Chunk(namesAndTypes, 2) {
		fields = append(fields, object{"name": pair[0], "type": pair[1], "nullable": true, "metadata": object{}})
	}
	return object{"type": "struct", "fields": fields}
}

func deltaMetadata(schema object, partitions ...string) object {
	return object{"metaData": object{
		"id": "table", "format": object{"provider": "parquet"},
		"schemaString": string(must(json.Marshal(schema))), "partitionColumns": append([]string{}, partitions...),
	}}
}

// inlineVector is a deletion vector of up to 4,096 ascending rows below 65,536: a Roaring bitmap of one array, in Z85.
func inlineVector(rows []int) object {
	le := binary.LittleEndian
	data := le.AppendUint32(le.AppendUint64(le.AppendUint32(nil, 1681511377), 1), 0) // the magic number, one bitmap, and its key
	data = le.AppendUint32(le.AppendUint32(data, 12346), 1)                          // the cookie, and one container
	data = le.AppendUint32(le.AppendUint16(le.AppendUint16(data, 0), uint16(len(rows)-1)), 16)
	for _, row := range rows {
		data = le.AppendUint16(data, uint16(row))
	}
	const letters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	var text []byte
	for word := range slices.Chunk(append(data, make([]byte, -len(data)&3)...), 4) {
		for unit := uint32(85 * 85 * 85 * 85); unit > 0; unit /= 85 {
			text = append(text, letters[binary.BigEndian.Uint32(word)/unit%85])
		}
	}
	return object{"storageType": "i", "pathOrInlineDv": string(text), "sizeInBytes": len(data), "cardinality": len(rows)}
}

// deltaFile is a data file as one version of a table has it.
type deltaFile struct {
	*eventFile
	name    string
	size    int
	deleted []int
}

func (f *deltaFile) action(kind string) object {
	day := strings.TrimPrefix(path.Dir(f.name), "day=")
	action := object{"path": f.name, "size": f.size, "partitionValues": object{"day": day}, "modificationTime": 1, "dataChange": true}
	if f.deleted != nil {
		action["deletionVector"] = inlineVector(f.deleted)
	}
	return object{kind: action}
}

func (f *deltaFile) liveRows() (rows []record) {
	for i, row := range f.rows {
		if !slices.Contains(f.deleted, i) {
			rows = append(rows, row)
		}
	}
	return rows
}

type deltaVersion struct {
	files    []*deltaFile
	hasExtra bool
}

// deltaTable is a lake that changes by commits, with what each of its versions holds.
type deltaTable struct {
	*dice
	root     string
	versions []deltaVersion
	// oldest is the first version whose files all exist.
	oldest int
	// written has the names of the data files that exist.
	written map[string]bool
}

func newDeltaTable(d *dice, root string) *deltaTable {
	t := &deltaTable{dice: d, root: root, written: map[string]bool{}}
	first, actions := deltaVersion{}, []object{deltaProtocol, eventsMetadata()}
	for range 6 {
		file := t.store(d.eventFile(drift{}))
		first.files, actions = append(first.files, file), append(actions, file.action("add"))
	}
	write(filepath.Join(root, deltaLogName(0)), deltaCommit(actions...))
	t.versions = []deltaVersion{first}
	return t
}

func eventsMetadata(more ...any) object {
	return deltaMetadata(deltaStruct(append([]any{
		"id", "long", "k", "long", "key", "long", "score", "double", "trace", "string", "email", "string", "body", "string", "doc", "string",
		"tags", object{"type": "array", "elementType": "string", "containsNull": true},
		"attrs", object{"type": "map", "keyType": "string", "valueType": "string", "valueContainsNull": true},
		"place", deltaStruct("zip", "long"), "day", "long",
	}, more...)...), "day")
}

func (t *deltaTable) store(file *eventFile) *deltaFile {
	name, data := fmt.Sprintf("day=%d/part-%x.parquet", t.IntN(3), t.Uint64()), file.bytes()
	write(filepath.Join(t.root, name), data)
	t.written[name] = true
	return &deltaFile{eventFile: file, name: name, size: len(data)}
}

func (t *deltaTable) latest() deltaVersion { return t.versions[len(t.versions)-1] }

func (t *deltaTable) whole() view { return t.viewOf(t.latest(), winnow.Options{}) }

func (t *deltaTable) part() view {
	number := t.oldest + t.IntN(len(t.versions)-t.oldest)
	return t.viewOf(t.versions[number], winnow.Options{Snapshot: int64(number), SnapshotZero: number == 0})
}

func (t *deltaTable) viewOf(version deltaVersion, opts winnow.Options) view {
	v := view{source: t.root, opts: opts, hasExtra: version.hasExtra}
	for _, file := range version.files {
		v.rows = append(v.rows, file.liveRows()...)
	}
	return v
}

func (t *deltaTable) change() string {
	what := pick(t.dice, t.add, t.add, t.add, t.add, t.remove, t.deleteRows, t.deleteRows, t.deleteRows, t.compact, t.restore, t.addColumn, t.vacuum)()
	return fmt.Sprintf("%s, up to version %d", what, len(t.versions)-1)
}

// commit makes a version of these files.
func (t *deltaTable) commit(files []*deltaFile, actions ...object) {
	before := t.latest()
	for _, file := range before.files {
		if !slices.Contains(files, file) {
			actions = append(actions, file.action("remove"))
		}
	}
	for _, file := range files {
		if !slices.Contains(before.files, file) {
			actions = append(actions, file.action("add"))
		}
	}
	write(filepath.Join(t.root, deltaLogName(len(t.versions))), deltaCommit(append(actions, object{"commitInfo": object{}})...))
	t.versions = append(t.versions, deltaVersion{files, before.hasExtra})
}

// takeOne returns one of the latest files, and the others.
func (t *deltaTable) takeOne() (*deltaFile, []*deltaFile) {
	files := t.latest().files
	i := t.IntN(len(files))
	return files[i], slices.Concat(files[:i], files[i+1:])
}

func (t *deltaTable) add() string {
	file := t.store(t.eventFile(drift{extra: t.latest().hasExtra, reordered: t.oneIn(6)}))
	t.commit(append(slices.Clone(t.latest().files), file))
	return "add " + file.name
}

func (t *deltaTable) remove() string {
	file, others := t.takeOne()
	if len(others) < 3 {
		return t.add()
	}
	t.commit(others)
	return "remove " + file.name
}

func (t *deltaTable) deleteRows() string {
	file, others := t.takeOne()
	after, rarity := &deltaFile{eventFile: file.eventFile, name: file.name, size: file.size}, pick(t.dice, 1, 2, 2, 10, 10)
	for i := range file.rows {
		if t.oneIn(rarity) || slices.Contains(file.deleted, i) {
			after.deleted = append(after.deleted, i)
		}
	}
	if len(after.deleted) == len(file.deleted) {
		return t.add()
	}
	t.commit(append(others, after))
	return "delete rows of " + file.name
}

func (t *deltaTable) compact() string {
	file, others := t.takeOne()
	after := t.store(&eventFile{fields: file.fields, rows: file.liveRows()})
	t.commit(append(others, after))
	return "compact " + file.name + " into " + after.name
}

func (t *deltaTable) restore() string {
	number := t.oldest + t.IntN(len(t.versions)-t.oldest)
	files := slices.Clone(t.versions[number].files)
	for _, current := range t.latest().files { // a commit cannot both remove and add a file with the same vector
		for i, file := range files {
			if file.name == current.name && slices.Equal(file.deleted, current.deleted) {
				files[i] = current
			}
		}
	}
	t.commit(files)
	return fmt.Sprint("restore version ", number)
}

func (t *deltaTable) addColumn() string {
	t.commit(t.latest().files, eventsMetadata("extra", "long"))
	t.versions[len(t.versions)-1].hasExtra = true
	return "add the column extra"
}

func (t *deltaTable) vacuum() string {
	t.oldest = max(t.oldest, len(t.versions)-3)
	needed := map[string]bool{}
	for _, version := range t.versions[t.oldest:] {
		for _, file := range version.files {
			needed[file.name] = true
		}
	}
	for name := range t.written {
		if !needed[name] {
			check(os.Remove(filepath.Join(t.root, name)))
		}
	}
	t.written = needed
	return "vacuum"
}
