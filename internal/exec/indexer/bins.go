package indexer

import (
	"cmp"
	"math"

	"github.com/winnow/winnow/internal/prune/index"
)

// writeBins reads the runs again, now that the keys at which bins begin are known, for as many rows at a time as memory allows.
func (s *section) writeBins(tree *index.TreeWriter, keys []int64, cut int) error {
	var starts [64]int64
	for i := copy(starts[:], keys); i < len(starts); i++ {
		starts[i] = math.MaxInt64
	}
	rows := s.starts[len(s.members)]
	window := max(1, min(int64(s.memory/2), rows+index.ChunkRows-1)/index.ChunkRows) * index.ChunkRows
	if err := s.Env.Budget.TakeLasting(s.Env.Ctx, window); err != nil {
		return err
	}
	defer s.Env.Budget.GiveLasting(window)
	bins := make([]uint8, window)
	for first := int64(0); first < rows; first += window {
		clear(bins)
		err := eachKey(s.runs, first, first+window, func(key []byte, rows []uint32) {
			bin := uint8(min(countAtMost(&starts, index.NumberKey(key)>>cut), len(keys)))
			for _, row := range rows {
				if at := int64(row) - first; at >= 0 && at < window {
					bins[at] = bin
				}
			}
		})
		if err = cmp.Or(err, s.Env.Ctx.Err()); err != nil {
			return err
		}
		for at := int64(0); at < window && first+at < rows; at += index.ChunkRows {
			tree.AddBins(int((first+at)/index.ChunkRows), (*[index.ChunkRows]uint8)(bins[at:]))
		}
	}
	return nil
}

// countAtMost searches without a branch, since keys come in no order. It gives at most 63.
func countAtMost(sorted *[64]int64, key int64) (n int) {
	for step := 32; step > 0; step /= 2 {
		var passed int
		if sorted[(n+step-1)&63] <= key {
			passed = 1
		}
		n += step & -passed
	}
	return n
}
