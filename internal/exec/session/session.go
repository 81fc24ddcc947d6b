// Package session is the one way in to the engine. The root package, and through
// it the command and the C library, and Spark's worker are thin over it.
//
// An Engine has the resources. A Session adds a user's options and then a table,
// makes an Env for each piece of work on it, and starts Scanners.
package session

import (
	"cmp"
	"context"
	"encoding/json"
	"runtime"

	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/fair"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/kernel"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/memory"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/exec/scan"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/calendar"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/internal/table/files"
	"github.com/winnow/winnow/internal/table/formats"
	"github.com/winnow/winnow/storage"
)

// Engine is what sessions share.
type Engine struct {
	Budget    *memory.Budget
	cache     *cache.Cache
	workers   *scan.Workers
	cores     *fair.Cores
	allocator arrowmemory.Allocator
}

// NewEngine returns an engine. Unless they are above 0, it has a thread for each
// core and no memory limit. Results come from a pool if allocator is nil.
func NewEngine(threads int, memoryLimit int64, c *cache.Cache, allocator arrowmemory.Allocator) *Engine {
	const mostThreads = 4096
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	if allocator == nil {
		allocator = memory.Pool{}
	}
	budget := memory.NewBudget(max(memoryLimit, 0))
	if recycler, ok := allocator.(memory.Recycler); ok {
		budget.WorkIn(recycler)
	}
	return &Engine{budget, c, scan.NewWorkers(min(threads, mostThreads)), fair.NewCores(), allocator}
}

// Session is a table and the options that it is read with. Once it has its
// table, from Open or Resume, it is safe for concurrent use.
type Session struct {
	Options    option.Values
	Table      formats.Opened
	Disabled   plan.Stages
	IndexHome  *index.Home
	IndexRules plan.IndexRules

	engine    *Engine
	forSpark  bool
	schemas   *source.SchemaOptions
	calendars calendar.Settings
}

var (
	indexPolicies = map[string]plan.Policy{"auto": plan.Auto, "always": plan.Always, "never": plan.Never, "scale": plan.Scale}
	rebaseModes   = map[string]calendar.Mode{"CORRECTED": calendar.Corrected, "LEGACY": calendar.Legacy, "EXCEPTION": calendar.Exception}
)

// NewSession checks that the options agree with each other. With forSpark, tables have the types that Spark expects.
func (e *Engine) NewSession(ctx context.Context, o option.Values, forSpark bool) (s *Session, err error) {
	if option.UnionSchema.In(o) && option.EndsSchema.In(o) {
		return nil, fault.New(fault.ErrInvalid, "choose %v or %v, not both", option.UnionSchema, option.EndsSchema)
	}
	if err := checkPast(o); err != nil {
		return nil, err
	}
	if option.Catalog.In(o) == "" && len(option.CatalogOptions.In(o)) > 0 {
		return nil, fault.New(fault.ErrInvalid, "%v needs %v", option.CatalogOptions, option.Catalog)
	}
	s = &Session{Options: o, engine: e, forSpark: forSpark, IndexRules: plan.IndexRules{
		Policy:     indexPolicies[option.IndexPolicy.In(o)],
		RangeScale: option.SkipRangeIndexScale.In(o), PredicateScale: option.SkipPredicateIndexScale.In(o),
	}}
	if s.Disabled, err = plan.ParseStages(option.Disable.In(o)); err != nil {
		return nil, err
	}
	if s.IndexHome, err = index.NewHome(ctx, option.IndexDir.In(o), option.Storage.In(o)); err != nil {
		return nil, err
	}
	s.Expect(nil, "")
	return s, nil
}

// checkPast refuses options that name two states of a table.
func checkPast(o option.Values) error {
	var given []string
	if option.Snapshot.In(o) != 0 {
		given = append(given, "a snapshot")
	}
	if option.SnapshotZero.In(o) {
		given = append(given, "snapshot 0")
	}
	if option.Tag.In(o) != "" {
		given = append(given, "a tag")
	}
	if !option.AsOf.In(o).IsZero() {
		given = append(given, "a time")
	}
	if len(given) > 1 {
		return fault.New(fault.ErrInvalid, "choose %s or %s, not both", given[0], given[1])
	}
	return nil
}

// Expect says that the table is in a folder and of a format, so that Open need not look. The format of plain files is nil.
func (s *Session) Expect(format *table.Format, folder string) {
	o, folder := s.Options, format.Folder(folder)
	s.Table.Format, s.Table.Folder = format, folder
	if s.IndexHome.Table != folder { // a typed copy shares the home with scans that may be running
		s.IndexHome.Table = folder
		s.IndexHome.Forget()
	}
	types := schema.Options{
		Int96Unit: option.Int96Unit.In(o), ReadDictionary: option.ReadDictionary.In(o), KeepCase: option.KeepCase.In(o),
		MaxDepth: option.MaxSchemaDepth.In(o), IgnoreStored: s.forSpark,
	}
	s.calendars = calendar.Settings{}
	if s.forSpark && format == nil { // a table's schema fixes each unit, and its own reader knows no rebase modes
		types.Int96Unit = "us"
		s.calendars = calendar.Settings{
			Datetime: rebaseModes[option.DatetimeRebaseMode.In(o)], Int96: rebaseModes[option.Int96RebaseMode.In(o)], Zone: option.RebaseTimeZone.In(o),
		}
	}
	s.schemas = source.NewSchemaOptions(types)
}

