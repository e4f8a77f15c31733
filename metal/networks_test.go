package metal

import (
	"math"
	"testing"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/modeltest"
	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/cpu"
	"github.com/h3studio/h3studio/presets"
)

// The engine's tests compare the CPU with each network's authors.
func TestTheOptionalNetworksMatchTheCPU(t *testing.T) {
	skipIfShort(t)
	dir, video := modeltest.WithOptionalNetworks(t, "../testdata/tiny")
	model, err := engine.OpenModel(engine.Source{Dir: dir, ClipProj: true})
	check(t, err)
	t.Cleanup(func() { check(t, model.Close()) })
	request, err := model.Prepare(t.Context(), engine.Recipe{
		Prompt: "A kite", Speed: presets.Speed{Steps: 2}, Control: engine.Control{Video: video},
		Edit: engine.Edit{Source: engine.Clip{Path: video}, Upscale: 2, UpscaleBy: engine.ByLatents, Strength: 0.1},
	})
	check(t, err)

	reference := cpu.New(kernels.Options{})
	t.Cleanup(func() { check(t, reference.Close()) })
	want := levelsOf(t, finishedRun(t, model, reference, request))
	got := levelsOf(t, finishedRun(t, model, newDevice(t, kernels.Options{Precision: kernels.Half}, throughGraphs), request))
	off, _ := squares(t, got, want)
	psnr := 10 * math.Log10(255*255*float64(len(got))/off)
	t.Logf("frames %.1f dB", psnr)
	if !(psnr >= framesPSNR) {
		t.Errorf("want at least %d dB", framesPSNR)
	}
}
