package parquet

import (
	"strconv"
	"strings"
)

// Writer lists the known faults of the program that wrote a file.
type Writer struct {
	// CompressesEveryV2Page: is_compressed is false on pages that are (ARROW-10353).
	CompressesEveryV2Page bool
	// DropsNaNPages: a chunk's bounds leave out each page that holds a NaN.
	DropsNaNPages bool

	badBinaryBounds     bool // PARQUET-251
	shortChunks         bool // PARQUET-816: sizes omit the dictionary page's header
	signedOrder         bool // every bound was found by signed comparison
	lowNullCounts       bool // a count of 0 may be false
	highNullCounts      bool // only a count of 0 is true
	badDecimalBounds    bool // byte-backed decimals were compared byte by byte
	badDictionaryBounds bool // dictionary chunks are bounded in category order
}

func parseWriter(createdBy string) Writer {
	name, rest, _ := strings.Cut(strings.TrimSpace(createdBy), " ")
	_, rest, _ = strings.Cut(rest, "version ")
	version := parseVersion(rest)
	before := func(major, minor, patch int) bool { return version < (major*1000+minor)*1000+patch }

	var w Writer
	switch strings.ToLower(name) {
	case "":
		w.badBinaryBounds = true
	case "parquet-mr":
		w.shortChunks = before(1, 2, 9)
		w.badBinaryBounds = before(1, 8, 0)
		w.signedOrder = before(1, 10, 0)
		w.lowNullCounts = w.signedOrder
	case "parquet-cpp": // the name until Arrow 4
		w.signedOrder = before(1, 3, 0)
		w.lowNullCounts = w.signedOrder
		w.CompressesEveryV2Page = true
		w.badDecimalBounds = true
	case "parquet-cpp-arrow":
		w.CompressesEveryV2Page = before(3, 0, 0)
		w.badDecimalBounds = before(4, 0, 0)
	case "parquet-rs":
		w.badDecimalBounds = before(20, 0, 0)
	case "polars":
		w.highNullCounts = true
		w.DropsNaNPages = true
	case "fastparquet-python", "fastparquet":
		w.badDictionaryBounds = true
	}
	return w
}

// parseVersion packs "1.12.3-rc1" into a number. What it cannot read is 0,
// which makes the writer as old, and as faulty, as can be.
func parseVersion(text string) int {
	if end := strings.IndexFunc(text, func(r rune) bool { return r != '.' && (r < '0' || r > '9') }); end >= 0 {
		text = text[:end]
	}
	version := 0
	for range 3 {
		var part string
		part, text, _ = strings.Cut(text, ".")
		n, _ := strconv.Atoi(part)
		version = version*1000 + min(n, 999)
	}
	return version
}
