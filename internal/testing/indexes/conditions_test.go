package indexes

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// truth is ordered so that AND is a minimum, and OR a maximum.
type truth int

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// condition is a filter on events, with a naive evaluator of it.
type condition struct {
	sql   string
	holds func(record) truth
}

func (a condition) and(b condition) condition {
	return condition{"(" + a.sql + " AND " + b.sql + ")", func(r record) truth { return min(a.holds(r), b.holds(r)) }}
}

func (a condition) or(b condition) condition {
	return condition{"(" + a.sql + " OR " + b.sql + ")", func(r record) truth { return max(a.holds(r), b.holds(r)) }}
}

func (a condition) not() condition {
	return condition{"NOT (" + a.sql + ")", func(r record) truth { return -a.holds(r) }}
}

// term is a column or an expression.
type term struct {
	sql string
	of  func(record) any
}

func column(name string) term { return term{name, func(r record) any { return r[name] }} }

var (
	lowerEmail = term{"lower(email)", func(r record) any {
		if email, ok := r["email"].(string); ok {
			return strings.ToLower(email)
		}
		return nil
	}}
	userOfAttrs = term{"attrs['user.id']", func(r record) (last any) {
		pairs, _ := r["attrs"].([]any)
		for _, pair := range pairs {
			if pair.([]any)[0] == "user.id" {
				last = pair.([]any)[1]
			}
		}
		return last
	}}
	userOfDoc = term{"doc->>'$.user'", func(r record) any { return r["user"] }}
	zip       = term{"place.zip", func(r record) any {
		place, _ := r["place"].(record)
		return place["zip"]
	}}

	textTerms = []term{column("body"), column("email"), lowerEmail, userOfDoc}
	keyTerms  = []term{
		column("k"), column("key"), column("trace"), column("score"), column("email"), column("extra"),
		zip, lowerEmail, userOfAttrs, userOfDoc,
	}
)

func literal(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case int64:
		return fmt.Sprint(v)
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
	}
	return fmt.Sprintf("'%v'", value)
}

func order(a, b any) int {
	switch x := a.(type) {
	case int64:
		return cmp.Compare(x, b.(int64))
	case float64:
		return cmp.Compare(-b.(float64), -x) // NaN is least in Go, and greatest in SQL
	}
	return cmp.Compare(a.(string), b.(string))
}

func (t term) compared(operator string, value any) condition {
	return condition{t.sql + " " + operator + " " + literal(value), func(r record) truth {
		if value == nil || t.of(r) == nil {
			return unknown
		}
		// Each operator is spelled with the outcomes that satisfy it.
		return truthOf(strings.ContainsRune(operator, rune("<=>"[1+order(t.of(r), value)])))
	}}
}

func (t term) in(values []any) condition {
	var literals []string
	var equalities []condition
	for _, value := range values {
		literals, equalities = append(literals, literal(value)), append(equalities, t.compared("=", value))
	}
	return condition{t.sql + " IN (" + strings.Join(literals, ", ") + ")", func(r record) truth {
		holds := no
		for _, equality := range equalities {
			holds = max(holds, equality.holds(r))
		}
		return holds
	}}
}

func (t term) matching(sql string, matches func(string) bool) condition {
	return condition{sql, func(r record) truth {
		if t.of(r) == nil {
			return unknown
		}
		return truthOf(matches(t.of(r).(string)))
	}}
}

// filters draws conditions whose literals come from rows, which need not exist any more.
type filters struct {
	*dice
	rows []record
}

// value returns one that the term has in some row, or now and then one that is just beside it.
func (f filters) value(t term) (value any) {
	for try := 0; value == nil && try < 5; try++ {
		value = t.of(pick(f.dice, f.rows...))
	}
	if !f.oneIn(6) {
		return value
	}
	switch v := value.(type) {
	case int64:
		return v ^ 1<<f.IntN(10)
	case string:
		return pick(f.dice, v+"0", strings.TrimRight(v, "0123456789m"))
	}
	return value
}

