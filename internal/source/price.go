package source

import "github.com/winnow/winnow/storage"

// Price is what reading costs, in nanoseconds.
type Price struct{ Request, Byte float64 }

// localPrice is that of a read from the operating system's cache.
var localPrice = Price{Request: 1000, Byte: 0.1}

// Price returns what reading this file costs now.
func (f *File) Price() Price {
	if remote, ok := f.store.(storage.Remote); ok {
		latency, bandwidth := remote.Speed()
		return Price{float64(latency), 1e9 / bandwidth}
	}
	return localPrice
}

// Of returns the cost of some requests for so many bytes in all.
func (p Price) Of(requests int, bytes int64) float64 {
	return float64(requests)*p.Request + float64(bytes)*p.Byte
}

// Gap returns how many unwanted bytes are worth reading to save a request.
// Remote requests overlap, so each takes only its share of the wait.
func (p Price) Gap() int64 {
	return int64(min(max(p.Request/p.Byte/RemoteRequests, 8<<10), 1<<20))
}
