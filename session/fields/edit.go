package fields

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/h3studio/h3studio/engine"
)

func editFields() []Field {
	return []Field{
		clip(func(r *recipe) *engine.Clip { return &r.Edit.Source }, Field{
			Key: "edit", Label: "Edits", Help: "Remake part of a video or a finished take, as 'h3studio edit' does.",
		}),
		jsonOnly(func(r *recipe) *int { return &r.Edit.Source.Frames }, Field{
			Key: "edit-frames", Label: "Frames of the source",
		}),
		describe(func(r *recipe) *engine.Range { return &r.Edit.Range }, formatRange, parseRange, Field{
			Key: "range", Label: "Range", Placeholder: "A-B",
			Help: "In an edit, remake the seconds from A up to B, or with A- up to the end.",
		}),
		file(func(r *recipe) *string { return &r.Edit.Mask }, Field{
			Key: "mask", Label: "Mask", Help: "In an edit, remake what is white in this picture or video, and keep the sound.",
		}),
		choice(func(r *recipe) *engine.Stream { return &r.Edit.Only }, Field{
			Key: "only", Label: "Remakes only", Placeholder: "STREAM",
			Choices: []string{string(engine.PictureStream), string(engine.SoundStream)},
			Help:    "In an edit, remake only the picture or only the sound.",
		}),
		describe(func(r *recipe) *float64 { return &r.Edit.Strength }, sprint, parseStrength, Field{
			Key: "strength", Label: "Strength", Placeholder: "S",
			Help: "How far an edit may move from its source: above 0, and up to 1, which is the default.",
		}),
		describe(func(r *recipe) *engine.Size { return &r.Edit.Outpaint }, formatSize, parseSize, Field{
			Key: "outpaint", Label: "Outpaint", Placeholder: "WxH",
			Help: "In an edit, put the source in the middle of this canvas, and make the margins.",
		}),
		describe(func(r *recipe) *int { return &r.Edit.Upscale }, sprint, parseUpscale, Field{
			Key: "upscale", Label: "Upscale", Placeholder: "N", Choices: []string{"2"},
			Help: "In an edit, 2 doubles the width and the height and remakes the fine detail. The sound is kept.",
		}),
		choice(func(r *recipe) *engine.Upscaling { return &r.Edit.UpscaleBy }, Field{
			Key: "upscale-by", Label: "Upscales by", Placeholder: "WAY",
			Choices: []string{string(engine.ByLatents), string(engine.ByFrames)},
			Help:    "latents runs the latent upscaler, and is the default if that is found. frames enlarges the frames.",
		}),
		clip(func(r *recipe) *engine.Clip { return &r.Edit.BridgeTo }, Field{
			Key: "bridge-to", Label: "Bridges to",
			Help: "In an edit, join the source to this clip with about --frames new frames.",
		}),
		jsonOnly(func(r *recipe) *int { return &r.Edit.BridgeTo.Frames }, Field{
			Key: "bridge-to-frames", Label: "Frames of the second clip",
		}),
	}
}

// clip sets a path. Only a caller with a session can tell whether that names a take.
func clip(at func(*recipe) *engine.Clip, f Field) Field {
	f.Placeholder, f.Path = "FILE|TAKE", true
	format := func(c engine.Clip) string { return cmp.Or(c.Take, c.Path) }
	return describe(at, format, func(path string) (engine.Clip, error) { return engine.Clip{Path: path}, nil }, f)
}

// asGiven drops from a clip what planning filled in.
func asGiven(c engine.Clip) engine.Clip {
	if c.Path != "" {
		return engine.Clip{Path: c.Path}
	}
	return engine.Clip{Take: c.Take}
}

func formatRange(r engine.Range) string {
	text := strconv.FormatFloat(r.Start, 'f', -1, 64) + "-"
	if r.End != 0 {
		text += strconv.FormatFloat(r.End, 'f', -1, 64)
	}
	return text
}

func parseRange(text string) (r engine.Range, err error) {
	start, end, found := strings.Cut(text, "-")
	r.Start, err = strconv.ParseFloat(start, 64)
	if err == nil && end != "" {
		r.End, err = strconv.ParseFloat(end, 64)
	}
	if err != nil || !found {
		return r, mustBe(text, "seconds as A-B, such as 1.5-3")
	}
	if end != "" && !(r.End > r.Start) {
		return r, fmt.Errorf("%s is empty, so nothing would be remade: give A-B with A below B", text)
	}
	return r, nil
}

func parseStrength(text string) (float64, error) {
	strength, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, mustBe(text, "a number from 0 to 1")
	}
	if strength == 0 {
		return 0, errors.New("cannot be 0, which would remake nothing: try 0.3")
	}
	return strength, nil
}

func parseUpscale(text string) (int, error) {
	if text != "2" {
		return 0, mustBe(text, "2")
	}
	return 2, nil
}

func formatSize(s engine.Size) string { return fmt.Sprintf("%dx%d", s.Width, s.Height) }

func parseSize(text string) (engine.Size, error) {
	across, down, _ := strings.Cut(strings.ToLower(text), "x")
	width, widthErr := parseCount(across)
	height, heightErr := parseCount(down)
	if widthErr != nil || heightErr != nil || width == 0 || height == 0 {
		return engine.Size{}, mustBe(text, "WIDTHxHEIGHT, such as 1024x576")
	}
	return engine.Size{Width: width, Height: height}, nil
}
