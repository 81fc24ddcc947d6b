package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"runtime"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/storage"
)

var stages = []string{
	"partition", "bucket", "manifest", "manifest-sidecar", "statistics", "bloom",
	"dictionary", "page-index", "index", "condition-cache", "late-materialization", "simd",
}

// engineFlags are the flags that every command takes.
type engineFlags struct {
	threads, schemaDepth, filterDepth, listLength count
	memoryLimit, cacheSize, footerSize, pageSize  size
	disable, storage                              []string
	schema                                        string
	anonymous, noProgress                         bool
	given                                         func(flag string) bool
	options                                       winnow.Options
}

func (f *engineFlags) register(root *cobra.Command) {
	f.cacheSize = winnow.DefaultCacheSize
	flags := root.PersistentFlags()
	f.given = flags.Changed
	flags.StringVar(&f.schema, "schema", "ends", "`files` to take the schema from: ends (the first and last by path) or union (all)")
	flags.BoolVar(&f.options.SkipUnreadable, "skip-unreadable", false, "pass over files whose footers cannot be read, and name each one")
	flags.StringArrayVar(&f.storage, "storage-option", nil, "`key=value` for an object store, such as endpoint=URL; repeat it for several")
	flags.BoolVar(&f.anonymous, "anonymous", false, "send unsigned requests, for a public bucket")
	flags.BoolVar(&f.noProgress, "no-progress", false, "draw no progress bar on a terminal")
	flags.Int64Var(&f.options.Snapshot, "snapshot", 0, "read a Paimon table as of the snapshot with this `id` (default: the latest)")
	flags.StringVar(&f.options.Tag, "tag", "", "read a Paimon table as of the tag with this `name`")
	flags.StringVar(&f.options.Branch, "branch", "", "read the branch of a Paimon table with this `name` (default: main)")
	flags.Var(&f.threads, "threads", "threads to use (default: one for each core)")
	flags.Var(&f.memoryLimit, "memory-limit", "most memory for pages and batches, such as 512MiB (default: no limit)")
	flags.Var(&f.cacheSize, "cache-size", "memory for footers, dictionaries and filter results")
	flags.StringSliceVar(&f.disable, "disable", nil, "`stages` to turn off, which never changes the rows: all, or any of "+strings.Join(stages, ", "))
	flags.BoolVar(&f.options.AssumeNoNaN, "assume-no-nan", false, "let float maxima prune in files that do not count their NaNs")
	flags.StringVar(&f.options.Int96Unit, "int96-unit", "", "`unit` for INT96 timestamps: s, ms, us or ns (default: us from Spark, else ns)")
	flags.DurationVar(&f.options.MaxStaleness, "max-staleness", 0, "how long to trust that a source is unchanged, such as 30s (default: the whole run)")
	flags.Var(&f.footerSize, "max-footer-size", "raise or lower the limit on a file's footer")
	flags.Var(&f.pageSize, "max-page-size", "raise or lower the limit on a page")
	flags.Var(&f.schemaDepth, "max-schema-depth", "raise or lower the limit on a schema's nesting")
	flags.Var(&f.filterDepth, "max-filter-depth", "raise or lower the limit on a filter's nesting")
	flags.Var(&f.listLength, "max-list-length", "raise or lower the limit on an IN list, and on one row's list")
}

func (f *engineFlags) threadCount() int {
	if f.threads == 0 {
		return runtime.GOMAXPROCS(0)
	}
	return f.threads.int()
}

func (f *engineFlags) open(ctx context.Context, sources []string) (*winnow.Dataset, error) {
	options := f.options
	if options.MaxStaleness < 0 {
		return nil, usageError("--max-staleness cannot be negative")
	}
	if f.given("snapshot") && options.Snapshot < 1 {
		return nil, usageError("--snapshot takes an id, and ids begin at 1")
	}
	if f.given("tag") && options.Tag == "" || f.given("branch") && options.Branch == "" {
		return nil, usageError("--tag and --branch take a name")
	}
	if !f.given("max-staleness") { // one run is one look at the source
		options.MaxStaleness = math.MaxInt64
	}
	if options.UnionSchema = f.schema == "union"; !options.UnionSchema && f.schema != "ends" {
		return nil, usageError("unknown --schema %q; choose ends or union", f.schema)
	}
	var err error
	if options.Storage, err = f.storageOptions(); err != nil {
		return nil, err
	}
	for _, stage := range f.disable {
		options.Disable = append(options.Disable, winnow.Stage(strings.TrimSpace(stage)))
	}
	options.Limits = winnow.Limits{
		FooterSize:  int64(f.footerSize),
		PageSize:    int64(f.pageSize),
		SchemaDepth: f.schemaDepth.int(),
		FilterDepth: f.filterDepth.int(),
		ListLength:  int64(f.listLength),
	}
	return winnow.NewEngine(winnow.EngineOptions{
		Threads:     f.threadCount(),
		MemoryLimit: int64(f.memoryLimit),
		Cache:       winnow.NewCache(int64(f.cacheSize)),
	}).Open(ctx, options, sources...)
}

func (f *engineFlags) storageOptions() (storage.Options, error) {
	options := storage.Options{}
	for _, option := range f.storage {
		key, value, found := strings.Cut(option, "=")
		if !found || key == "" { // it may be a secret, so it is not quoted
			return nil, usageError("--storage-option takes key=value, such as region=eu-west-1")
		}
		options[key] = value
	}
	if f.anonymous {
		options["anonymous"] = "true"
	}
	return options, nil
}

