// Package pause keeps a call from C that follows a pause from being preempted.
//
// Go's monitor thread preempts a processor that has switched no goroutine for
// 10 ms, and does not notice that it was idle for those. A call from C is tied
// to its thread, so it then waits for three threads to wake in turn: 0.2 ms, or
// several on a busy machine. One goroutine switch during the pause, unseen by
// the monitor, prevents that. Nothing but speed depends on it.
package pause
