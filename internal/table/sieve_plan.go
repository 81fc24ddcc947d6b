package table

import (
	"encoding/json"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/prune/index"
)

// Finish sifts the files of a plan whose table did not, and drops the units that have none left.
func (s *Sieve) Finish(p *Plan) {
	if s == nil || s.sifted {
		return
	}
	files := p.Files()
	if len(files) == 0 || files[0].Held != nil {
		return
	}
	manners := make([]Manner, 0, len(files))
	for _, unit := range p.Units {
		manners = appendManners(manners, unit)
	}
	kept, searched := s.Sift(Candidates{
		Store: files[0].Store, Count: len(files), Manner: func(i int) Manner { return manners[i] },
		List: func() []index.Listed {
			return lists.Map(files, func(f *File) index.Listed { return index.ListedAs(&f.Object) })
		},
	})
	if !searched {
		return
	}
	for _, f := range files {
		f.RuledOut = true
	}
	for _, each := range kept {
		files[each.At].RuledOut, files[each.At].Hit = false, each.Hit
	}
	var left []int
	for i, unit := range p.Units {
		if CountLeft(unit.Files()) > 0 {
			left = append(left, i)
		}
	}
	units, ticket := p.Units, p.Ticket
	p.Units = lists.Map(left, func(i int) Unit { return units[i] })
	p.Ticket = func(unit int) (json.RawMessage, error) { return ticket(left[unit]) }
}

// appendManners appends one for each of a unit's Files.
func appendManners(dst []Manner, unit Unit) []Manner {
	computed, ok := unit.(*Computed)
	if !ok {
		return append(dst, Manner{Layout: unit.(*File).Layout()})
	}
	for _, run := range computed.Runs {
		for i := range run {
			dst = append(dst, Manner{run[i].File.Layout(), run[i].Reading})
		}
	}
	return dst
}

// CountLeft counts the files that are not ruled out.
func CountLeft(files []*File) (left int) {
	for _, f := range files {
		if !f.RuledOut {
			left++
		}
	}
	return left
}