// queryFlags are the flags that say which rows and columns are wanted.
type queryFlags struct {
	command   *cobra.Command
	where, in []string
	columns   []string
	limit     count
	orderBy   []string
	unordered bool
}

func (f *queryFlags) registerWhere(command *cobra.Command) {
	f.command = command
	command.Flags().StringArrayVarP(&f.where, "where", "w", nil, "keep rows for which this SQL `condition` is true; repeat it to AND several")
	command.Flags().StringArrayVar(&f.in, "in", nil, inUsage)
}

func (f *queryFlags) register(command *cobra.Command) {
	f.registerWhere(command)
	flags := command.Flags()
	flags.StringArrayVarP(&f.columns, "select", "s", nil, "`columns` to return, such as a,b.c (default: all)")
	flags.VarP(&f.limit, "limit", "n", "return at most this many rows")
	flags.StringArrayVar(&f.orderBy, "order-by", nil, "with --limit, return the first rows in this `order`, such as 'ts desc, id'; nulls come last")
	flags.BoolVar(&f.unordered, "unordered", false, "return rows as they are ready, not in source order")
}

func (f *queryFlags) open(ctx context.Context, engine *engineFlags, sources []string) (*winnow.Dataset, winnow.Query, error) {
	query, err := f.query(engine)
	if err != nil {
		return nil, query, err
	}
	query.OnWarning = func(message string) { warn("warning: %s", message) }
	if !engine.noProgress {
		query.OnProgress = progress.start()
	}
	dataset, err := engine.open(ctx, sources)
	return dataset, query, err
}

func (f *queryFlags) query(engine *engineFlags) (winnow.Query, error) {
	query := winnow.Query{Unordered: f.unordered}
	if f.command.Flags().Changed("limit") {
		query.Limit = new(int64(f.limit))
	}
	if query.OrderBy = strings.Join(f.orderBy, ", "); f.orderBy != nil && query.OrderBy == "" {
		return query, usageError("--order-by lacks a column; write it like 'ts desc, id'")
	} else if f.orderBy != nil && query.Limit == nil {
		return query, usageError("--order-by needs --limit, since Winnow finds top rows and does not sort whole tables")
	}
	for _, list := range f.columns {
		for _, name := range splitColumns(list) {
			if name == "" {
				return query, usageError("--select %q lacks a name; write names with commas between them", list)
			}
			query.Columns = append(query.Columns, name)
		}
	}
	if len(f.columns) == 1 && f.columns[0] == "*" {
		query.Columns = nil
	}
	var err error
	if query.In, err = parseKeys(f.in); err != nil {
		return query, err
	}
	if len(f.where) == 1 {
		query.Where = f.where[0]
		return query, nil
	}
	// Each condition must stand alone, or its parentheses could capture the next.
	parser := filter.Parser{MaxDepth: engine.filterDepth.int(), MaxListLength: int64(engine.listLength)}
	var conditions []string
	for _, text := range f.where {
		condition, err := parser.Parse(text)
		if err != nil {
			return query, err
		}
		if all, ok := condition.(filter.And); ok && len(all) == 0 {
			continue
		}
		if strings.Contains(text, "--") { // a comment runs to the end of its line
			text += "\n"
		}
		conditions = append(conditions, "("+text+")") // as written, so that all share one now()
	}
	query.Where = strings.Join(conditions, " AND ")
	return query, nil
}

// splitColumns splits at commas outside double quotes.
func splitColumns(list string) (names []string) {
	start, quoted := 0, false
	for i, c := range list {
		if c == '"' {
			quoted = !quoted
		} else if c == ',' && !quoted {
			names, start = append(names, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return append(names, strings.TrimSpace(list[start:]))
}

// count is a flag that holds a whole number, zero or more.
type count int64

func (c *count) Type() string   { return "N" }
func (c *count) String() string { return strconv.FormatInt(int64(*c), 10) }
func (c *count) int() int       { return int(min(*c, math.MaxInt32)) }

func (c *count) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return errors.New("expected a whole number, zero or more")
	}
	*c = count(n)
	return nil
}

// size is a flag that holds bytes, written as 4096, 256MiB or 1.5GB.
type size int64

var sizeUnits = map[string]int64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
}

func (s *size) Type() string { return "size" }

func (s *size) String() string {
	if *s != 0 && *s%(1<<20) == 0 {
		return fmt.Sprintf("%dMiB", *s>>20)
	}
	return strconv.FormatInt(int64(*s), 10)
}

func (s *size) Set(text string) error {
	text = strings.TrimSpace(text)
	suffix := strings.TrimLeft(text, "0123456789.")
	amount, isNumber := new(big.Rat).SetString(strings.TrimSuffix(text, suffix))
	unit, known := sizeUnits[strings.ToLower(strings.TrimLeftFunc(suffix, unicode.IsSpace))]
	if !isNumber || !known {
		return errors.New("expected a size such as 4096, 256MiB or 1.5GB")
	}
	amount.Mul(amount, big.NewRat(unit, 1))
	bytes := new(big.Int).Quo(amount.Num(), amount.Denom())
	if !bytes.IsInt64() || bytes.Sign() != amount.Sign() {
		return errors.New("the size is out of range")
	}
	*s = size(bytes.Int64())
	return nil
}
