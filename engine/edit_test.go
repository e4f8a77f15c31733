package engine

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/presets"
)

func TestMaskedPassesMatchDiffusers(t *testing.T) {
	t.Parallel()
	e, plain := tinyEngine(t), must(ReadRecipe(cases+"/text/request.json"))(t)
	source := keep(t, start(t, e, plain)).Clip
	grey := writeMask(t, t.TempDir()+"/mask.png", []byte{0, 64, 128}, []byte{191, 255, 0})
	for name, change := range map[string]func(*Recipe){
		"hard":     func(r *Recipe) { r.Edit = Edit{Source: source, Range: Range{Start: 0.3, End: 0.5}} },
		"soft":     func(r *Recipe) { r.Edit = Edit{Source: source, Mask: grey} },
		"strength": func(r *Recipe) { r.Edit = Edit{Source: source, Strength: 0.5} },
		"sound":    func(r *Recipe) { r.LipSync = source.Path + "/" + masterSound },
	} {
		g, recipe := openGolden(t, "../testdata/masks"), plain
		change(&recipe)
		state := advance(t, start(t, e, recipe), 1).state
		g.near(name+".velocity.video", stageLimit, widen(state.Video.Latest.Values), 96)
		g.near(name+".velocity.audio", stageLimit, widen(state.Audio.Latest.Values), 32)
		g.near(name+".clean.video", stageLimit, widen(state.Video.Clean), 96)
		g.near(name+".clean.audio", stageLimit, widen(state.Audio.Clean), 32)
	}
}

func TestAWhiteMaskGivesThePlainTake(t *testing.T) {
	t.Parallel()
	e, white := tinyEngine(t), writeMask(t, t.TempDir()+"/mask.png", []byte{255})
	recipe := editRecipe(Edit{Source: writeFrames(t, 22, 32, 32).Clip, Mask: white})
	edited := keep(t, start(t, e, recipe))
	recipe.Edit, recipe.Frames = Edit{}, 22
	recipe.Width, recipe.Height = 32, 32
	plain := keep(t, start(t, e, recipe))
	if !reflect.DeepEqual(edited.frames, plain.frames) || !reflect.DeepEqual(edited.sound, plain.sound) {
		t.Error("the clips differ")
	}
}

func TestWhatATakeHoldsComesBackExactly(t *testing.T) {
	t.Parallel()
	e, plain := tinyEngine(t), editRecipe(Edit{})
	plain.Width, plain.Height = 64, 32
	plain.Frames, plain.Seed = 22, 1
	made := finish(t, start(t, e, plain))
	source := keep(t, made)

	// 0.3 to 0.5 s is frames 7 to 11, which lie in latents 2 and 3: frames 5 to 12.
	run := start(t, e, editRecipe(Edit{Source: source.Clip, Range: Range{Start: 0.3, End: 0.5}}))
	retaken := keep(t, run)
	wantChanged(t, "frames", changedFrames(source.frames, retaken.frames), 5, 13, 0)
	wantChanged(t, "samples", changedSamples(source.sound, retaken.sound), exactSamples(5), exactSamples(13), 5)
	before, after := made.state.Video.Clean, run.state.Video.Clean
	wantChanged(t, "latents", changed(len(before), func(i int) bool { return before[i] != after[i] }), 2*192, 4*192, 0)

	// Each of these edits the edit before it.
	mask := writeMask(t, t.TempDir()+"/mask.png", []byte{0, 0, 0, 255})
	masked := keep(t, start(t, e, editRecipe(Edit{Source: retaken.Clip, Mask: mask})))
	for i, frame := range masked.frames {
		held := image.Rect(0, 0, 48, 32)
		if !reflect.DeepEqual(frame.Crop(held), retaken.frames[i].Crop(held)) || reflect.DeepEqual(frame, retaken.frames[i]) {
			t.Fatalf("frame %d changed where the mask is black, or not where it is white", i)
		}
	}
	if !reflect.DeepEqual(masked.sound, retaken.sound) {
		t.Error("a mask changed the sound")
	}
	dubbed := keep(t, start(t, e, editRecipe(Edit{Source: masked.Clip, Only: SoundStream, Range: Range{Start: 0.5}})))
	wantChanged(t, "frames", changedFrames(masked.frames, dubbed.frames), 0, 0, 0)
	wantChanged(t, "samples", changedSamples(masked.sound, dubbed.sound), 16000, 29600, 5)

	bridge := editRecipe(Edit{Source: source.Clip, BridgeTo: retaken.Clip})
	bridge.Frames = 10
	joined := keep(t, start(t, e, bridge))
	if len(joined.frames) != 56 || len(joined.sound.Left) != exactSamples(56) {
		t.Fatalf("the bridge has %d frames and %d samples, want 22 + 12 + 22", len(joined.frames), len(joined.sound.Left))
	}
	if !reflect.DeepEqual(joined.frames[:22], source.frames) || !reflect.DeepEqual(joined.frames[34:], retaken.frames) ||
		!reflect.DeepEqual(joined.sound.Cut(0, 28000), source.sound.Cut(0, 28000)) ||
		!reflect.DeepEqual(joined.sound.Cut(exactSamples(34)+1000, 28000), retaken.sound.Cut(1000, 28000)) {
		t.Error("the bridge changed one of its clips")
	}
}