// Connect finds the store of each source. A name in a catalog has none.
func (s *Session) Connect(ctx context.Context, sources []string) ([]files.Source, error) {
	if s.HasCatalog() {
		return lists.Map(sources, func(name string) files.Source { return files.Source{Path: name} }), nil
	}
	return files.Connect(ctx, sources, option.Storage.In(s.Options))
}

// Open makes some sources the session's table.
func (s *Session) Open(ctx context.Context, counters *metrics.Counters, sources []files.Source) error {
	return fault.Guard(func() (err error) {
		if s.HasCatalog() {
			return s.openInCatalog(s.Env(ctx, counters, nil), sources)
		}
		if s.Table.Format != nil {
			s.Table, err = formats.OpenAs(s.Table.Format, sources[0], s.tableOptions())
			return err
		}
		s.Table, err = formats.Open(s.Env(ctx, counters, nil), sources, s.tableOptions())
		if s.Table.Format != nil {
			s.Expect(s.Table.Format, s.Table.Folder)
			s.IndexHome.ConnectTable = func(context.Context) (storage.Store, error) { return sources[0].Store, nil }
		}
		return err
	})
}

// Resume makes some parts of a plan the session's table. They are of the format that it was told to Expect.
func (s *Session) Resume(pin json.RawMessage, parts []table.Part) {
	s.Table.Table = formats.Resume(s.Table.Format, table.Pinned{Pin: pin, Parts: parts, Storage: option.Storage.In(s.Options), Catalog: s.catalog()})
	if t, ok := s.Table.Table.(table.Cataloged); ok {
		s.Expect(s.Table.Format, t.Folder())
	}
}

func (s *Session) tableOptions() formats.Options {
	o := s.Options
	// Spark is told the schema before any filter is known, and compares by the types in it.
	plain := files.Options{BasePath: option.BasePath.In(o), RawFiles: option.RawFiles.In(o), MaxStaleness: option.MaxStaleness.In(o), TextAsText: s.forSpark}
	if option.EndsSchema.In(o) {
		plain.Schema = files.FromEnds
	} else if option.UnionSchema.In(o) || s.forSpark {
		plain.Schema = files.FromAllFiles
	}
	return formats.Options{Files: plain, Table: table.Options{
		Snapshot: option.Snapshot.In(o), HasSnapshot: option.Snapshot.In(o) != 0 || option.SnapshotZero.In(o),
		AsOf: option.AsOf.In(o), Tag: option.Tag.In(o), Branch: option.Branch.In(o),
		MaxStaleness: plain.MaxStaleness, Storage: option.Storage.In(o),
	}}
}

// Env returns the surroundings of one piece of work. With nil counters it is not counted, and with a nil warn it is silent.
func (s *Session) Env(ctx context.Context, counters *metrics.Counters, warn func(string)) *table.Env {
	if counters == nil {
		counters = new(metrics.Counters)
	}
	if warn == nil {
		warn = func(string) {}
	}
	o := s.Options
	return &table.Env{
		Env: source.Env{
			Ctx: ctx, Cache: s.engine.cache, Budget: s.engine.Budget.Another(), Turn: s.engine.cores.NewTurn(), Metrics: counters,
			Kernels: kernel.New(!s.Disabled.Has(plan.SIMD)), Calendars: s.calendars,
			Limits: source.Limits{FooterSize: option.MaxFooterSize.In(o), PageSize: option.MaxPageSize.In(o), ListLength: option.MaxListLength.In(o)},
		},
		SchemaOptions: s.schemas, Disabled: s.Disabled, Threads: s.engine.workers.Threads,
		SkipUnreadable: option.SkipUnreadable.In(o), OnWarning: warn,
	}
}

// Look calls use with the whole table as it is now.
func (s *Session) Look(env *table.Env, use func(table.Snapshot) error) error {
	s.UseIndexes(env) // which have the schemas of their files
	defer env.Indexes.Close()
	return fault.Guard(func() error {
		snapshot, err := s.Table.Snapshot(env, table.Scope{})
		if err != nil {
			return err
		}
		return cmp.Or(use(snapshot), snapshot.Close())
	})
}

// Filter parses a filter, which may be empty. More conditions can be added to the result.
func (s *Session) Filter(text string, params ...any) (*predicate.Filter, error) {
	parser := filter.Parser{MaxDepth: option.MaxFilterDepth.In(s.Options), MaxListLength: option.MaxListLength.In(s.Options)}
	parsed, err := parser.Parse(text, params...)
	if err != nil {
		return nil, err
	}
	f := &predicate.Filter{Text: text, AssumeNoNaN: option.AssumeNoNaN.In(s.Options), MaxDepth: parser.MaxDepth}
	f.Add(parsed)
	return f, nil
}
