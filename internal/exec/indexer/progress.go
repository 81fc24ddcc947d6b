package indexer

import "sync"

// Progress is how far a build has come.
type Progress struct {
	Files, FilesDone int
	Fraction         float64
}

// tally adds up the progress of the jobs.
type tally struct {
	mu     sync.Mutex
	report func(Progress)
	Progress
	// size is that of all the jobs' files.
	size float64
}

func (p *pass) newTally(jobs []*job) *tally {
	t := &tally{report: p.OnProgress, Progress: Progress{Files: len(p.statuses())}}
	t.FilesDone = t.Files
	for _, j := range jobs {
		t.size, t.FilesDone = t.size+float64(sizeOf(j.files)), t.FilesDone-j.listed()
	}
	t.advance(0, 0)
	return t
}

// advance notes that so much more is done, in the unit of sizeOf, and so many more files.
func (t *tally) advance(size float64, files int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Fraction, t.FilesDone = min(1, t.Fraction+size/max(t.size, 1)), t.FilesDone+files
	if t.FilesDone == t.Files {
		t.Fraction = 1
	}
	if t.report != nil {
		t.report(t.Progress)
	}
}
