// Package few has a map for when there are seldom more than a few keys.
// Making Go's own maps was a twentieth of a small lookup.
package few

const inline = 8

// Map allocates nothing for its first few keys. The zero Map is empty.
type Map[K comparable, V any] struct {
	used   int
	keys   [inline]K
	values [inline]V
	rest   map[K]V
}

// Get returns a key's value, or the zero value.
func (m *Map[K, V]) Get(key K) (value V) {
	for i := range m.used {
		if m.keys[i] == key {
			return m.values[i]
		}
	}
	if m.rest != nil {
		value = m.rest[key]
	}
	return value
}

// Set gives a key a value.
func (m *Map[K, V]) Set(key K, value V) {
	i := 0
	for i < m.used && m.keys[i] != key {
		i++
	}
	if i < inline {
		m.keys[i], m.values[i], m.used = key, value, max(m.used, i+1)
		return
	}
	if m.rest == nil {
		m.rest = map[K]V{}
	}
	m.rest[key] = value
}

// Len returns the number of keys.
func (m *Map[K, V]) Len() int { return m.used + len(m.rest) }

// All visits each key and its value, in no fixed order.
func (m *Map[K, V]) All(yield func(K, V) bool) {
	for i := range m.used {
		if !yield(m.keys[i], m.values[i]) {
			return
		}
	}
	if m.rest == nil {
		return
	}
	for key, value := range m.rest {
		if !yield(key, value) {
			return
		}
	}
}

// Clear removes every key.
func (m *Map[K, V]) Clear() { *m = Map[K, V]{} }
