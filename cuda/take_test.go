package cuda

import (
	"math"
	"slices"
	"testing"

	"github.com/h3studio/h3studio/assets"
	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/modeltest"
	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/cpu"
	"github.com/h3studio/h3studio/presets"
)

var smallTake = engine.Recipe{Prompt: "A red orb bounces", Width: 64, Height: 64, Frames: 22, Speed: presets.Speed{Steps: 3}}

func demoTake(t *testing.T, d kernels.Device, recipe engine.Recipe) (levels, sound []float32) {
	return takeOf(t, engine.Source{FS: assets.Demo()}, d, recipe)
}

// takeOf returns the frames' levels and the sound.
func takeOf(t *testing.T, source engine.Source, d kernels.Device, recipe engine.Recipe) (levels, sound []float32) {
	model, err := engine.OpenModel(source)
	must(t, err)
	defer func() { must(t, model.Close()) }()
	e := engine.New(model, d, engine.Options{})
	defer e.Close()
	request, err := model.Prepare(t.Context(), recipe)
	must(t, err)
	run, err := e.Start(request, nil)
	must(t, err)
	defer run.Close()
	for done, total := run.Position(); done < total; done, total = run.Position() {
		must(t, run.Step(t.Context()))
		if gpu, ok := d.(*device); ok {
			<-gpu.background.last // the next pass then finds the pinned copies made, or refused
		}
	}
	must(t, run.Frames(t.Context(), func(frame *engine.Picture) error {
		for _, level := range frame.RGB {
			levels = append(levels, float32(level))
		}
		return nil
	}))
	stereo, err := run.Sound(t.Context())
	must(t, err)
	return levels, slices.Concat(stereo.Left, stereo.Right)
}

func expectCPUsFrames(t *testing.T, variants []variant, minPSNR float64, source engine.Source, recipe engine.Recipe) {
	half.open(t) // skips before the host's work
	want, _ := takeOf(t, source, cpu.New(kernels.Options{Precision: kernels.Full}), recipe)
	forVariants(t, variants, func(t *testing.T, _ variant, d *device) {
		got, _ := takeOf(t, source, d, recipe)
		var squares float64
		for i := range want {
			squares += math.Pow(float64(got[i]-want[i])/255, 2)
		}
		psnr := -10 * math.Log10(squares/float64(len(want)))
		t.Logf("%.1f dB", psnr)
		if !(psnr >= minPSNR) {
			t.Errorf("the frames agree to less than %v dB", minPSNR)
		}
	})
}

// The take has over 4,096 tokens, so that it reaches the fused matmuls and dense 8-bit attention.
func TestLongTakesAgreeWithTheCPUOnEachCardsKernels(t *testing.T) {
	expectCPUsFrames(t, variants[2:], 35, engine.Source{FS: assets.Demo()}, engine.Recipe{
		Prompt: "A red orb bounces over the sea at sunset", Width: 448, Height: 256, Frames: 124, Speed: presets.Speed{Steps: 4},
	})
}

func TestALoopAgreesWithTheCPU(t *testing.T) {
	expectCPUsFrames(t, variants[1:], 35, engine.Source{FS: assets.Demo()}, engine.Recipe{
		Prompt: "A red orb bounces over the sea at sunset", Frames: 34, Loop: true, Speed: presets.Speed{Steps: 4},
	})
}

// The engine's tests compare the CPU with each network's authors.
func TestTheOptionalNetworksAgreeWithTheCPU(t *testing.T) {
	dir, video := modeltest.WithOptionalNetworks(t, "../testdata/tiny")
	expectCPUsFrames(t, variants[:2], 45, engine.Source{Dir: dir, ClipProj: true}, engine.Recipe{
		Prompt: "A kite", Speed: presets.Speed{Steps: 2}, Control: engine.Control{Video: video},
		Edit: engine.Edit{Source: engine.Clip{Path: video}, Upscale: 2, UpscaleBy: engine.ByLatents, Strength: 0.1},
	})
}