func TestAVideoLongerThanTheWindowIsEditedAroundItsRange(t *testing.T) {
	t.Parallel()
	e, source, masks := tinyEngine(t), writeFrames(t, 70, 32, 32), t.TempDir()
	for i := range 50 { // the left half of frames 43 and 44 is white
		writeMask(t, fmt.Sprintf("%s/%d.png", masks, i), []byte{map[int]byte{43: 255, 44: 255}[i], 0})
	}
	recipe := editRecipe(Edit{Source: source.Clip, Range: Range{Start: 1.75, End: 1.875}, Mask: masks})
	recipe.Window = 22
	run := start(t, e, recipe)
	edited := keep(t, run)
	if w := run.Window(); w.First != 32 || w.Frames != 22 || len(edited.frames) != 70 || len(edited.sound.Left) != exactSamples(70) {
		t.Fatalf("the window is %+v, in %d frames and %d samples", w, len(edited.frames), len(edited.sound.Left))
	}
	wantChanged(t, "frames", changedFrames(source.frames, edited.frames), 43, 45, 0)
	if want := []float32{0, 0, 0, 1, 0, 0, 0}; !slices.Equal(run.state.Video.Mask.Weights, want) {
		t.Errorf("the tokens' weights are %v, want %v", run.state.Video.Mask.Weights, want)
	}
	if !reflect.DeepEqual(must(run.Frame(t.Context(), 44))(t), edited.frames[44]) {
		t.Error("a frame is another when it is decoded alone")
	}
	if frames, sound := must(run.Preview(t.Context(), 0))(t), must(run.Sound(t.Context()))(t); len(frames) != 22 ||
		len(sound.Left) != exactSamples(54)-exactSamples(32) {
		t.Errorf("the preview has %d frames and %d samples, want the window's", len(frames), len(sound.Left))
	}
}

func TestOutpaintingKeepsTheMiddle(t *testing.T) {
	t.Parallel()
	source := writeFrames(t, 20, 32, 32)
	run := finish(t, start(t, tinyEngine(t), editRecipe(Edit{Source: source.Clip, Outpaint: Size{96, 32}})))
	frames := decodeFrames(t, run)
	if weights := run.state.Video.Mask.Weights; len(frames) != 20 || !slices.Equal(weights, slices.Repeat([]float32{1, 0, 1}, 7)) {
		t.Fatalf("there are %d frames, and the tokens' weights are %v", len(frames), weights)
	}
	for i, frame := range frames {
		if !reflect.DeepEqual(frame.Crop(image.Rect(40, 0, 56, 32)), source.frames[i].Crop(image.Rect(8, 0, 24, 32))) {
			t.Fatalf("the middle of frame %d is not the source's", i)
		}
	}
}

