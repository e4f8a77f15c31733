package engine

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/presets"
)

// writeVoice writes two seconds of one pitch.
func writeVoice(t *testing.T, hertz float64) string {
	samples, path := make([]float32, 64000), filepath.Join(t.TempDir(), "voice.wav")
	for i := range samples {
		samples[i] = float32(0.5 * math.Sin(2*math.Pi*hertz*float64(i)/32000))
	}
	check(t, media.WriteWAV(path, &media.Sound{Left: samples, Right: samples, Rate: 32000}))
	return path
}

func TestAVoiceReferenceChangesTheSound(t *testing.T) {
	e, face := tinyEngine(t), Reference{Path: writePicture(t, 64, 64)}
	soundWith := func(hertz float64) []float32 {
		recipe := withSpeed(presets.Speed{}, 2)
		recipe.References = []Reference{face, {Path: writeVoice(t, hertz)}}
		return finish(t, start(t, e, recipe)).state.Audio.Clean
	}
	low := soundWith(110)
	if again, high := soundWith(110), soundWith(880); !slices.Equal(again, low) || slices.Equal(high, low) {
		t.Errorf("the same voice gives the same sound: %t; another voice does: %t", slices.Equal(again, low), slices.Equal(high, low))
	}
}

func TestEachInputHasItsRealLabelAndItsCost(t *testing.T) {
	model, video, voice := openModel(t, Source{Dir: tinyModel}), t.TempDir(), writeVoice(t, 220)
	for frame := range 48 {
		check(t, media.WritePNG(filepath.Join(video, fmt.Sprintf("%02d.png", frame)), media.NewPicture(32, 32)))
	}
	bare := must(model.Plan(t.Context(), smallRecipe()))(t)
	for soundtrack, want := range map[string]string{"": "<Video 1>; <Audio 1>", voice: "<Audio 1> <Video 1>; <Audio 2>"} {
		recipe := smallRecipe()
		recipe.References = []Reference{{Path: video, Audio: soundtrack}, {Path: voice}}
		plan := must(model.Plan(t.Context(), recipe))(t)
		var labels []string
		added := 0
		for _, input := range plan.Inputs {
			labels, added = append(labels, strings.Join(slices.Sorted(slices.Values(input.Labels)), " ")), added+input.Rows
		}
		if got := strings.Join(labels, "; "); got != want {
			t.Errorf("with the soundtrack %q the labels are %s, want %s", soundtrack, got, want)
		}
		if added == 0 || plan.Rows < bare.Rows+added || plan.Operations[Denoising] <= bare.Operations[Denoising] {
			t.Errorf("references of %d rows take the plan from %d rows to %d", added, bare.Rows, plan.Rows)
		}
	}
}
