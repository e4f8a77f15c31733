package videovae

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/cpu"
)

func TestTheDeviceStitchesAsTheHostDoes(t *testing.T) {
	const frame, colour = 6, 1
	d, random := cpu.New(kernels.Options{Precision: kernels.Full}), rand.New(rand.NewPCG(1, 2))
	for _, size := range [][2]int{{3, 4}, {3, 9}, {7, 2}, {10, 11}} {
		cells := tiling{y: cut(size[0], 4, 1), x: cut(size[1], 4, 1)}
		pixels, tileRows := cells.inPixels(), 2*cells.cells()+5
		tokens := make([]float32, cells.count()*tileRows*voxelValues)
		for i := range tokens {
			tokens[i] = random.Float32()
		}
		var tiles []float32
		for tile := range pixels.count() {
			for pixel := range pixels.cells() {
				y, x := pixel/pixels.x.size, pixel%pixels.x.size
				token := tile*tileRows + frame/4*cells.cells() + y/16*cells.x.size + x/16
				tiles = append(tiles, tokens[token*voxelValues+((colour*4+frame%4)*16+y%16)*16+x%16])
			}
		}
		want := make([]float32, pixels.y.length()*pixels.x.length())
		pixels.stitch(want, tiles)

		plane := d.New(len(want)/strip, strip, kernels.F32)
		newStitcher(d, cells, tileRows).stitch(plane, kernels.Upload(d, tokens, voxelValues, kernels.F32), frame, colour)
		for i, got := range kernels.Download(d, plane) {
			if !(math.Abs(float64(got-want[i])) <= 1e-6) {
				t.Fatalf("%v cells: pixel %d is %g, want %g", size, i, got, want[i])
			}
		}
	}
}
