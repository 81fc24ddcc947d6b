package main

import (
	"os"
	"slices"

	"github.com/winnow/winnow"
)

const inUsage = "keep rows whose columns have a key in a Parquet, CSV or text file, as `a,b=FILE`;\n- is standard input; repeat it to AND several"

// parseKeys reads the values of --in.
func parseKeys(flags []string) (all []winnow.Keys, err error) {
	for _, flag := range flags {
		columns, path := cutOutsideQuotes(flag, '=')
		keys := winnow.Keys{Columns: splitColumns(columns), Path: path}
		if path == "" || slices.Contains(keys.Columns, "") {
			return nil, usageError("--in takes columns and a file, such as tenant,user_id=keys.csv, not %q", flag)
		}
		if path == "-" {
			if slices.ContainsFunc(all, func(earlier winnow.Keys) bool { return earlier.Reader != nil }) {
				return nil, usageError("only one --in can read standard input")
			}
			keys.Reader, keys.Path = os.Stdin, "standard input"
		}
		all = append(all, keys)
	}
	return all, nil
}

func cutOutsideQuotes(text string, separator rune) (before, after string) {
	quoted := false
	for i, c := range text {
		if quoted = quoted != (c == '"'); c == separator && !quoted {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}
