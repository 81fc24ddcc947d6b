package compute

import (
	"github.com/winnow/winnow/internal/format/jsontext"
)

// Text that is not JSON has no value at any path. DuckDB fails on it, but logs hold such
// lines, and a search for a literal could not skip a value if that had to be checked.

func init() {
	define("->", "json, path", func(c *checker, args []*node) *node { return c.jsonAt(args[0], c.jsonPath(args[1:])) })
	define("->>", "json, path", func(c *checker, args []*node) *node {
		return c.onJSON(textType, args[0], c.jsonPath(args[1:]), appendJSONText)
	})
	define("json_type", "json[, path]", func(c *checker, args []*node) *node {
		return c.onJSON(textType, args[0], c.jsonPath(args[1:]), func(dst, value []byte) ([]byte, outcome) {
			return append(dst, jsontext.TypeName(value)...), gives
		})
	})
	define("json_array_length", "json[, path]", func(c *checker, args []*node) *node {
		path := c.jsonPath(args[1:])
		return c.function(bigintType, eachInt(func(r row) (int64, outcome) {
			if value := jsontext.Find(r.text(0), path); value != nil {
				return int64(jsontext.Length(value)), gives
			}
			return 0, givesNull
		}), c.asJSON(args[0]))
	})
	define("json_exists", "json, path", (*checker).jsonExists)
	define("json_valid", "text", (*checker).jsonExists)
}

func (c *checker) asJSON(n *node) *node {
	if isVariant(n) {
		return c.cast(n, jsonType)
	}
	return c.asText(n)
}

// jsonPath reads a path that may be left out. A number is a position in an array.
func (c *checker) jsonPath(optional []*node) jsontext.Path {
	if len(optional) == 0 {
		return nil
	} else if optional[0].typ.Kind == Integer {
		return jsontext.Path{{Index: int(c.fixedInteger(optional[0], "a position")), IsIndex: true}}
	}
	path, err := jsontext.ParsePath(c.setting(optional[0], "its path"))
	c.stop(optional[0].source, err)
	return path
}

func (c *checker) onJSON(t *Type, doc *node, path jsontext.Path, each func(dst, value []byte) ([]byte, outcome)) *node {
	if doc.typ.Kind == Struct || doc.typ.Kind == Map {
		c.mismatch(doc, "JSON text", "; name a struct's field as a.b, and a map's value as a['b']")
	}
	return c.function(t, eachText(func(dst []byte, r row) ([]byte, outcome) {
		if value := jsontext.Find(r.text(0), path); value != nil {
			return each(dst, value)
		}
		return dst, givesNull
	}), c.asJSON(doc))
}

func (c *checker) jsonAt(doc *node, path jsontext.Path) *node {
	return c.onJSON(jsonType, doc, path, func(dst, value []byte) ([]byte, outcome) { return jsontext.AppendCompact(dst, value), gives })
}

// jsonText gives what a document that is one string stands for, and other values as they are.
func (c *checker) jsonText(doc *node) *node { return c.onJSON(textType, doc, nil, appendJSONText) }

func appendJSONText(dst, value []byte) ([]byte, outcome) {
	if jsontext.IsNull(value) {
		return dst, givesNull
	}
	return jsontext.AppendText(dst, value), gives
}

func (c *checker) jsonExists(args []*node) *node {
	path := c.jsonPath(args[1:])
	return c.function(booleanType, eachBool(func(r row) bool { return jsontext.Find(r.text(0), path) != nil }), c.asJSON(args[0]))
}

// ReadsJSON reports whether a program is the text at a path in its input. jsontext.Traces then holds of its results.
func (p *Program) ReadsJSON() bool {
	n := p.root
	for name := "->>"; n.input == nil; name = "->" {
		if call := CanonicalName(construct(n.source)); len(n.args) != 1 || call != name {
			return false
		}
		n = n.args[0]
	}
	return n != p.root
}
