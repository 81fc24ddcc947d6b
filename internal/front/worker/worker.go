// Package worker is the child process through which Spark plans and reads.
//
// The parent writes one line of settings to standard input, and reads a port of
// 127.0.0.1 from standard output. Each request is a connection that begins with
// the settings' token. Closing a connection cancels its request, and closing
// standard input, as the parent's death does, ends the worker.
package worker

import (
	"bufio"
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"sync"
	"time"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/exec/session"
)

// protocol changes whenever an older jar could misread a newer binary.
const protocol = 5

type settings struct {
	Protocol               int
	Token                  string
	Threads                int
	CacheSize, MemoryLimit int64
}

type worker struct {
	token  []byte
	engine *session.Engine
}

// Serve answers requests until stdin ends.
func Serve(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	var s settings
	const shortestToken = 16
	if err := json.NewDecoder(stdin).Decode(&s); err != nil || len(s.Token) < shortestToken {
		return fault.New(fault.ErrInvalid, "the worker takes its settings from the Spark connector, on standard input")
	} else if s.Protocol != protocol {
		return fault.New(fault.ErrInvalid, "the jar speaks protocol %d and this binary %d; build both from one checkout", s.Protocol, protocol)
	}
	w := &worker{[]byte(s.Token), session.NewEngine(s.Threads, s.MemoryLimit, cache.New(max(0, s.CacheSize)), nil)}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		cancel()
	}()
	if _, err := fmt.Fprintln(stdout, listener.Addr().(*net.TCPAddr).Port); err != nil {
		return err
	}
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		go w.serve(ctx, conn)
	}
}

func (w *worker) admits(conn net.Conn) bool {
	const patience = time.Minute
	token := make([]byte, len(w.token))
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	_, err := io.ReadFull(conn, token)
	return err == nil && subtle.ConstantTimeCompare(token, w.token) == 1 && conn.SetReadDeadline(time.Time{}) == nil
}

// Small batches are gathered, and large buffers go straight to the socket.
var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

func (w *worker) serve(ctx context.Context, conn net.Conn) {
	defer func() { _ = conn.Close() }()
	if !w.admits(conn) {
		return
	}
	c := &call{worker: w, replies: replies{out: writers.Get().(*bufio.Writer)}}
	c.out.Reset(conn)
	defer writers.Put(c.out)
	err := c.readRequest(bufio.NewReader(conn))
	if err == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
		// A task that is given no rows still gets to see, by these, that it has been cancelled.
		stop := session.Beat(func() { _ = cmp.Or(c.sendMetrics(), c.flush()) })
		err = fault.Guard(func() error { return c.run(ctx) })
		stop()
	}
	// If these fail, no one is left to tell.
	_ = c.sendMetrics()
	if err != nil {
		_ = c.sendJSON(errorFrame, failure{err.Error(), errors.Is(err, fs.ErrNotExist)})
	} else {
		_ = c.send(endFrame, nil)
	}
	_ = c.flush()
}

type failure struct {
	Message  string `json:"message"`
	NotFound bool   `json:"notFound"`
}