func (f filters) condition(depth int) condition {
	if depth > 0 {
		a, b := f.condition(depth-1), f.condition(f.IntN(depth))
		return pick(f.dice, a.and(b), a.and(b.not()), a.or(b), a.or(b), a.or(b).not(), a.and(b).not())
	}
	return pick(f.dice, f.lookup, f.lookup, f.lookup, f.comparison, f.comparison, f.pattern, f.pattern, f.element)()
}

func (f filters) lookup() condition {
	t := pick(f.dice, keyTerms...)
	if !f.oneIn(3) {
		return t.compared("=", f.value(t))
	}
	var values []any
	for range pick(f.dice, 2, 3, 5, 40) {
		values = append(values, f.value(t))
	}
	return t.in(values)
}

func (f filters) comparison() condition {
	t := pick(f.dice, keyTerms...)
	a, b := f.value(t), f.value(t)
	if n, ok := a.(int64); ok && f.oneIn(2) {
		b = n + f.Int64N(20)
	}
	isNull := condition{t.sql + " IS NULL", func(r record) truth { return truthOf(t.of(r) == nil) }}
	between := t.compared(">=", a).and(t.compared("<=", b))
	between.sql = fmt.Sprintf("%s BETWEEN %s AND %s", t.sql, literal(a), literal(b))
	return pick(f.dice,
		isNull, isNull.not(), between, between, between.not(), t.compared("<>", a), t.in([]any{a, b}).not(), t.in([]any{a, nil}).not(),
		t.compared(pick(f.dice, "<", "<=", ">", ">="), a),
	)
}

func (f filters) pattern() condition {
	t := pick(f.dice, append([]term{column("body"), column("trace")}, textTerms...)...)
	text, _ := f.value(t).(string)
	letters := []rune(text)
	from := f.IntN(len(letters)/2 + 1)
	to := min(len(letters), from+2+f.IntN(9))
	part, start, end := string(letters[from:to]), string(letters[:to]), string(letters[from:])
	has := func(s string) bool { return strings.Contains(s, part) }
	return pick(f.dice,
		t.matching(t.sql+" LIKE '%"+part+"%'", has),
		t.matching("contains("+t.sql+", '"+part+"')", has),
		t.matching(t.sql+" NOT LIKE '%"+part+"%'", func(s string) bool { return !has(s) }),
		t.matching(t.sql+" LIKE '"+start+"%'", func(s string) bool { return strings.HasPrefix(s, start) }),
		t.matching(t.sql+" LIKE '%"+end+"'", func(s string) bool { return strings.HasSuffix(s, end) }),
		t.matching(t.sql+" ILIKE '%"+strings.ToUpper(part)+"%'", func(s string) bool { return strings.Contains(strings.ToLower(s), strings.ToLower(part)) }),
	)
}

func (f filters) element() condition {
	tag := f.word()
	if tags, _ := pick(f.dice, f.rows...)["tags"].([]any); len(tags) > 0 && tags[0] != nil {
		tag = tags[0].(string)
	}
	anyTag := func(sql string, ifNull truth, passes func(string) bool) condition {
		return condition{sql, func(r record) truth {
			tags, isList := r["tags"].([]any)
			if !isList {
				return unknown
			}
			holds := no
			for _, element := range tags {
				if element == nil {
					holds = max(holds, ifNull)
				} else {
					holds = max(holds, truthOf(passes(element.(string))))
				}
			}
			return holds
		}}
	}
	equal := func(s string) bool { return s == tag }
	return pick(f.dice,
		anyTag("list_contains(tags, '"+tag+"')", no, equal),
		anyTag("list_contains(tags, '"+tag+"')", no, equal),
		anyTag("exists(tags, e -> e = '"+tag+"')", unknown, equal),
		anyTag("exists(tags, e -> e <> '"+tag+"')", unknown, func(s string) bool { return s != tag }),
		anyTag("exists(tags, e -> e LIKE '"+tag+"%')", unknown, func(s string) bool { return strings.HasPrefix(s, tag) }),
		anyTag("exists(tags, e -> e IS NULL)", yes, func(string) bool { return false }),
		condition{"tags IS NULL", func(r record) truth { return truthOf(r["tags"] == nil) }},
	)
}
