package metal

import "strings"

// A task is work that the self-check judges apart.
type task string

const (
	basics           task = "steps"
	products         task = "product"
	bf16Products     task = "bf16"
	int8Products     task = "int8"
	convolutions     task = "conv"
	attentions       task = "attention"
	maskedAttentions task = "masked" // causal and sparse
)

// A way is one candidate for a task.
type way string

const (
	byGraph      way = "graph"
	bySimdgroups way = "simdgroup"
	byTensors    way = "tensor"
	// asProducts takes the way that was chosen for products.
	asProducts way = "product"
	// plainly is slow, and is tried only when nothing before it works.
	plainly way = "plain"
)

// tasks has each task after those that it builds on, and its ways from the most trusted.
var tasks = []struct {
	task
	ways []way
}{
	{basics, []way{plainly}},
	{products, []way{byGraph, bySimdgroups}},
	{bf16Products, []way{asProducts, byTensors}},
	{int8Products, []way{byTensors}},
	{convolutions, []way{byGraph, asProducts}},
	{attentions, []way{byGraph, bySimdgroups, plainly}},
	{maskedAttentions, []way{bySimdgroups, plainly}},
}

// A choice says which way each task runs.
type choice map[task]way

func (c choice) String() string {
	var pairs []string
	for _, t := range tasks {
		if c[t.task] != "" {
			pairs = append(pairs, string(t.task)+"="+string(c[t.task]))
		}
	}
	return strings.Join(pairs, " ")
}

func parseChoice(text string) choice {
	c := choice{}
	for pair := range strings.FieldsSeq(text) {
		name, by, _ := strings.Cut(pair, "=")
		c[task(name)] = way(by)
	}
	return c
}
