package videovae

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/h3studio/h3studio/engine/internal/latent"
	"github.com/h3studio/h3studio/engine/internal/nn"
	"github.com/h3studio/h3studio/engine/media"
	"github.com/h3studio/h3studio/kernels"
)

// A chunk is seven latent frames, the last two shared with the next chunk. Of its 28 decoded frames,
// 17 from headStart are kept, and 5 from tailStart fade into the next chunk's.
const (
	chunkLatents = latent.ChunkLatents + latent.TailLatents
	headStart    = 3
	tailStart    = 23
)

// batchRows bounds the tokens that are decoded together: enough to fill a large GPU.
const batchRows = 16384

// A decoding is one clip on its way to frames.
type decoding struct {
	*Decoder
	z     latent.Video
	tiles tiling // in latent cells
	box   latent.Shape
	// voxels is the chunk last read back: tileRows of voxelValues for each tile.
	voxels []float32
	// tail is the three planes of each frame that fades into the next chunk.
	tail    [3 * latent.TailFrames][]float32
	scratch sync.Pool
}

// Decode hands frames first up to end of normalised latents to each, in order. Zero tile is the model's own.
func (v *Decoder) Decode(r nn.Runner, z latent.Video, tile, first, end int, each func(*media.Picture) error) error {
	c := &decoding{Decoder: v, z: z, tiles: v.tiling(z.Shape, tile)}
	c.box = latent.Shape{Frames: chunkLatents, Height: c.tiles.y.size, Width: c.tiles.x.size}
	c.voxels = make([]float32, c.tiles.count()*v.tileRows(c.box)*voxelValues)
	r.Keeper.Hold(v.ends, r.Bytes(len(c.voxels), kernels.F16))
	rope, out := v.rope(r, c.box), r.New(len(c.voxels)/voxelValues, voxelValues, kernels.F16)
	defer r.Free(rope.Rope, out)

	firstChunk := max(first-latent.TailFrames, 0) / latent.ChunkFrames
	endChunk := min((end-1)/latent.ChunkFrames+1, z.Chunks())
	c.queue(r, firstChunk, out, rope)
	for chunk := firstChunk; chunk < endChunk; chunk++ {
		r.Read(c.voxels, out)
		if err := r.Tick(chunk-firstChunk+1, endChunk-firstChunk); err != nil {
			return err
		}
		// The device works on the next chunk while the host stitches and encodes this one.
		if chunk+1 < endChunk {
			c.queue(r, chunk+1, out, rope)
		}
		frames, err := c.frames(chunk > firstChunk, chunk == z.Chunks()-1)
		for i := 0; err == nil && i < len(frames); i++ {
			if index := chunk*latent.ChunkFrames + i; index >= first && index < end {
				err = each(frames[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *decoding) queue(r nn.Runner, chunk int, out kernels.Tensor, rope kernels.NormRope) {
	rows := c.tileRows(c.box)
	for _, batch := range nn.Spans(c.tiles.count(), max(batchRows/rows, 1)) {
		var cells []float32
		for tile := range batch.Count {
			top, left := c.tiles.corner(batch.First + tile)
			cells = c.z.AppendCells(cells, chunk*latent.ChunkLatents, top, left, c.box)
		}
		c.decodeTiles(r, out.Slice(batch.First*rows, batch.Count*rows), c.Restore(cells), c.box, rope)
	}
}

// frames returns the head of the chunk in c.voxels, faded in if it follows another, and with its
// tail if it is the last.
func (c *decoding) frames(follows, last bool) ([]*media.Picture, error) {
	frames := make([]*media.Picture, latent.ChunkFrames+latent.TailFrames)
	width, height := c.z.Width*latent.Pixels, c.z.Height*latent.Pixels
	earlier := c.tail
	var faulty atomic.Bool
	nn.Parallel(len(frames), func(i int) {
		frames[i] = media.NewPicture(width, height)
		plane := make([]float32, width*height)
		for colour := range 3 {
			if inTail := i - latent.ChunkFrames; inTail >= 0 {
				plane = make([]float32, width*height)
				c.stitch(plane, tailStart+inTail, colour)
				c.tail[3*inTail+colour] = plane
			} else if c.stitch(plane, headStart+i, colour); follows && i < latent.TailFrames {
				fade(plane, earlier[3*i+colour], i, latent.TailFrames)
			}
			if !nn.Finite(plane) {
				faulty.Store(true)
			}
			paint(frames[i], colour, plane)
		}
	})
	if faulty.Load() {
		return nil, fmt.Errorf("the video decoder %w", nn.ErrNotFinite)
	}
	if !last {
		frames = frames[:latent.ChunkFrames]
	}
	return frames, nil
}

// stitch fills plane with one colour of one decoded frame.
func (c *decoding) stitch(plane []float32, frame, colour int) {
	const side = latent.Pixels
	pixels, cells := c.tiles.inPixels(), c.tiles.cells()
	tiles, _ := c.scratch.Get().(*[]float32)
	if tiles == nil {
		tiles = new(make([]float32, pixels.count()*pixels.cells()))
	}
	defer c.scratch.Put(tiles)
	for tile := range pixels.count() {
		for cell := range cells {
			token := tile*c.tileRows(c.box) + frame/framesPerLatent*cells + cell
			patch := c.voxels[token*voxelValues+(colour*framesPerLatent+frame%framesPerLatent)*side*side:]
			corner := (*tiles)[tile*pixels.cells()+(cell/c.box.Width*pixels.x.size+cell%c.box.Width)*side:]
			for y := range side {
				*(*[side]float32)(corner[y*pixels.x.size:]) = [side]float32(patch[y*side:])
			}
		}
	}
	pixels.stitch(plane, *tiles)
}

// paint sets one colour of a picture from a normalised plane.
func paint(picture *media.Picture, colour int, plane []float32) {
	// Adding 2²³ rounds half to even, and leaves the level in the lowest bits.
	const rounder = 1 << 23
	mean, std, levels := pixelMean[colour], pixelStd[colour], picture.RGB[colour:]
	for i, value := range plane {
		level := int32(math.Float32bits(float32((float32(value*std)+mean)*255)+rounder)) - int32(math.Float32bits(rounder))
		levels[3*i] = byte(min(max(level, 0), 255))
	}
}
