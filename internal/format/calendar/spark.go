package calendar

import (
	"cmp"

	"github.com/winnow/winnow/internal/base/fault"
)

// The keys of a footer's metadata by which Spark declares its calendar.
const (
	versionKey = "org.apache.spark.version"
	legacyKey  = "org.apache.spark.legacyDateTime"
	int96Key   = "org.apache.spark.legacyINT96"
	zoneKey    = "org.apache.spark.timeZone"
)

// These releases were the first to write Gregorian values. Spark compares versions as text.
const (
	firstGregorian      = "3.0.0"
	firstGregorianInt96 = "3.1.0"
)

// Mode is one of Spark's rebase modes: what to do with the early values of a file that declares no calendar.
type Mode uint8

// The modes.
const (
	Corrected Mode = iota // take them as they are
	Legacy                // rebase them
	Exception             // refuse them
)

// Settings stand in for what a footer leaves unsaid. Only the Spark connector sets any.
type Settings struct {
	Datetime, Int96 Mode
	// Zone is UTC when empty.
	Zone string
}

// Declared holds the calendars of a file's columns. Each is nil where it is the Gregorian one.
type Declared struct{ Dates, Instants, Int96 *Hybrid }

// Of returns the calendars of the file with this key-value metadata.
func (s Settings) Of(keys, values []string) (d Declared) {
	var zone string
	for i, key := range keys {
		if key == versionKey {
			s.Datetime, s.Int96 = modeOf(values[i] < firstGregorian), modeOf(values[i] < firstGregorianInt96)
		}
	}
	for i, key := range keys {
		switch key {
		case legacyKey:
			s.Datetime = Legacy
		case int96Key:
			s.Int96 = Legacy
		case zoneKey:
			zone = values[i]
		}
	}
	zone = cmp.Or(zone, s.Zone, "UTC")
	switch s.Datetime {
	case Legacy:
		d.Dates, d.Instants = Dates, inZone(zone)
	case Exception:
		d.Dates, d.Instants = refusing(reform, undeclared("datetime")), refusing(year1900, undeclared("datetime"))
	}
	switch s.Int96 {
	case Legacy:
		d.Int96 = inZone(zone)
	case Exception:
		d.Int96 = refusing(year1900, undeclared("int96"))
	}
	return d
}

func modeOf(hybrid bool) Mode {
	if hybrid {
		return Legacy
	}
	return Corrected
}

func undeclared(kind string) error {
	return fault.New(fault.ErrUnsupported, "a date before 1582-10-15 or a timestamp before 1900 is in a file that declares no calendar; "+
		"set spark.sql.parquet.%sRebaseModeInRead to LEGACY for the hybrid calendar, or to CORRECTED for the Gregorian one", kind)
}

// Reads reports whether Of looks at a key.
func Reads(key string) bool {
	return key == legacyKey || key == int96Key || key == zoneKey || key == versionKey
}

// Declares reports whether an entry of metadata declares the hybrid calendar. Such an entry
// must not be copied to a file of rebased values, which would then be rebased a second time.
func Declares(key, value string) bool {
	return key == legacyKey || key == int96Key || key == zoneKey || key == versionKey && value < firstGregorianInt96
}
