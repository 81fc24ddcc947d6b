package winnow

// HeldBytes returns what the engine's scans are charged for now.
func (e *Engine) HeldBytes() int64 { return e.budget.Used() }
