package index

import (
	"sync"

	"github.com/winnow/winnow/internal/base/fault"
)

// Scout begins to open the segments of a remote table, whose place is known before its files are. The two round
// trips for that then pass while the table's metadata is read. Only a dataset's first lookup has them to make.
// The result waits for the work, and comes before Close.
func (f *Finder) Scout() (wait func()) {
	if f.Home.ConnectTable == nil || f.Home.scouted.Swap(true) {
		return func() {}
	}
	var scouting sync.WaitGroup
	scouting.Go(func() {
		_ = fault.Guard(func() error { // the scan meets any failure again
			store, err := f.Home.ConnectTable(f.Env.Ctx)
			if err == nil && f.Home.Remote(store) {
				f.stocked(store, f.viewsOf(store, ""))
			}
			return err
		})
	})
	return scouting.Wait
}