func TestUpscalingTakesWan2GPsStepsAndKeepsTheSound(t *testing.T) {
	t.Parallel()
	e := tinyEngine(t)
	draft := keep(t, start(t, e, longRecipe(22, 0, 0)))
	recipe := editRecipe(Edit{Source: draft.Clip, Upscale: 2})
	recipe.Steps = 0
	run := start(t, e, recipe)
	for point, want := range []float64{0.9035, 0.6316, 0.3158, 0} {
		if got, _ := run.recipe.step(run.request.shifts, 0).Schedule.Sigmas(point); math.Abs(float64(got)-want) > 1e-6 {
			t.Errorf("point %d is at %g, want %g", point, got, want)
		}
	}
	if large := keep(t, run); large.frames[0].Bounds() != image.Rect(0, 0, 64, 64) || !reflect.DeepEqual(large.sound, draft.sound) {
		t.Errorf("the clip is %v, or its sound is not the draft's", large.frames[0].Bounds())
	}
}

func TestAnEditResumesFromEveryStep(t *testing.T) {
	t.Parallel()
	e, mask := tinyEngine(t), writeMask(t, t.TempDir()+"/mask.png", []byte{0, 128, 255, 255})
	recipe := editRecipe(Edit{Source: writeFrames(t, 22, 128, 32).Clip, Mask: mask, Strength: 0.7})
	recipe.Speed = presets.Speed{Steps: 3, Reuse: 2, TokenReduction: true}
	e.cache.Dir = t.TempDir()
	run := start(t, e, recipe)
	for range 3 {
		run = saveAndResume(t, run, e)
		check(t, run.Step(t.Context()))
	}
	if !slices.Equal(latents(run), latents(finish(t, start(t, e, run.Recipe())))) {
		t.Error("the resumed edit is another clip")
	}
}

func TestEachWindowHearsItsShareOfALipSyncTrack(t *testing.T) {
	t.Parallel()
	track := &media.Sound{Rate: 32000}
	for i := range 56000 {
		track.Left = append(track.Left, float32(0.3*math.Sin(float64(i*i)/1e6)))
		track.Right = append(track.Right, float32(0.2*math.Sin(float64(i)/9)))
	}
	e, recipe := tinyEngine(t), longRecipe(39, 22, 1)
	recipe.LipSync, recipe.LipSyncStart = t.TempDir()+"/track.wav", 0.5
	check(t, media.WriteWAV(recipe.LipSync, track))
	run := advance(t, start(t, e, recipe), 1)
	heard := slices.Clone(run.state.Video.Clean)
	run = finish(t, saveAndResume(t, advance(t, run, 3), e))

	// The second window begins at sample 28000 of the clip, and the track ends 15 latents later.
	share := track.Cut(16000+28000, math.MaxInt)
	mask, side := run.state.Audio.Mask, slices.Concat(make([]float32, 15), slices.Repeat([]float32{1}, 22))
	if !slices.Equal(mask.Weights, slices.Concat(side, side)) {
		t.Errorf("the sound's weights are %v", mask.Weights)
	}
	want := must(e.model.audioEncoder.bound.Encode(run.runner(t.Context(), EncodingInputs), share))(t)
	for i, value := range want[:4*32] { // later ones depend on what follows the track
		if got := run.state.Audio.Clean[i]; math.Abs(float64(got-value)) > 1e-4 {
			t.Fatalf("value %d of the held sound is %g, want %g", i, got, value)
		}
	}
	sound := clipSound(t, run)
	if len(sound.Left) != exactSamples(39) || !reflect.DeepEqual(sound.Cut(0, 40000), track.Cut(16000, 40000)) ||
		slices.Max(sound.Left[42000:]) == 0 {
		t.Error("the clip does not carry the track, and generated sound after it")
	}
	recipe.LipSyncStart = 0
	if slices.Equal(heard, advance(t, start(t, e, recipe), 1).state.Video.Clean) {
		t.Error("another track gives the same picture")
	}

	extension := longRecipe(10, 0, 1)
	extension.LipSync, extension.Extend.Path = recipe.LipSync, writeFrames(t, 3, 32, 32).Path
	sound = clipSound(t, finish(t, start(t, e, extension)))
	if len(sound.Left) != exactSamples(13) || !reflect.DeepEqual(sound.Cut(4000, math.MaxInt), track.Cut(0, 13333)) {
		t.Error("an extension's track does not begin at its first new frame")
	}
}

