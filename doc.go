// Package winnow gets the rows that you ask for out of big Parquet files by
// reading the least, and shows what it skipped and why.
//
// [Open] a file, folder, glob or URL, then [Dataset.Scan] it for Arrow record
// batches, range over [Rows] for your own structs, [Dataset.Count] or
// [Dataset.Explain]. Filters are SQL's WHERE, as text or from package filter.
//
// Footers, dictionaries, indexes and the results of filters are kept in a
// [Cache], so later queries are quicker than the first. Each scan still sees its
// source as it is at that moment.
package winnow
