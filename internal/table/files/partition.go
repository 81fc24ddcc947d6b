package files

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnow/winnow/internal/encoding"
	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/literal"
	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/storage"
)

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// setting is a folder's name of the form key=value.
type setting struct{ key, value string }

// settings returns those in a place's path, below the sources' common folder.
func (s *snapshot) settings(p *place) (found []setting) {
	names := strings.TrimPrefix(normal(p.Path)+"/", s.base)
	if !p.Dir {
		names = names[:strings.LastIndexByte(strings.TrimSuffix(names, "/"), '/')+1]
	}
	for name := range strings.SplitSeq(names, "/") {
		if key, value, ok := strings.Cut(name, "="); ok && key != "" {
			found = append(found, setting{unescape(key), unescape(value)})
		}
	}
	return found
}

// unescape undoes percent-escapes. As in Hive, a stray % stands for itself, and so does +.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	var out []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if b, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				out, i = append(out, byte(b)), i+2
				continue
			}
		}
		out = append(out, text[i])
	}
	return string(out)
}

// partitionKey is a column whose values are in the folders' names.
type partitionKey struct {
	field *schema.Field
	// stored: the files hold the column too, and it has their type.
	stored bool
}

func findKey(keys []partitionKey, name string) int {
	if k := slices.IndexFunc(keys, func(key partitionKey) bool { return key.field.Arrow.Name == name }); k >= 0 {
		return k
	}
	return slices.IndexFunc(keys, func(key partitionKey) bool { return strings.EqualFold(key.field.Arrow.Name, name) })
}

// parseValue returns a partition value in a leaf's physical form, nil for NULL.
// Only a value's one true spelling is a number or a date, so 007 is text.
func parseValue(leaf *parquet.Leaf, text string) (value []byte, ok bool) {
	var n int64
	switch {
	case text == hiveNull:
		return nil, true
	case leaf.Domain == parquet.Bytes:
		return append([]byte{}, text...), leaf.Type.Kind != parquet.String || utf8.ValidString(text)
	case leaf.Domain == parquet.Boolean:
		if strings.EqualFold(text, "true") {
			return []byte{1}, true
		}
		return []byte{0}, strings.EqualFold(text, "false")
	case leaf.Type.Kind == parquet.Date:
		days, err := literal.ParseDate(text)
		n, ok = days, err == nil && string(literal.AppendDate(nil, days)) == text
	default:
		n, _ = strconv.ParseInt(text, 10, 64)
		ok = strconv.FormatInt(n, 10) == text
	}
	value = binary.LittleEndian.AppendUint64(nil, uint64(n))[:leaf.Width]
	return value, ok && leaf.Key(value) == n
}

// addPartitions returns the fields with the partition columns of the given
// paths' settings, each of the first type that suits all its values.
func addPartitions(fields []*schema.Field, paths [][]setting) ([]*schema.Field, []partitionKey) {
	var names []string
	values := map[string][]string{}
	for _, settings := range paths {
		for _, s := range settings {
			folded := strings.ToLower(s.key)
			if values[folded] == nil {
				names = append(names, s.key)
			}
			values[folded] = append(values[folded], s.value)
		}
	}
	var keys []partitionKey
	for _, name := range names {
		texts := values[strings.ToLower(name)]
		suits := func(f *schema.Field) bool {
			return !slices.ContainsFunc(texts, func(text string) bool { _, ok := parseValue(f.Leaf, text); return !ok })
		}
		if at := slices.IndexFunc(fields, func(f *schema.Field) bool { return strings.EqualFold(f.Arrow.Name, name) }); at >= 0 {
			// Where the folders' names cannot stand in for a stored column, it is read from the files.
			if f := standIn(len(keys), fields[at]); f != nil && len(texts) >= len(paths) && suits(f) {
				fields[at], keys = f, append(keys, partitionKey{f, true})
			}
			continue
		}
		f := schema.ConstantField(len(keys), name, encoding.ByteArray, parquet.Type{Kind: parquet.String})
		onlyNulls := !slices.ContainsFunc(texts, func(text string) bool { return text != hiveNull })
		for _, typed := range []*schema.Field{
			schema.ConstantField(len(keys), name, encoding.Int64, parquet.Type{}),
			schema.ConstantField(len(keys), name, encoding.Int32, parquet.Type{Kind: parquet.Date}),
			f,
			schema.ConstantField(len(keys), name, encoding.ByteArray, parquet.Type{}),
		} {
			if !onlyNulls && suits(typed) {
				f = typed
				break
			}
		}
		fields, keys = append(fields, f), append(keys, partitionKey{field: f})
	}
	return fields, keys
}

// standIn returns a constant column of a stored one's type, or nil if its values have no one spelling.
func standIn(k int, stored *schema.Field) *schema.Field {
	if stored.Shape != schema.Primitive || stored.Refusal != nil {
		return nil
	}
	leaf := stored.Leaf
	switch kind := leaf.Type.Kind; {
	case kind == parquet.String, kind == parquet.Date, (kind == parquet.Bare || kind == parquet.Integer) && leaf.Domain < parquet.Uint64:
		f := schema.ConstantField(k, stored.Arrow.Name, leaf.Physical, leaf.Type)
		f.Arrow = stored.Arrow
		return f
	}
	return nil
}

// constants returns the partition values in a place's path, and which of them it sets.
func (s *snapshot) constants(p *place) (values [][]byte, known []bool, err error) {
	values, known = make([][]byte, len(s.keys)), make([]bool, len(s.keys))
	for _, setting := range s.settings(p) {
		k := findKey(s.keys, setting.key)
		if k < 0 {
			if _, err := s.schema.Find([]string{setting.key}); err != nil {
				s.env.WarnOnce(setting.key, "the partition column %q is in neither the first nor the last file's path, and is left out; --schema union includes it", setting.key)
			}
			continue
		}
		f := s.keys[k].field
		if values[k], known[k] = parseValue(f.Leaf, setting.value); !known[k] {
			return nil, nil, fault.InFile(fault.New(fault.ErrSchema,
				"the partition value %q does not fit column %q, which the first and last files make %v; --schema union takes the types from all files",
				setting.value, f.Arrow.Name, f.Arrow.Type), storage.Redact(p.Path))
		}
	}
	for k, key := range s.keys {
		if !p.Dir && !known[k] && key.stored {
			return nil, nil, fault.InFile(fault.New(fault.ErrSchema,
				"the path lacks the partition column %q; --schema union reads it from the files", key.field.Arrow.Name), storage.Redact(p.Path))
		}
	}
	return values, known, nil
}
