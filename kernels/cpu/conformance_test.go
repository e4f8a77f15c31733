package cpu

import (
	"testing"

	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/conformance"
	"github.com/h3studio/h3studio/kernels/cpu/internal/simd"
)

func TestConformance(t *testing.T) {
	for _, set := range simd.Supported() {
		t.Run(set.Name, func(t *testing.T) {
			t.Parallel()
			conformance.Test(t, newDevice(kernels.Options{}, set, 3))
		})
	}
	t.Run("8bit", func(t *testing.T) {
		t.Parallel()
		conformance.Test(t, New(kernels.Options{Precision: kernels.Eighth}))
	})
}
