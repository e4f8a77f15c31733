package weights

import (
	"maps"
	"slices"
)

// Names lists the store's tensors, sorted.
func (s *Store) Names() []string { return slices.Sorted(maps.Keys(s.tensors)) }
