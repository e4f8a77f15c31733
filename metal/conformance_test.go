package metal

import (
	"testing"

	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/conformance"
)

var (
	throughGraphs = choice{products: byGraph, convolutions: byGraph, attentions: byGraph, maskedAttentions: bySimdgroups}
	ownKernels    = choice{products: bySimdgroups, convolutions: asProducts, attentions: bySimdgroups, maskedAttentions: bySimdgroups}
	lastResorts   = choice{attentions: plainly, maskedAttentions: plainly}
	tensors       = choice{products: byGraph, bf16Products: byTensors, int8Products: byTensors}
)

// smallLimits cut even the suite's operations into parts, and leave nearly every weight where it lies.
var smallLimits = limits{work: 1 << 17, values: 1 << 11, queries: 128, scores: 1 << 14, copied: 256}

func TestConformance(t *testing.T) {
	of := func(tasks ...task) (checks []conformance.Check) {
		for _, task := range tasks {
			checks = append(checks, checksOf(task)...)
		}
		return checks
	}
	for _, c := range []struct {
		name      string
		chosen    choice
		precision kernels.Precision
		limits    limits
		checks    []conformance.Check
	}{
		{"graphs", throughGraphs, kernels.Half, usualLimits, conformance.Checks()},
		{"own kernels", ownKernels, kernels.Half, usualLimits, conformance.Checks()},
		{"graphs in small parts", throughGraphs, kernels.Half, smallLimits, conformance.Checks()},
		{"own kernels in small parts", ownKernels, kernels.Half, smallLimits, of(convolutions, attentions)},
		{"float32", throughGraphs, kernels.Full, smallLimits, of(bf16Products, convolutions)},
		{"last resorts", lastResorts, kernels.Half, smallLimits, of(attentions, maskedAttentions)},
		{"tensors", tensors, kernels.Half, usualLimits, of(bf16Products)},
		{"tensors in 8 bits", tensors, kernels.Eighth, smallLimits, of(bf16Products, int8Products)},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := newDevice(t, kernels.Options{Precision: c.precision}, c.chosen)
			d.limits = c.limits
			for _, one := range c.checks {
				if err := one.Run(t.Context(), d); d.failed() {
					t.Fatalf("%s: %v", one.Name, err)
				} else if err != nil {
					t.Errorf("%s: %v", one.Name, err)
				}
			}
		})
	}
}
