package table

// Guesser is a Table that takes a request to look at, and that has seldom changed since the last look.
type Guesser interface {
	// Guess returns the table as it last was, or nil if there is nothing to gain by that.
	Guess() Table
	// Confirm looks at the table, and reports whether the guess is right.
	Confirm(env *Env, guess Table) (bool, error)
}
