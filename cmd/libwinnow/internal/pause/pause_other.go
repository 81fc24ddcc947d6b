//go:build !linux

package pause

// Start does nothing here.
func Start() {}

// Begin does nothing here.
func Begin() {}
