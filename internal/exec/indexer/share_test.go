package indexer

import "testing"

func TestShareCount(t *testing.T) {
	for _, c := range []struct {
		rows      int64
		processes int
		want      int64
	}{
		{1000, 0, 1},
		{1000, 8, 8},
		{segmentRows, 2000, 64},
		{segmentRows + 1, 2000, 2},
		{70 * segmentRows, 2, 80},
		{70 * segmentRows, 2000, 112},
	} {
		if got := shareCount(c.rows, c.processes); got != c.want {
			t.Errorf("shareCount(%d, %d) = %d, want %d", c.rows, c.processes, got, c.want)
		}
	}
}
