package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/h3studio/h3studio/engine/internal/latent"
	"github.com/h3studio/h3studio/engine/internal/nn"
	"github.com/h3studio/h3studio/engine/media"
)

// Preview decodes, with TAEH3, the clean clip that the last step predicts. It halves the frames
// until their long side is at most longSide, up to four times; zero keeps their size. Previews
// never change the result.
func (r *Run) Preview(ctx context.Context, longSide int) (frames []*media.Picture, err error) {
	width, height := r.recipe.workingCanvas()
	shrink := 1
	for longSide > 0 && max(width, height) > longSide*shrink && shrink < latent.Pixels {
		shrink *= 2
	}
	previewer, err := r.engine.model.previewer.get()
	if err != nil {
		return nil, err
	}
	err = r.decoding(ctx, Previewing, func(runner nn.Runner) (float64, error) {
		frames, err = previewer.Decode(runner, r.cleanVideo(), shrink)
		return r.request.Operations[Previewing], err
	})
	return frames, err
}

// Sound decodes the sound that the last step predicts, which after the final step is the clip's.
func (r *Run) Sound(ctx context.Context) (sound *media.Sound, err error) {
	decoder, err := r.engine.model.audioDecoder.get()
	if err != nil {
		return nil, err
	}
	err = r.decoding(ctx, DecodingSound, func(runner nn.Runner) (float64, error) {
		sound, err = decoder.Decode(runner, r.state.Audio.Clean)
		return r.request.Operations[DecodingSound], err
	})
	return sound, err
}

// Frames is to the picture what Sound is to the sound. It hands each frame over, in order, while
// later ones decode.
func (r *Run) Frames(ctx context.Context, each func(*media.Picture) error) error {
	return r.frames(ctx, 0, r.recipe.Frames, each)
}

// Frame returns one of the Frames, decoding only those around it.
func (r *Run) Frame(ctx context.Context, index int) (frame *media.Picture, err error) {
	if index < 0 || index >= r.recipe.Frames {
		return nil, fmt.Errorf("there is no frame %d: the clip has 0 to %d", index, r.recipe.Frames-1)
	}
	err = r.frames(ctx, index, index+1, func(decoded *media.Picture) error {
		frame = decoded
		return nil
	})
	return frame, err
}

func (r *Run) frames(ctx context.Context, first, end int, each func(*media.Picture) error) error {
	decoder, err := r.engine.model.videoDecoder.get()
	if err != nil {
		return err
	}
	return r.decoding(ctx, DecodingVideo, func(runner nn.Runner) (float64, error) {
		z, tile := r.cleanVideo(), r.recipe.SpeedAt(r.state.Done).VAETile
		share := max(float64(end-first)/float64(r.recipe.Frames), 1/float64(z.Chunks()))
		return share * decoder.DecodeOperations(z.Shape, tile), decoder.Decode(runner, z, tile, first, end, func(frame *media.Picture) error {
			return each(frame.Resize(r.recipe.Width, r.recipe.Height))
		})
	})
}

func (r *Run) decoding(ctx context.Context, phase Phase, work func(nn.Runner) (float64, error)) error {
	if r.state.Done == 0 {
		return errors.New("there is nothing to decode before the first step")
	}
	return r.during(ctx, phase, work)
}

func (r *Run) cleanVideo() latent.Video {
	return latent.FromPatches(r.request.layout.Video, r.state.Video.Clean)
}
