package engine

import (
	"context"
	"fmt"

	"github.com/h3studio/h3studio/engine/internal/dit"
	"github.com/h3studio/h3studio/engine/internal/encodings"
	"github.com/h3studio/h3studio/engine/internal/latent"
	"github.com/h3studio/h3studio/engine/internal/nn"
	"github.com/h3studio/h3studio/engine/internal/sampler"
	"github.com/h3studio/h3studio/engine/media"
	"github.com/h3studio/h3studio/kernels"
)

// givens are the rows that no step changes, before they are embedded.
type givens struct {
	text       []float32
	conditions []dit.Latents
}

func (g *givens) encode(ctx context.Context, r *Run) error {
	pictures := make([]encodings.Key, len(r.request.frames))
	for i, frames := range r.request.frames {
		pictures[i] = picturesKey(frames)
	}
	err := r.during(ctx, EncodingText, func(runner nn.Runner) (operations float64, err error) {
		e := encoder{Run: r, runner: runner}
		g.text, err = e.text(pictures)
		return e.operations, err
	})
	if err != nil || len(pictures) == 0 {
		return err
	}
	return r.during(ctx, EncodingInputs, func(runner nn.Runner) (float64, error) {
		e, noise := encoder{Run: r}, sampler.NewNoise(r.recipe.Seed)
		for i, condition := range r.request.layout.Conditions {
			e.runner = runner.Share(i, len(pictures))
			clean, err := e.condition(i, pictures[i])
			if err != nil {
				return 0, err
			}
			if clean.Video != nil {
				clean.Video = latent.Video{Shape: condition.Video, Values: noise.Roughen(clean.Video)}.Patches()
			}
			g.conditions = append(g.conditions, clean)
		}
		return e.operations, runner.Tick(1, 1)
	})
}

func picturesKey(frames []*media.Picture) encodings.Key {
	var parts []any
	for _, frame := range frames {
		parts = append(parts, frame.Width, frame.RGB)
	}
	return encodings.KeyOf(parts...)
}

// An encoder runs the encoding networks behind the cache, and counts the work that it could not spare.
type encoder struct {
	*Run
	runner     nn.Runner
	operations float64
}

// cached keeps a result only once the device has vouched for it.
func (e *encoder) cached(network string, key encodings.Key, operations float64, encode func() ([]float32, error)) ([]float32, error) {
	return e.engine.cache.Get(key, func() ([]float32, error) {
		values, err := encode()
		if err != nil {
			return nil, err
		}
		if !nn.Finite(values) {
			return nil, fmt.Errorf("the %s %w", network, nn.ErrNotFinite)
		}
		e.operations += operations
		return values, e.runner.Sync(e.runner.Context)
	})
}

// text returns the DiT's text rows.
func (e *encoder) text(pictures []encodings.Key) ([]float32, error) {
	m, request := e.engine.model, e.request
	key := encodings.KeyOf("text", m.textEncoder.from.Stamp(), m.textConfig, request.presentation.Tokens, pictures)
	refinedKey := encodings.KeyOf("refined", request.partition.from.Stamp(), request.partition.config, request.adapterStamp, key)
	rows, err := e.cached("DiT's text refiner", refinedKey, 0, func() ([]float32, error) {
		encoded, err := e.cached("text encoder", key, request.Operations[EncodingText], func() ([]float32, error) {
			return m.textEncoder.bound.Encode(e.runner, request.presentation, request.frames)
		})
		if err != nil {
			return nil, err
		}
		return request.partition.bound.Refine(e.runner, encoded), nil
	})
	if err == nil && e.operations == 0 {
		err = e.runner.Tick(1, 1)
	}
	return rows, err
}

// condition returns an input's clean latents, its picture not yet in patches.
func (e *encoder) condition(index int, picture encodings.Key) (clean dit.Latents, err error) {
	m, condition := e.engine.model, e.request.layout.Conditions[index]
	if sound := e.request.sounds[index]; sound != nil {
		key := encodings.KeyOf("sound", m.audioEncoder.from.Stamp(), m.audioConfig, kernels.F32.Encode(sound.Left), kernels.F32.Encode(sound.Right))
		quiet := e.runner
		quiet.Report = nil // its share of the work is too small to show
		clean.Audio, err = e.cached("audio encoder", key, m.conditionOperations(dit.Condition{Audio: condition.Audio}), func() ([]float32, error) {
			return m.audioEncoder.bound.Encode(quiet, sound)
		})
	}
	if frames := e.request.frames[index]; len(frames) > 0 && err == nil {
		key := encodings.KeyOf("picture", m.videoEncoder.from.Stamp(), m.videoConfig, picture)
		clean.Video, err = e.cached("video encoder", key, m.videoConfig.EncodeOperations(condition.Video), func() ([]float32, error) {
			encoded, err := m.videoEncoder.bound.Encode(e.runner, frames)
			return encoded.Values, err
		})
	}
	return clean, err
}
