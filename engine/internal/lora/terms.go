package lora

import (
	"maps"
	"slices"

	"github.com/h3studio/h3studio/engine/internal/nn"
	"github.com/h3studio/h3studio/kernels"
)

// Terms are what adapters add to products, by the weight of each. All the pairs on one weight are
// stacked into a single term, so that any number of adapters cost two more products.
type Terms map[*kernels.Weight]Term

// A Term adds x·Downᵀ·Upᵀ to a product.
type Term struct{ Down, Up *kernels.Weight }

// Combine reads adapters, each at its strength. The terms do not refer to their files.
func Combine(adapters []*Adapter, strengths []float64) Terms {
	byWeight := map[*kernels.Weight][]scaledPair{}
	for i, adapter := range adapters {
		for _, p := range adapter.pairs {
			byWeight[p.product.Weight] = append(byWeight[p.product.Weight], scaledPair{p, float32(strengths[i] * p.alpha / float64(p.rank()))})
		}
	}
	targets := slices.Collect(maps.Keys(byWeight))
	stacked := make([]Term, len(targets))
	nn.Parallel(len(targets), func(i int) { stacked[i] = stack(targets[i], byWeight[targets[i]]) })
	terms := Terms{}
	for i, w := range targets {
		terms[w] = stacked[i]
	}
	return terms
}

type scaledPair struct {
	*pair
	scale float32
}

func stack(w *kernels.Weight, pairs []scaledPair) Term {
	rank := 0
	for _, p := range pairs {
		rank += p.rank()
	}
	down, up, first := make([]float32, rank*w.Cols), make([]float32, w.Rows*rank), 0
	for _, p := range pairs {
		downFormat, _ := p.down.Format() // match has checked both
		upFormat, _ := p.up.Format()
		downFormat.Decode(down[first*w.Cols:][:p.rank()*w.Cols], p.down.Data)
		for row := range p.product.Count {
			values := up[p.place(row)*rank+first:][:p.rank()]
			upFormat.Decode(values, p.up.Data[row*p.rank()*upFormat.Size():])
			for i := range values {
				values[i] *= p.scale
			}
		}
		first += p.rank()
	}
	return Term{Down: kernels.NewWeight(w.Name+" LoRA down", down, w.Cols, w.Format), Up: kernels.NewWeight(w.Name+" LoRA up", up, rank, w.Format)}
}

// Weights lists the terms' matrices.
func (t Terms) Weights() (all []*kernels.Weight) {
	for _, term := range t {
		all = append(all, term.Down, term.Up)
	}
	return all
}
