//go:build !unix

package index

// Planted is always false, since there are no owners to compare.
func (Place) Planted() bool { return false }
