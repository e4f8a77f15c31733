package videovae

import (
	"slices"
	"testing"

	"github.com/h3studio/h3studio/engine/internal/latent"
)

// The starts for tiles of 256 are diffusers'. Those for 320 follow h3.c's rule of the fewest tiles
// that overlap by 64.
func TestTilesStartWhereTheModelExpects(t *testing.T) {
	for _, c := range []struct {
		length, tile int
		want         []int
	}{
		{192, 0, []int{0}}, {480, 0, []int{0, 112, 224}}, {512, 0, []int{0, 128, 256}}, {768, 0, []int{0, 160, 336, 512}},
		{1344, 0, []int{0, 176, 352, 528, 704, 896, 1088}}, {1344, 320, []int{0, 256, 512, 768, 1024}}, {480, 320, []int{0, 160}},
	} {
		tiles := Released().tiling(latent.ShapeOf(1, 32, c.length), c.tile).inPixels()
		if !slices.Equal(tiles.x.starts, c.want) || tiles.x.length() != c.length {
			t.Errorf("%d pixels in tiles of %d start at %v, want %v", c.length, c.tile, tiles.x.starts, c.want)
		}
	}
}

func TestCornersFadeAgainstUnblendedNeighbours(t *testing.T) {
	tiles, plane := tiling{y: cut(6, 4, 2), x: cut(6, 4, 2)}, make([]float32, 36)
	var values []float32
	for _, level := range []float32{0, 16, 32, 64} {
		values = append(values, slices.Repeat([]float32{level}, 16)...)
	}
	tiles.stitch(plane, values)
	// Halfway into both overlaps, the last tile is ((16 + 64)/2 + 32)/2: the first has no share in it.
	if got, want := plane[3*6:][:6], []float32{16, 16, 32, 36, 40, 40}; !slices.Equal(got, want) {
		t.Errorf("the line through the corner is %v, want %v", got, want)
	}
}
