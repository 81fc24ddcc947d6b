package option

import "time"

// The defaults that are also constants of the public packages, or of tests.
const (
	DefaultCacheSize   = 256 << 20
	DefaultIndexScale  = 0.08
	DefaultFooterSize  = 256 << 20
	DefaultPageSize    = 512 << 20
	DefaultSchemaDepth = 100
	DefaultFilterDepth = 1000
	DefaultListLength  = 10_000_000
)

// Sources.
var (
	Schema = declare("schema", choice, "auto", Spec{
		Group: Sources, Only: CLI | Python | Spark, Choices: []string{"auto", "union", "ends"}, NoneInPython: true,
		Help:     "`files` to take the schema from: auto (those that the query reads), union (all) or ends (the first and last by path)",
		Switches: map[string]Option[bool]{"union": UnionSchema, "ends": EndsSchema},
	})
	UnionSchema = declare("schema='union'", toggle, false, Spec{
		Field: "UnionSchema", Only: Go, Flag: "schema union", Repeated: true,
		Help: "take a scan's schema from all files, whatever the query. By default it holds every file that the scan reads",
	})
	EndsSchema = declare("schema='ends'", toggle, false, Spec{
		Field: "EndsSchema", Only: Go, Flag: "schema ends", Repeated: true,
		Help: "take the schema from the first and last file by path. Further columns are left out with a warning, and a value that does not fit is an error",
	})
	KeepCase = declare("keep_case", toggle, false, Spec{
		Field: "KeepCase", Only: Go | Python,
		Help: "keep apart the columns and struct fields of different files whose names differ only in letter case",
	})
	BasePath = declare("base_path", folder, "", Spec{
		Field: "BasePath", Group: Sources, Repeated: true,
		Help: "`folder` above the sources, below which key=value folders are partitions",
	})
	RawFiles = declare("raw_files", toggle, false, Spec{
		Field: "RawFiles", Group: Sources, Repeated: true,
		Help: "read the data files of a lake table or a streaming sink as they are, deleted and replaced rows included",
	})
	SkipUnreadable = declare("skip_unreadable", toggle, false, Spec{
		Field: "SkipUnreadable", Group: Sources, Repeated: true,
		Help: "pass over files whose footers cannot be read, with a warning for each",
	})
	Int96Unit = declare("int96_unit", choice, "", Spec{
		Field: "Int96Unit", Group: Sources, Only: Go | CLI | Python, Choices: []string{"s", "ms", "us", "ns"},
		Help: "`unit` for INT96 timestamps: s, ms, us or ns (default: us in Spark's files; in others ns, or else the finest that holds the values)",
	})
	ReadDictionary = declare("read_dictionary", names, nil, Spec{
		Field: "ReadDictionary", Only: Go | Python,
		Help: "text or binary columns to return dictionary-encoded",
	})
	MaxStaleness = declare("max_staleness", duration, 0, Spec{
		Field: "MaxStaleness", Group: Sources, Only: Go | CLI | Python,
		Help: "how long to reuse a listing, or a file's version, without looking again",
	})
	Storage = declare("storage_options", pairs, nil, Spec{
		Field: "Storage", Group: Sources, Flag: "storage-option", Only: Go | CLI | Python,
		Help: "the endpoint, credentials and other settings of an object store",
	})
)

// Catalogs.
var (
	Catalog = declare("catalog", name, "", Spec{
		Field: "Catalog", Group: Tables, Repeated: true,
		Help: "`URL` of the Iceberg REST catalog in which the source, written NAMESPACE.TABLE, is looked up",
	})
	CatalogOptions = declare("catalog_options", properties, nil, Spec{
		Field: "CatalogOptions", Group: Tables, Flag: "catalog-option", Only: Go | CLI | Python,
		Help: "the warehouse, credentials and other properties of that catalog, under Iceberg's names for them",
	})
)

// A table's past.
var (
	Snapshot = declare("snapshot", id, 0, Spec{
		Field: "Snapshot", Group: Tables, Repeated: true,
		Help:     "read a table as of the snapshot with this `id`, or the Delta version with this number, with the schema of that time (default: the latest)",
		Switches: map[string]Option[bool]{"0": SnapshotZero},
	})
	SnapshotZero = declare("snapshot=0", toggle, false, Spec{
		Field: "SnapshotZero", Only: Go, Flag: "snapshot 0", Repeated: true,
		Help: "read version 0 of a Delta table, since a Snapshot of 0 means the latest",
	})
	AsOf = declare("as_of", instant, time.Time{}, Spec{
		Field: "AsOf", Group: Tables, Repeated: true,
		Help: "read a table as of its last commit at or before this `time`, which is in UTC unless it has a zone",
	})
	Tag = declare("tag", name, "", Spec{
		Field: "Tag", Group: Tables, Repeated: true,
		Help: "read a table as of the tag with this `name`",
	})
	Branch = declare("branch", name, "", Spec{
		Field: "Branch", Group: Tables, Repeated: true,
		Help: "read the branch of a table with this `name` (default: main)",
	})
)

