package compute

import (
	"regexp"
	"slices"
	"strings"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/base/lists"
)

// Some functions are only other ways to write a condition. They are rewritten before
// they are checked, so that each rule stands once and its fast path serves them all.

// Simplify returns a condition with literals in place of its operands that name no column. Where
// the condition is a function that can be rewritten, it returns that, and reports true.
func Simplify(e filter.Expr, scope Scope) (simpler filter.Expr, rewritten bool, err error) {
	defer catch(&err)
	c := &checker{scope: scope}
	switch e := e.(type) {
	case filter.Compare:
		left, right := c.folded(e.Left), c.folded(e.Right)
		if isFixed(left) && isFixed(right) { // as a literal, neither would give its type to the other
			left, right = Unwrapped(e.Left), Unwrapped(e.Right)
		}
		return filter.Compare{Op: e.Op, Left: left, Right: right}, false, nil
	case filter.In:
		c.folded(e.Operand)
		return filter.In{Operand: Unwrapped(e.Operand), List: e.List}, false, nil
	case filter.IsNull:
		return filter.IsNull{Operand: c.folded(e.Operand)}, false, nil
	case filter.Bool:
		switch operand := c.folded(e.Operand).(type) {
		case filter.Condition:
			return operand.Expr, true, nil
		case filter.Call:
			if simpler := c.rewrite(operand); simpler != nil {
				return simpler, true, nil
			}
			return filter.Bool{Operand: operand}, false, nil
		default:
			return filter.Bool{Operand: operand}, false, nil
		}
	}
	return e, false, nil
}

// Unwrapped returns the operand that a computed column stands for.
func Unwrapped(o filter.Operand) filter.Operand {
	for {
		column, ok := o.(filter.Column)
		if !ok || column.Of == nil {
			return o
		}
		o = column.Of
	}
}

// AsColumn is the reverse.
func AsColumn(o filter.Operand) filter.Column {
	if column, ok := Unwrapped(o).(filter.Column); ok {
		return column
	}
	return filter.Column{Of: Unwrapped(o), Pos: posOf(o)}
}

// isFixed reports whether an operand is made of literals and calls alone.
func isFixed(o filter.Operand) bool {
	switch o := o.(type) {
	case filter.Literal:
		return true
	case filter.Call:
		return o.Name != "search" && !slices.ContainsFunc(o.Args, func(arg filter.Operand) bool { return !isFixed(arg) })
	}
	return false
}

// folded evaluates an operand that names no column. Its failure is the query's, whatever the rows are.
func (c *checker) folded(o filter.Operand) filter.Operand {
	o = Unwrapped(o)
	if _, isCall := o.(filter.Call); !isCall || !isFixed(o) {
		return o
	}
	n := c.check(o)
	if value, ok := n.literal(); ok {
		return value
	}
	c.program(n).OnNulls(func(r *Result) { c.stop(o, r.Err()) })
	return o
}

// rewrite returns nil for a call that is not another form of a condition, or whose arguments do not allow that.
func (c *checker) rewrite(call filter.Call) filter.Expr {
	name := CanonicalName(call.Name)
	if !slices.Contains(rewritable, name) {
		return nil
	}
	c.checkArity(call, name)
	args := lists.Map(call.Args, c.folded)
	switch name {
	case "IN":
		return filter.Or(lists.Map(args[1:], func(member filter.Operand) filter.Expr {
			return filter.Compare{Op: filter.Equal, Left: args[0], Right: member}
		}))
	case "list_has_any", "list_has_all", "list_contains", "map_contains":
		return onElements(call, name, args)
	}
	pattern, isLiteral := args[1].(filter.Literal)
	text, isText := textOf(pattern)
	match := filter.Match{Column: AsColumn(args[0]), Pattern: pattern}
	switch {
	case !isLiteral:
		return nil
	case name == "ILIKE":
		match.Kind = filter.ILike
	case name == "starts_with":
		match.Kind = filter.StartsWith
	case name == "contains":
		match.Kind = filter.Contains
	case name == "ends_with" && isText:
		match.Pattern.Value, match.Escape = "%"+EscapeLike(text), '\\'
	case name == "ends_with":
		return nil
	case name != "LIKE":
		match.Kind = filter.Regexp
		if isText {
			match.Pattern.Value = c.withFlags(call, text, args[2:], name == "regexp_full_match")
		}
	}
	return match
}

