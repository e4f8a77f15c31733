package fields

import (
	"slices"
	"testing"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/presets"
)

func editing(take string, frames int, prompt string, edit engine.Edit) recipe {
	edit.Source = engine.Clip{Take: take, Frames: frames}
	return recipe{Prompt: prompt, Frames: frames, Edit: edit}
}

func seconds(start, end float64) engine.Range { return engine.Range{Start: start, End: end} }

// The windows of "long" give the frames up to 56, 94 and 132, which is 2.33, 3.92 and 5.5 s.
var history = map[string]recipe{
	"long":     {Prompt: "dawn", Frames: 132, Window: 56, Overlap: 18, WindowPrompts: []string{"", "", "night"}},
	"song":     {Prompt: "singer", Frames: 48, Soundtrack: "song.wav"},
	"retaken":  editing("long", 132, "storm", engine.Edit{Range: seconds(1, 2)}),
	"upscaled": editing("long", 132, "dawn", engine.Edit{Upscale: 2}),
	"restyled": editing("long", 132, "oils", engine.Edit{Strength: 0.5}),
	"picture":  editing("long", 132, "dawn", engine.Edit{Only: engine.PictureStream}),
	"masked":   editing("song", 48, "singer", engine.Edit{Mask: "hand.png"}),
	"dubbed":   editing("masked", 48, "singer", engine.Edit{Only: engine.SoundStream, Range: seconds(0, 1)}),
	"orphan":   editing("gone", 48, "singer", engine.Edit{Only: engine.PictureStream}),
	"circle":   editing("circle", 48, "round", engine.Edit{Upscale: 2}),
	"extended": {Prompt: "encore", Frames: 24, Overlap: 18, Extend: engine.Extension{Take: "song", Frames: 48}},
	"bridged": {Prompt: "pan", Frames: 12, Edit: engine.Edit{
		Source: engine.Clip{Take: "song", Frames: 48}, BridgeTo: engine.Clip{Take: "long", Frames: 132},
	}},
}

func editOf(source recipe, part engine.Range, flag string) recipe {
	return EditOf(source, part, func(flags ...string) bool { return slices.Contains(flags, flag) }, func(take string) (recipe, bool) {
		r, found := history[take]
		return r, found
	})
}

func TestAnEditGoesByWhatMadeItsRange(t *testing.T) {
	for _, c := range []struct {
		take       string
		part       engine.Range
		prompt     string
		keepsSound bool
	}{
		{"long", seconds(0, 0), "dawn", false},
		{"long", seconds(3, 3.5), "dawn", false},
		{"long", seconds(4.3, 4.8), "night", false},
		{"long", seconds(4, 0), "night", false},
		{"retaken", seconds(1.2, 1.4), "storm", false},
		{"retaken", seconds(0.2, 0.4), "dawn", false},
		{"retaken", seconds(4.3, 4.8), "night", false},
		{"upscaled", seconds(4.3, 4.8), "night", false},
		{"restyled", seconds(4.3, 4.8), "oils", false},
		{"picture", seconds(1, 2), "dawn", false},
		{"masked", seconds(0, 0), "singer", true},
		{"dubbed", seconds(0.2, 0.4), "singer", false},
		{"dubbed", seconds(1.2, 1.4), "singer", true},
		{"orphan", seconds(1, 2), "singer", true},
		{"circle", seconds(1, 2), "round", false},
		{"extended", seconds(1, 1.5), "singer", true},
		{"extended", seconds(2.2, 2.8), "encore", false},
		{"bridged", seconds(1, 1.5), "singer", true},
		{"bridged", seconds(2.1, 2.4), "pan", false},
		{"bridged", seconds(4.3, 4.8), "dawn", false},
		{"bridged", seconds(7, 7.5), "night", false},
	} {
		if got := editOf(history[c.take], c.part, "range"); got.Prompt != c.prompt || got.Edit.KeepsSound() != c.keepsSound {
			t.Errorf("%+v gives %q and %+v", c, got.Prompt, got.Edit)
		}
	}
}

func TestAnEditWithoutTheKeyframesDropsTheExpansionThatNamesThem(t *testing.T) {
	source := recipe{Prompt: "It opens on <Picture 1>.", OriginalPrompt: "A fox", FirstFrame: "fox.png", Frames: 22}
	for flag, want := range map[string]string{"mask": source.Prompt, "outpaint": "A fox", "bridge-to": "A fox"} {
		if got := editOf(source, engine.Range{}, flag); got.Prompt != want {
			t.Errorf("--%s gives the prompt %q", flag, got.Prompt)
		}
	}
}

func TestTheStepsOfASecondPassAreNotPassedOn(t *testing.T) {
	source, extension := history["upscaled"], recipe{}
	source.Speed = presets.Speed{Steps: 3}
	Inherit(&extension, source)
	if edit := editOf(source, seconds(1, 2), "range"); edit.Steps != 0 || extension.Steps != 0 || ExtensionOf(source, 132).Steps != 0 {
		t.Errorf("an edit has %d steps, and an extension %d", edit.Steps, extension.Steps)
	}
}

func TestAnExtensionGoesOnFromWhereItsSourceIsCut(t *testing.T) {
	long := history["long"]
	long.LipSync, long.LipSyncStart = "song.wav", 10
	for frames, want := range map[int]recipe{48: {Prompt: "dawn", LipSyncStart: 12}, 132: {Prompt: "night", LipSyncStart: 15.5}} {
		if got := ExtensionOf(long, frames); got.Prompt != want.Prompt || got.LipSyncStart != want.LipSyncStart || got.WindowPrompts != nil {
			t.Errorf("after %d frames it is %+v", frames, got)
		}
	}
	for _, source := range []recipe{
		history["bridged"], {Frames: 34, Loop: true}, {Frames: 22, Control: engine.Control{Video: "poses.mp4"}},
	} {
		if got := ExtensionOf(source, source.Length()); got.Edit != (engine.Edit{}) || got.Loop || got.Control.Video != "" {
			t.Errorf("%+v gives %+v", source, got)
		}
	}
}
