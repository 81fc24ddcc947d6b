package scan

import (
	"errors"
	"slices"
	"time"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// A scan states its schema before its first row, and two things can prove that schema too narrow: a
// file that it was not taken from, and a timestamp beyond its unit. Ruling those out beforehand would
// cost every query a pass over the footers, or over the column. So the scan begins on trial, and holds its rows back:
//
//	it ends ──────────────────► the rows go out, at no cost
//	something does not fit ───► the schema is widened, and the scan begins again
//	too many rows are waiting ► the pass is made after all, and then they go out

// mostHeldBytes is how much of its result a scan holds back.
const mostHeldBytes = 32 << 20

// outgrown is a file that the schema was not taken from, and that may not fit it.
type outgrown struct {
	error
	file *table.File
	// conflict says that the file's types conflict with the schema's, and are not just wider or more.
	conflict bool
}

func (o *outgrown) Unwrap() error { return o.error }

// settle returns a scan whose schema holds all that it returns.
func (l *launch) settle(q Query) (*Scan, error) {
	for {
		s, err := l.begin(q)
		if err != nil {
			return nil, err
		}
		unsampled := slices.ContainsFunc(l.files, func(f *table.File) bool { return f.Unsampled })
		elastic := s.withElasticInputs(s.elasticColumns(), l.plan.Units)
		if l.rehearsed || q.PlanOnly {
			elastic = nil
		}
		if q.Limit == 0 || !unsampled && elastic == nil {
			return s, nil
		}
		var deadline time.Time
		if q.Limit < 0 && s.Schema.NumFields() > 0 && elastic == nil { // otherwise the pass would change the schema, or be no quicker
			deadline = time.Now().Add(l.patience())
		}
		again, err := l.try(s, q, deadline, elastic)
		if err != nil {
			return nil, err
		} else if !again {
			return s, nil
		}
	}
}

// try runs a scan on trial. Unless the scan may go on, it is abandoned.
func (l *launch) try(s *Scan, q Query, deadline time.Time, elastic []string) (again bool, err error) {
	if ended := s.holdBack(deadline); ended {
		return l.mend(s, s.heldErr)
	}
	if sampled, ok := l.snapshot.(table.Sampled); ok {
		again, err = sampled.Admit(l.unsifted())
	}
	if again || err != nil || elastic != nil {
		l.abandon(s)
	}
	if again || err != nil || elastic == nil {
		return again, err
	}
	return true, l.rehearse(q, elastic)
}

// unsifted returns the files that a scan without an index would take its schema from, since a result's columns must not depend on one.
func (l *launch) unsifted() []*table.File {
	if l.plan.Unsifted == nil {
		return l.files
	}
	return l.plan.Unsifted()
}

// mend abandons a scan that failed because its schema is too narrow, and widens that. Other failures are left to Next.
func (l *launch) mend(s *Scan, failure error) (again bool, err error) {
	if o, ok := errors.AsType[*outgrown](failure); ok {
		l.abandon(s)
		files := l.unsifted()
		if s.main.limit >= 0 && !o.conflict { // few may be needed, and doubling bounds the restarts
			at, reach := slices.IndexFunc(files, func(f *table.File) bool { return f.Object.Path == o.file.Object.Path }), 1<<min(l.restarts-1, 30)
			files = files[max(0, at+1-reach):min(len(files), at+reach)]
		}
		_, err := l.snapshot.(table.Sampled).Admit(files)
		return true, err
	}
	located, ok := errors.AsType[*fault.FileError](failure)
	if !ok || !errors.Is(failure, fault.ErrDistant) {
		return false, nil
	}
	if l.env.Units == nil {
		l.env.Units = schema.Units{}
	}
	if trail, err := s.main.table.FindNamed(located.Column); err != nil || !l.env.Units.Coarsen(trail[0]) {
		return false, nil
	}
	l.abandon(s)
	return true, l.closeSnapshot() // a table format builds the units into its schema
}

// rehearse reads some of a query's columns to the end, for the units of their timestamps.
func (l *launch) rehearse(q Query, columns []string) error {
	q.Columns, q.Unordered = columns, q.Unordered || q.Limit < 0
	for !l.rehearsed {
		s, err := l.begin(q)
		if err != nil {
			return err
		}
		var failure error
		for more := true; more && s.main.scheduler.wanted.Load() != 0; {
			var r result
			r, more, failure = s.main.scheduler.next()
			r.release()
		}
		again, err := l.mend(s, failure)
		if err != nil {
			return err
		} else if !again { // the real scan meets any other failure in its turn
			l.abandon(s)
			l.rehearsed = true
		}
	}
	return nil
}

// elasticColumns names the columns that a scan returns or orders by, and whose timestamps may not fit their units.
func (s *Scan) elasticColumns() (names []string) {
	for _, r := range s.method.requests() {
		for _, input := range r.inputs() {
			if trail := input.Trail; trail[len(trail)-1].MayOverflow() {
				names = append(names, schema.Spell(trail))
			}
		}
	}
	return names
}

// withElasticInputs adds the columns that a merge or a cast decodes for itself, such as keys, and that may not fit either.
func (s *Scan) withElasticInputs(names []string, units []table.Unit) []string {
	var last *table.Reading
	for _, unit := range units {
		computed, ok := unit.(*table.Computed)
		if !ok {
			continue
		}
		reading := computed.Runs[0][0].Reading // all the runs of a merge have the same columns
		if reading == last {
			continue
		}
		last = reading
		for _, f := range s.main.table.Fields { // the reading has a column's type from before any cast
			if name := f.Arrow.Name; f.MayOverflow() && reading.Schema.Arrow.HasField(name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// patience is how long rows may wait: a few times what a pass over the footers would take.
func (l *launch) patience() time.Duration {
	const passes = 4
	if remote, ok := l.files[0].Store.(storage.Remote); ok {
		latency, _ := remote.Speed()
		return passes * latency * time.Duration(1+len(l.files)/l.env.Waiters())
	}
	return passes * fileCost * time.Duration(len(l.files))
}

// holdBack runs the scan and keeps its results, until there are too many, other scans need the memory, or one has
// waited past a deadline that is not zero. It reports whether the scan has read all that it will, or has failed.
func (s *Scan) holdBack(deadline time.Time) (ended bool) {
	room := int64(mostHeldBytes)
	if limit := s.main.env.Budget.Limit(); limit > 0 {
		room = min(room, limit/8)
	}
	for room >= 0 && !s.main.env.Budget.Contended() {
		r, more, err := s.main.scheduler.next()
		if errors.Is(err, errLate) {
			return false
		} else if !more {
			s.heldErr = err
			return true
		}
		if len(s.held) == 0 && !deadline.IsZero() {
			defer s.main.scheduler.setDeadline(deadline)()
		}
		if r.batch != nil {
			const columnOverhead = 256
			room -= r.memory.Size() + columnOverhead*(1+r.batch.NumCols())
		}
		if last := len(s.held) - 1; last >= 0 && r.batch == nil { // counts need not pile up
			s.held[last].rows += r.rows
		} else {
			s.held = append(s.held, r)
		}
		if !s.method.streams() || s.main.scheduler.wanted.Load() == 0 {
			return true
		}
	}
	return false
}
