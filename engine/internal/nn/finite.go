package nn

import (
	"errors"
	"math"
)

// ErrNotFinite stops a take that would end in a black picture or silence.
var ErrNotFinite = errors.New("gave a non-finite value (NaN or infinity): its weights may be damaged, so download them again, or try --precision f32")

// Finite reports whether values has no NaN and no infinity.
func Finite(values []float32) bool {
	const exponent = 0x7f800000
	for _, value := range values {
		if math.Float32bits(value)&exponent == exponent {
			return false
		}
	}
	return true
}
