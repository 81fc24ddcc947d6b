package compute

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/base/draw"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/spelling"
	"github.com/winnow/winnow/internal/format/schema"
)

// function says how to check a call. It has one of its two methods, or neither if it is always rewritten.
type function struct {
	// usage names the arguments. Those in brackets may be left out, and … stands for any number more.
	usage string
	build func(c *checker, args []*node) *node
	// syntax takes the arguments as they were written.
	syntax func(c *checker, call filter.Call) *node
}

var functions = map[string]function{}

func define(name, usage string, build func(*checker, []*node) *node) {
	functions[name] = function{usage: usage, build: build}
}

func defineSyntax(name, usage string, syntax func(*checker, filter.Call) *node) {
	functions[name] = function{usage: usage, syntax: syntax}
}

// aliases has the other names of some functions.
var aliases = map[string]string{
	"ifnull": "coalesce", "ceiling": "ceil", "power": "pow", "log": "log10", "mod": "%",
	"lcase": "lower", "ucase": "upper", "len": "length", "char_length": "length", "array_length": "length", "cardinality": "length",
	"octet_length": "strlen", "substring": "substr", "prefix": "starts_with", "suffix": "ends_with", "instr": "strpos", "split": "string_split", "str_split": "string_split",
	"datetrunc": "date_trunc", "datepart": "date_part", "datediff": "date_diff",
	"list_has": "list_contains", "array_contains": "list_contains", "array_has": "list_contains", "array_has_any": "list_has_any", "array_has_all": "list_has_all",
	"list_extract": "[]", "list_element": "[]", "array_extract": "[]", "map_extract_value": "[]", "struct_extract": "[]", "list_value": "LIST",
	"json_extract": "->", "json_extract_path": "->", "json_extract_string": "->>", "json_extract_path_text": "->>",
}

// CanonicalName returns the one name that stands for all of a function's.
func CanonicalName(name string) string {
	if _, known := functions[name]; known {
		return name
	}
	name = strings.ToLower(name)
	if other, ok := aliases[name]; ok {
		return other
	}
	return name
}

// Names returns those by which functions are called, in order.
func Names() []string {
	names := slices.Concat(slices.Collect(maps.Keys(functions)), slices.Collect(maps.Keys(aliases)), []string{"now", "today", "extract"})
	names = slices.DeleteFunc(names, func(name string) bool { return name[0] < 'a' || name[0] > 'z' })
	slices.Sort(names)
	return names
}

var aggregates = []string{"count", "sum", "avg", "min", "max", "mean", "median", "any_value", "first", "last", "quantile", "approx_count_distinct"}

func (c *checker) call(call filter.Call) *node {
	name := CanonicalName(call.Name)
	f, known := functions[name]
	switch {
	case slices.Contains(aggregates, name):
		c.refuse(call, "the aggregate %s, unlike counts by value,", call.Name)
	case !known:
		hint := "docs/filters.md lists the functions"
		if nearest := spelling.Nearest(call.Name, Names()); nearest != "" {
			hint = "did you mean " + nearest + "?"
		}
		c.fail(call, "unknown function %s; %s", draw.Clip(call.Name, 40), hint)
	}
	c.checkArity(call, name)
	c.suspectHyphen(call)
	if e := c.rewrite(call); e != nil {
		return c.condition(e)
	} else if f.syntax != nil {
		return f.syntax(c, call)
	} else if f.build == nil {
		c.refuse(call, "%s with a pattern that differs from row to row", call.Name)
	}
	return f.build(c, lists.Map(call.Args, c.check))
}

// suspectHyphen gives a mend for what reads as a subtraction, and is more likely text without its quotes, as tenant-42 is.
func (c *checker) suspectHyphen(call filter.Call) {
	if call.Name != "-" || len(call.Args) != 2 {
		return
	}
	word, isColumn := call.Args[0].(filter.Column)
	if !isColumn || word.Of != nil || int(call.Pos-word.Pos) != len(word.String()) || c.parameter(word) != nil {
		return
	}
	_, err := c.scope.Column(word, false)
	if misnamed, ok := errors.AsType[*schema.NameError](err); ok {
		c.stop(word, fmt.Errorf("%w; text goes in single quotes, and a name with a hyphen in double quotes", misnamed))
	}
}

func (c *checker) checkArity(call filter.Call, name string) {
	usage := functions[name].usage
	required, _, _ := strings.Cut(usage, "[")
	least, most := len(strings.Fields(strings.Trim(required, ", …"))), len(strings.Fields(usage))
	if strings.HasSuffix(usage, "…") {
		most = math.MaxInt
	}
	if len(call.Args) < least || len(call.Args) > most {
		c.fail(call, "%s was given %s; write %[1]s(%[3]s)", call.Name, draw.Counted(len(call.Args), "argument"), usage)
	}
}

func init() {
	for name, usage := range map[string]string{
		"IN": "value, member, …", "LIKE": "text, pattern", "ILIKE": "text, pattern",
		"regexp_matches": "text, pattern[, flags]", "regexp_full_match": "text, pattern[, flags]",
		"list_contains": "list, value", "list_has_any": "list, list", "list_has_all": "list, list", "map_contains": "map, key",
	} {
		functions[name] = function{usage: usage}
	}
	defineSyntax("current_date", "value", (*checker).timeOfQuery)
	defineSyntax("current_timestamp", "value", (*checker).timeOfQuery)
}
