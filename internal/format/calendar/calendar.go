// Package calendar moves times from the hybrid calendar of Spark 2 and Hive, which is
// Julian before 1582-10-15, to the Gregorian one. Spark calls that rebasing.
//
// A rebased time keeps what its writer's clock showed. Java's old classes counted
// Julian days, and knew no offset of a time zone before 1900. So an instant moves by
// whole days, and by the error in its zone's offset. Nothing moves from 1900 on.
//
// Rebasing does not keep order: Julian 1000-02-29 and 1000-03-01 both become
// 1000-03-01. A bound is therefore widened with Least or Greatest, not just moved.
package calendar

import (
	"math"

	"github.com/winnow/winnow/internal/base/literal"
)

// Times are in seconds since 1970.
const (
	// Day is the length of a day.
	Day = 86_400

	reform     = -141_427 * Day // 1582-10-15
	year1900   = -2_208_988_800
	marchOf0   = -719_470 * Day // the first of March in the Julian year 0
	century    = 36_525 * Day   // of Julian years
	widestJump = 2 * Day        // more than a shift ever falls by at once
)

// Hybrid is the hybrid calendar in one time zone. It never changes.
type Hybrid struct {
	// Until is the time from which on rebasing changes nothing.
	Until int64
	// Refusal, if not nil, is why the times before Until cannot be read.
	Refusal error
	// ID stands for the rules in indexes. It is never 0, and fits in 32 bits.
	ID uint64

	// offset is the zone's offset from UTC by which Java's old classes told where a day begins.
	offset int64
	// offsetErrors lists how far off that offset was, from the beginning of time on.
	offsetErrors []change
}

type change struct{ from, shift int64 }

// Dates is the calendar of days, which have no time zone.
var Dates = &Hybrid{Until: reform, ID: 1, offsetErrors: []change{{from: math.MinInt64}}}

// stretch returns how far rebasing shifts t, and the interval [from, to) in which all times have that shift.
func (h *Hybrid) stretch(t int64) (shift, from, to int64) {
	if t < reform-h.offset {
		// A Julian leap day at the end of a century is a Gregorian one only every fourth time.
		centuries, into := literal.FloorDiv(t+h.offset-marchOf0, century)
		shared, _ := literal.FloorDiv(centuries, 4)
		return (2-centuries+shared)*Day + h.offsetErrors[0].shift, t - into, min(t-into+century, reform-h.offset)
	}
	i, to := len(h.offsetErrors)-1, int64(math.MaxInt64)
	for t < h.offsetErrors[i].from {
		i, to = i-1, h.offsetErrors[i].from
	}
	return h.offsetErrors[i].shift, max(h.offsetErrors[i].from, reform-h.offset), to
}

// Rebase returns the Gregorian time for a stored one.
func (h *Hybrid) Rebase(t int64) int64 {
	shift, _, _ := h.stretch(t)
	return t + shift
}

// Least returns the least result of rebasing t or any later time.
func (h *Hybrid) Least(t int64) int64 {
	shift, _, next := h.stretch(t)
	least := t + shift
	for next < t+widestJump {
		from := next
		shift, _, next = h.stretch(from)
		least = min(least, from+shift)
	}
	return least
}

// Greatest returns the greatest result of rebasing t or any earlier time.
func (h *Hybrid) Greatest(t int64) int64 {
	shift, from, _ := h.stretch(t)
	greatest := t + shift
	for from > t-widestJump {
		last := from - 1
		shift, from, _ = h.stretch(last)
		greatest = max(greatest, last+shift)
	}
	return greatest
}

// AppendOrigins appends the stored times that are rebased to t: nearly always one.
func (h *Hybrid) AppendOrigins(dst []int64, t int64) []int64 {
	near := t
	for range 3 { // each step leaves under a ten-thousandth of the distance
		near += t - h.Rebase(near)
	}
	// The reform skipped ten days, so the steps may end on the wrong side of it.
	const reach = 10*Day + widestJump
	for at := near - reach; at < near+reach; {
		shift, from, to := h.stretch(at)
		if origin := t - shift; origin >= from && origin < to {
			dst = append(dst, origin)
		}
		at = to
	}
	return dst
}

// Settled is a time from which on every value, stored or rebased, is the same in all calendars.
const Settled = year1900 + widestJump
