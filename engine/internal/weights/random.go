package weights

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/h3studio/h3studio/kernels"
)

// Random supplies any tensor that is asked for, scaled so that activations keep their size. Tensors
// of one scale overlap in memory, so a network of the released size needs only a few gigabytes.
type Random struct{ pools map[scatter][]byte }

// scatter is a normal distribution.
type scatter struct{ mean, deviation float64 }

// Tensor implements Source.
func (r *Random) Tensor(name string, shape []int) (Tensor, error) {
	count := Product(shape)
	kind := scatter{deviation: 1 / math.Sqrt(float64(count/shape[0]))}
	if strings.Contains(name, "norm") && len(shape) == 1 && strings.HasSuffix(name, "weight") || strings.HasSuffix(name, "weight_g") {
		kind = scatter{mean: 1, deviation: 0.1}
	} else if len(shape) == 1 {
		kind.deviation = 0.1
	}
	hash := fnv.New32a()
	hash.Write([]byte(name))
	start, size := int(hash.Sum32()%period), kernels.BF16.Size()
	return Tensor{File: "random weights", Type: "BF16", Shape: shape, Data: r.pool(kind, (period+count)*size)[start*size:][:count*size]}, nil
}

// period is a prime, so that the rows of a matrix all differ.
const period = 1_000_003

func (r *Random) pool(kind scatter, bytes int) []byte {
	pool := r.pools[kind]
	if pool == nil {
		random, values := rand.New(rand.NewPCG(1, 2)), make([]float32, period)
		for i := range values {
			values[i] = float32(kind.mean + kind.deviation*random.NormFloat64())
		}
		pool = kernels.BF16.Encode(values)
	}
	if len(pool) < bytes {
		cycle := pool[:period*kernels.BF16.Size()]
		for pool = make([]byte, 0, bytes+len(cycle)); len(pool) < bytes; {
			pool = append(pool, cycle...)
		}
	}
	if r.pools == nil {
		r.pools = map[scatter][]byte{}
	}
	r.pools[kind] = pool
	return pool
}

// Shape implements Source: networks fall back on the released dimensions and diffusers' names.
func (*Random) Shape(string) []int { return nil }

// Stamp implements Source.
func (*Random) Stamp() string { return "" }