var rewritable = []string{
	"IN", "LIKE", "ILIKE", "starts_with", "contains", "ends_with", "regexp_matches", "regexp_full_match",
	"list_contains", "list_has_any", "list_has_all", "map_contains",
}

// EscapeLike makes text stand for itself in a pattern whose escape is the backslash.
var EscapeLike = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace

// withFlags builds any flags of a regular expression into its text.
func (c *checker) withFlags(call filter.Call, pattern string, optional []filter.Operand, whole bool) string {
	var flags string
	if len(optional) > 0 {
		var ok bool
		if flags, ok = textOf(optional[0]); !ok {
			c.fail(optional[0], "%s takes its flags as text in single quotes, such as 'i'", call.Name)
		}
	}
	known := "cilmnps"
	if CanonicalName(call.Name) == "regexp_replace" {
		known += "g"
	}
	if unknown := strings.Trim(flags, known); unknown != "" {
		c.fail(optional[0], "%s has no flag %.1q; i ignores case, s lets . match a line's end, and l takes the pattern as it stands", call.Name, unknown)
	}
	if strings.Contains(flags, "l") {
		pattern = regexp.QuoteMeta(pattern)
	}
	if _, err := regexp.Compile(pattern); whole && err == nil { // a faulty one might be mended by the parentheses
		pattern = "^(?:" + pattern + ")$"
	}
	if strings.LastIndex(flags, "i") > strings.LastIndex(flags, "c") {
		pattern = "(?i)" + pattern
	}
	if strings.LastIndex(flags, "s") > strings.LastIndexAny(flags, "mnp") {
		pattern = "(?s)" + pattern
	}
	return pattern
}

// Exists is exists(list, name -> body).
func Exists(list filter.Operand, name string, body filter.Expr) filter.Expr {
	pos := posOf(list)
	lambda := filter.Call{Name: "LAMBDA", Args: []filter.Operand{filter.Literal{Value: name}, filter.Condition{Expr: body}}, Pos: pos}
	return filter.Bool{Operand: filter.Call{Name: "exists", Args: []filter.Operand{list, lambda}, Pos: pos}}
}

// FreshName returns a name for a lambda's parameter that hides no column of some operands.
func FreshName(operands ...filter.Operand) string {
	name, texts := "element", strings.ToLower(strings.Join(lists.Map(operands, filter.Operand.String), " "))
	for strings.Contains(texts, name) {
		name += "_"
	}
	return name
}

// onElements writes a test of a list's members with exists. A null member matches nothing, and a null argument gives NULL.
func onElements(call filter.Call, name string, args []filter.Operand) filter.Expr {
	list, sought, parameter := args[0], args[1], FreshName(args...)
	element := filter.Column{Path: []string{parameter}, Pos: call.Pos}
	within := func(list filter.Operand) filter.Expr {
		return filter.Bool{Operand: filter.Call{Name: "list_contains", Args: []filter.Operand{list, element}, Pos: call.Pos}}
	}
	var test filter.Expr
	members, isListed := literalMembers(sought)
	switch {
	case name == "list_contains":
		test = element.Eq(sought)
	case name == "map_contains":
		element.Path = append(element.Path, "key")
		test = element.Eq(sought)
	case name == "list_has_all":
		return unlessNull(list, filter.Not{Expr: Exists(sought, parameter, filter.And{element.IsNotNull(), filter.Not{Expr: within(list)}})})
	case isListed:
		return Exists(list, parameter, filter.And{element.IsNotNull(), element.In(members...)})
	default:
		test = within(sought)
	}
	return unlessNull(sought, Exists(list, parameter, filter.And{element.IsNotNull(), test}))
}

// literalMembers returns those that are not NULL, of a list that is written with literals alone.
func literalMembers(o filter.Operand) (members []any, ok bool) {
	list, _ := o.(filter.Call)
	for _, arg := range list.Args {
		member, isLiteral := arg.(filter.Literal)
		if !isLiteral {
			return nil, false
		} else if member.Value != nil {
			members = append(members, member.Value)
		}
	}
	return members, list.Name == "LIST"
}

func unlessNull(o filter.Operand, e filter.Expr) filter.Expr {
	if l, ok := o.(filter.Literal); ok && l.Value != nil {
		return e
	}
	present := filter.Condition{Expr: filter.Not{Expr: filter.IsNull{Operand: o}}}
	return filter.Bool{Operand: filter.Call{Name: "CASE", Args: []filter.Operand{present, filter.Condition{Expr: e}}, Pos: posOf(o)}}
}
