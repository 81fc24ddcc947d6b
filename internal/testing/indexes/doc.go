// Package indexes tests, through the public API, what an index promises: it
// changes no row, and a lookup's cost grows with its matches and not with the lake.
//
// TestRandomMix runs the same cases each time. WINNOW_MIX_CASES sets how many,
// WINNOW_MIX_SEED the first, and WINNOW_MIX_STEPS their length. A seed fixes the
// steps, but not the moment at which a kill lands or how builds overlap.
package indexes