// Running. Go has the first three on an engine, and Spark among its settings.
var (
	Threads = declare("threads", count, 0, Spec{
		Field: "EngineOptions.Threads", Group: Running, Only: CLI | Python,
		Help: "threads to use (default: one for each core)",
	})
	MemoryLimit = declare("memory_limit", size, 0, Spec{
		Field: "EngineOptions.MemoryLimit", Group: Running, Only: CLI | Python, Setting: "spark.winnow.memoryLimit",
		Help: "most memory for pages and for batches not yet handed over, such as 512MiB (default: no limit)",
	})
	CacheSize = declare("cache_size", capacity, DefaultCacheSize, Spec{
		Field: "EngineOptions.Cache", Group: Running, Only: CLI | Python,
		Help: "size of the process's cache of footers, dictionaries and filter results",
	})
	Disable = declare("disable", stages, nil, Spec{
		Field: "Disable", Group: Running,
		Help: "`stages` to turn off, such as bloom or all, which never changes the rows of a sound file",
	})
	AssumeNoNaN = declare("assume_no_nan", toggle, false, Spec{
		Field: "AssumeNoNaN", Group: Running,
		Help: "let float maxima prune in files that do not count their NaNs, so that a NaN which is there all the same may be missed",
	})
)

// Indexes.
var (
	IndexDir = declare("index_dir", folder, "", Spec{
		Field: "IndexDir", Group: Indexes,
		Help: "`folder` of the indexes, local or in a cloud (default: .NAME.winnow beside the data's folder)",
	})
	IndexPolicy = declare("index_policy", choice, "auto", Spec{
		Field: "IndexPolicy", Group: Indexes, Choices: []string{"auto", "always", "never", "scale"},
		Help: "`when` to use an index: auto (where that is likely to be quicker), always, never or scale",
	})
	SkipRangeIndexScale = declare("skip_range_index_scale", fraction, DefaultIndexScale, Spec{
		Field: "SkipRangeIndexScale", Group: Indexes,
		Help: "under the scale policy, skip the index for a range with more distinct values than this `part` of the file's rows, rounded up",
	})
	SkipPredicateIndexScale = declare("skip_predicate_index_scale", fraction, DefaultIndexScale, Spec{
		Field: "SkipPredicateIndexScale", Group: Indexes,
		Help: "under the scale policy, skip the index for a pattern on a column with more distinct values than this `part` of the file's rows, rounded up",
	})
)

// Limits.
var (
	MaxFooterSize = declare("max_footer_size", size, DefaultFooterSize, Spec{
		Field: "Limits.FooterSize", Group: Limits, Repeated: true,
		Help: "most bytes in a file's footer",
	})
	MaxPageSize = declare("max_page_size", size, DefaultPageSize, Spec{
		Field: "Limits.PageSize", Group: Limits, Repeated: true,
		Help: "most bytes in a page, once decompressed",
	})
	MaxSchemaDepth = declare("max_schema_depth", count, DefaultSchemaDepth, Spec{
		Field: "Limits.SchemaDepth", Group: Limits, Repeated: true,
		Help: "most nested groups in a schema, up to 250",
	})
	MaxFilterDepth = declare("max_filter_depth", count, DefaultFilterDepth, Spec{
		Field: "Limits.FilterDepth", Group: Limits,
		Help: "most nested parentheses and NOTs in a filter",
	})
	MaxListLength = declare("max_list_length", count64, DefaultListLength, Spec{
		Field: "Limits.ListLength", Group: Limits,
		Help: "most members of an IN list, and most values in one row of a list column",
	})
)

// Spark's own options, under its names, which it sends in lower case.
var (
	rebaseModes = []string{"CORRECTED", "LEGACY", "EXCEPTION"}

	DatetimeRebaseMode = declare("datetimerebasemode", anyCaseChoice, "CORRECTED", Spec{
		Only: Spark, Choices: rebaseModes,
		Help: "how to read early dates and times in files that declare no calendar",
	})
	Int96RebaseMode = declare("int96rebasemode", anyCaseChoice, "CORRECTED", Spec{
		Only: Spark, Choices: rebaseModes,
		Help: "how to read early INT96 timestamps in files that declare no calendar",
	})
	RebaseTimeZone = declare("rebase_time_zone", name, "", Spec{
		Only: Spark,
		Help: "the zone of a file that is rebased and names none",
	})
	_ = declare("mergeschema", toggle, false, Spec{
		Only: Spark,
		Help: "changes nothing, since all files give Spark its schema",
	})
)

// These are arguments of one call. They are here only so that messages can name them.
var (
	Analyze      = &Spec{Name: "analyze", Field: "ExplainOptions.Analyze"}
	IndexColumns = &Spec{Name: "columns", Field: "IndexOptions.Columns"}
	TextColumns  = &Spec{Name: "text_columns", Field: "IndexOptions.TextColumns"}
)
