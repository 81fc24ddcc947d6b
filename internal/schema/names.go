package schema

import "github.com/winnow/winnow/internal/parquet"

// PathTo returns the names that lead to a leaf, or nil. It ends at a list or a
// map, as a filter's names do.
func PathTo(fields []*Field, leaf *parquet.Leaf) []string {
	for _, f := range fields {
		if f.Shape == Primitive && f.Leaf == leaf {
			return []string{f.Arrow.Name}
		}
		if rest := PathTo(f.Children, leaf); rest != nil && f.Shape == List {
			return []string{f.Arrow.Name}
		} else if rest != nil {
			return append([]string{f.Arrow.Name}, rest...)
		}
	}
	return nil
}
