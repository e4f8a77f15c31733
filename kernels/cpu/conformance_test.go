package cpu

import (
	"testing"

	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/conformance"
)

func TestConformance(t *testing.T) {
	for _, set := range sets() {
		t.Run(set.Name, func(t *testing.T) {
			t.Parallel()
			conformance.Test(t, newDevice(kernels.Options{}, set, 3))
		})
	}
	t.Run("8bit", func(t *testing.T) {
		if testing.Short() {
			t.Skip("the tests of the 8-bit formulas still run")
		}
		t.Parallel()
		conformance.Test(t, New(kernels.Options{Precision: kernels.Eighth}))
	})
}
