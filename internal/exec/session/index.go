package session

import (
	"github.com/winnow/winnow/internal/exec/indexer"
	"github.com/winnow/winnow/internal/table"
)

// Indexer returns what keeps the index of the session's sources.
func (s *Session) Indexer(env *table.Env, sources []string) *indexer.Dataset {
	d := &indexer.Dataset{Env: env, Home: s.IndexHome}
	d.Filter, _ = s.Filter("")
	d.Sources, d.Connect = s.places(sources)
	d.Look = func(again bool, use func(table.Snapshot) error) error {
		defer s.IndexHome.Forget()
		if again {
			s.Table.Forget()
		}
		return s.Look(env, use)
	}
	return d
}