func TestImpossibleEditsAreRefusedWithARemedy(t *testing.T) {
	model, source := openModel(t, Source{Dir: tinyModel}), writeFrames(t, 48, 32, 32).Clip
	black, sound := writeMask(t, t.TempDir()+"/mask.png", []byte{9}), writeSound(t, 1)
	layer, painted := t.TempDir()+"/layer.png", new(bytes.Buffer)
	check(t, png.Encode(painted, &image.NRGBA{Pix: []byte{255, 255, 255, 255, 0, 0, 0, 0}, Stride: 8, Rect: image.Rect(0, 0, 2, 1)}))
	check(t, os.WriteFile(layer, painted.Bytes(), 0o644))
	for want, change := range map[string]func(*Recipe, *Edit){
		"keep it within 0-2.00":      func(_ *Recipe, e *Edit) { e.Range = Range{Start: 1, End: 3} },
		"lies outside the clip":      func(_ *Recipe, e *Edit) { e.Range.Start = 2 },
		"A below B":                  func(_ *Recipe, e *Edit) { e.Range = Range{Start: 1, End: 1} },
		"nothing would be remade":    func(_ *Recipe, e *Edit) { e.Mask = black },
		"with no transparency":       func(_ *Recipe, e *Edit) { e.Mask = layer },
		"must be a picture or a":     func(_ *Recipe, e *Edit) { e.Mask = sound },
		"nothing is left to remake":  func(_ *Recipe, e *Edit) { e.Mask, e.Only = black, SoundStream },
		"must be picture or sound":   func(_ *Recipe, e *Edit) { e.Only = "video" },
		"at most 1":                  func(_ *Recipe, e *Edit) { e.Strength = math.NaN() },
		"no margins":                 func(_ *Recipe, e *Edit) { e.Outpaint = Size{32, 32} },
		"try 96x32":                  func(_ *Recipe, e *Edit) { e.Outpaint = Size{100, 32} },
		"outpaint, and then edit":    func(_ *Recipe, e *Edit) { e.Outpaint, e.Strength = Size{64, 32}, 0.5 },
		"upscaled by 3":              func(_ *Recipe, e *Edit) { e.Upscale = 3 },
		"make the bridge, and then":  func(_ *Recipe, e *Edit) { e.BridgeTo, e.Mask = source, black },
		"ask for 12 to 284":          func(r *Recipe, e *Edit) { e.BridgeTo, r.Frames = source, 300 },
		"only a video can be edited": func(_ *Recipe, e *Edit) { e.Source.Path = black },
		"has no source":              func(_ *Recipe, e *Edit) { *e = Edit{Strength: 0.5} },
		"keeps its source's 48":      func(r *Recipe, _ *Edit) { r.Frames = 22 },
		"at a time, with a range":    func(r *Recipe, _ *Edit) { r.Window = 39 },
		"both edit and extend":       func(r *Recipe, _ *Edit) { r.Extend.Path = source.Path },
		"no sound for the lips":      func(r *Recipe, _ *Edit) { r.LipSync = black },
	} {
		recipe := editRecipe(Edit{Source: source})
		change(&recipe, &recipe.Edit)
		_, err := model.Prepare(t.Context(), recipe)
		wantError(t, err, want)
	}
}
