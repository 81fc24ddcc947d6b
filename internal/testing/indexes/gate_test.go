package indexes

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/winnow/winnow/internal/testing/s3test"
)

// gate is a proxy that lets requests through in waves. It holds them until the
// wave before has been answered, and none has arrived for a while.
//
// A request that waits for another's answer is thus in a later wave, and the
// waves are never fewer than the round trips in a row. A busy machine can make
// them more, by being late with a request, but cannot make a long chain look short.
type gate struct {
	forward  http.Handler
	patience time.Duration

	mu       sync.Mutex
	held     []string
	released chan struct{} // closed to let the held requests go
	inFlight int
	stirred  time.Time // when a request last came or was answered
	waves    [][]string
}

// newGate points the AWS configuration at a new gate before a server.
func newGate(t *testing.T, endpoint string, patience time.Duration) *gate {
	s3test.RequireLoopback(t, endpoint)
	transport := &http.Transport{DisableCompression: true}
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(endpoint))) // which leaves Host as it was signed
	forward.Transport = transport
	g := &gate{forward: forward, patience: patience, released: make(chan struct{})}
	server := httptest.NewServer(g)
	t.Cleanup(transport.CloseIdleConnections)
	t.Cleanup(server.Close)
	s3test.Isolate(t, server.URL)
	return g
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	g.held = append(g.held, r.Method+" "+must(url.QueryUnescape(r.URL.RequestURI()))+" "+r.Header.Get("Range"))
	released := g.released
	g.stir()
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.inFlight--
		g.stir()
	}()
	<-released
	g.forward.ServeHTTP(w, r)
}

func (g *gate) stir() {
	g.stirred = time.Now()
	time.AfterFunc(g.patience, g.releaseIfQuiet)
}

func (g *gate) releaseIfQuiet() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inFlight > 0 || g.held == nil || time.Since(g.stirred) < g.patience {
		return
	}
	close(g.released)
	g.waves, g.inFlight = append(g.waves, g.held), len(g.held)
	g.held, g.released = nil, make(chan struct{})
}

// take returns the waves since the last call, each as the lines of its requests.
func (g *gate) take() [][]string {
	g.mu.Lock()
	defer g.mu.Unlock()
	waves := g.waves
	g.waves = nil
	return waves
}
