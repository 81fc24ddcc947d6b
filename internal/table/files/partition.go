package files

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnow/winnow/internal/encoding"
	"github.com/winnow/winnow/internal/literal"
	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/storage"
)

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// setting is a folder's name of the form key=value.
type setting struct{ key, value string }

// settings returns those in a place's path, below the sources' common folder.
// Of a repeated key the outermost counts, since folders are pruned from there.
func (s *snapshot) settings(p *place) (found []setting) {
	names := strings.TrimPrefix(normal(p.Path)+"/", s.base)
	if !p.Dir {
		names = names[:strings.LastIndexByte(strings.TrimSuffix(names, "/"), '/')+1]
	}
	for name := range strings.SplitSeq(names, "/") {
		key, value, ok := strings.Cut(name, "=")
		if !ok || key == "" {
			continue
		}
		key, value = unescape(key), unescape(value)
		if outer := slices.IndexFunc(found, func(s setting) bool { return strings.EqualFold(s.key, key) }); outer < 0 {
			found = append(found, setting{key, value})
		} else if found[outer].value != value {
			s.env.WarnOnce("repeated "+key, "%s gives the partition column %q two values; the first is used", storage.Redact(p.Path), key)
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
	// stored: the files hold the column too, and it has their type. Every path must give it.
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
			switch f := standIn(len(keys), fields[at]); {
			case f == nil || !suits(f):
				fields[at] = schema.InEveryFile(fields[at])
			case len(texts) < len(paths): // as when a table came to be partitioned later
				fields[at] = schema.Fallback(f, fields[at])
				keys = append(keys, partitionKey{field: fields[at]})
			default:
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
