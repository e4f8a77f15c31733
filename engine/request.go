package engine

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"

	"github.com/h3studio/h3studio/engine/internal/latent"
	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/media"
)

// A Request is a plan with its inputs decoded and fitted, ready for an engine.
type Request struct {
	Plan
	// Dir is the folder in which a run of several windows keeps those that are finished, as window-0001.bin
	// onward. Such a run needs one, and the same files when it is resumed.
	Dir string
	// Each input has its frames, or none, and its sound, or nil.
	frames [][]*media.Picture
	sounds []*media.Sound
}

// Prepare checks a recipe as Plan does, and reads its inputs through. It reads no weights.
func (m *Model) Prepare(ctx context.Context, recipe Recipe) (*Request, error) {
	plan, err := m.check(ctx, recipe)
	if err != nil {
		return nil, err
	}
	request := &Request{Plan: plan}
	if err := cmp.Or(request.countSource(ctx), request.hearThrough(ctx, recipe.Soundtrack)); err != nil {
		return nil, err
	}
	for i := range request.Inputs {
		in := &request.Inputs[i]
		frames, pictureNotes, err := in.readFrames(ctx, plan.reach)
		if err != nil {
			return nil, err
		}
		sound, soundNotes, err := in.readSound(ctx, plan.reachSeconds())
		if err != nil {
			return nil, err
		}
		// Headers only estimate lengths.
		if in.Frames = len(frames); sound != nil {
			in.samples = len(sound.Left)
		}
		request.frames, request.sounds = append(request.frames, frames), append(request.sounds, sound)
		request.warnAll(append(pictureNotes, soundNotes...))
	}
	if err := request.checkLimits(); err != nil {
		return nil, err
	}
	return request, m.measure(&request.Plan)
}

// Picture returns a planned input as the model gets it, or a video's first frame.
func (in Input) Picture(ctx context.Context) (*Picture, error) {
	frames, _, err := in.readFrames(ctx, 1)
	if err != nil {
		return nil, err
	}
	if len(frames) == 0 {
		return nil, fmt.Errorf("%s has no picture to show", in.Path)
	}
	return frames[0], nil
}

func (in Input) readFrames(ctx context.Context, limit int) (frames []*media.Picture, notes []string, err error) {
	switch in.Kind {
	case media.Audio:
		return nil, nil, nil
	case media.Image:
		picture, notes, err := media.ReadPicture(in.Path)
		if err != nil {
			return nil, nil, err
		}
		return []*media.Picture{in.Fit.apply(picture, in.Width, in.Height)}, notes, nil
	}
	skip := FramesFor(in.Reference.Start)
	if in.Reference.Seconds > 0 {
		limit = min(limit, FramesFor(in.Reference.Seconds))
	}
	notes, err = media.ReadVideo(ctx, in.Path, skip+limit, func(frame *media.Picture) error {
		if skip--; skip < 0 {
			frames = append(frames, frame.Resize(in.Width, in.Height))
		}
		return nil
	})
	return frames, notes, err
}

// readSound cuts to the clip's length before it resamples, as diffusers does.
func (in Input) readSound(ctx context.Context, clipSeconds float64) (*media.Sound, []string, error) {
	if in.soundPath == "" {
		return nil, nil, nil
	}
	sound, notes, err := media.ReadSound(ctx, in.soundPath)
	if err != nil {
		return nil, nil, err
	}
	if in.Reference.Seconds > 0 {
		clipSeconds = min(clipSeconds, in.Reference.Seconds)
	}
	rate := float64(sound.Rate)
	if sound = sound.Cut(int(in.Reference.Start*rate), int(clipSeconds*rate)); len(sound.Left) == 0 {
		return nil, nil, fmt.Errorf("%s has no sound from %g s on: start sooner, or use another file", in.soundPath, in.Reference.Start)
	}
	return sound.Resample(latent.SampleRate), notes, nil
}

// apply fits a picture to a canvas.
func (f Fit) apply(p *media.Picture, width, height int) *media.Picture {
	if f.Mode == Stretch {
		return p.Resize(width, height)
	}
	across, down := float64(width)/float64(p.Width), float64(height)/float64(p.Height)
	scaled := func(side int, scale float64) int { return max(int(math.RoundToEven(float64(side)*scale)), 1) }
	corner := func(spareWidth, spareHeight int) image.Point {
		return image.Pt(int(float64(spareWidth)*(1+f.Shift)/2), int(float64(spareHeight)*(1+f.Shift)/2))
	}
	if f.Mode == Crop {
		p = p.Resize(max(width, scaled(p.Width, max(across, down))), max(height, scaled(p.Height, max(across, down))))
		return p.Crop(image.Rect(0, 0, width, height).Add(corner(p.Width-width, p.Height-height)))
	}
	p = p.Resize(min(width, scaled(p.Width, min(across, down))), min(height, scaled(p.Height, min(across, down))))
	canvas := media.NewPicture(width, height)
	canvas.Paste(p, corner(width-p.Width, height-p.Height))
	return canvas
}

// SaveInputs writes the prompt and the inputs as the model gets them: prompt.txt, first.png, pin-F.png
// for frame F, last.png, and for reference N, from 1, ref-N.png, ref-N.wav and ref-N/0000.png onward.
// Each later window N has its prompt in prompt-N.txt.
func (r *Request) SaveInputs(dir string) error {
	for index := range r.Windows {
		name := "prompt.txt"
		if index > 0 {
			name = fmt.Sprintf("prompt-%d.txt", index+1)
		}
		if err := disk.WriteFile(filepath.Join(dir, name), []byte(r.windowPrompt(index))); err != nil {
			return err
		}
	}
	for i, in := range r.Inputs {
		name := filepath.Join(dir, in.Role)
		switch in.Role {
		case pinRole:
			name = fmt.Sprint(name, "-", in.Frame)
		case referenceRole:
			name = filepath.Join(dir, fmt.Sprint("ref-", i+1))
		}
		if err := saveInput(name, r.frames[i], r.sounds[i]); err != nil {
			return err
		}
	}
	return nil
}

// SaveSource writes the end of the clip that a request extends, as the model gets it: source/0000.png
// onward, or source.png for an overlap of 1, and source.wav. A take's end is decoded from its latents.
func (e *Engine) SaveSource(ctx context.Context, request *Request, dir string) error {
	if !request.Recipe.extends() {
		return nil
	}
	end, err := e.newRun(request, nil).ending(ctx)
	if err != nil {
		return err
	}
	return saveInput(filepath.Join(dir, "source"), append(end.history, end.boundary...), end.sound)
}

func saveInput(name string, frames []*media.Picture, sound *media.Sound) error {
	if sound != nil {
		if err := media.WriteWAV(name+".wav", sound); err != nil {
			return err
		}
	}
	if len(frames) == 1 {
		return media.WritePNG(name+".png", frames[0])
	}
	for i, frame := range frames {
		if err := os.MkdirAll(name, 0o755); err != nil {
			return err
		}
		if err := media.WritePNG(filepath.Join(name, fmt.Sprintf("%04d.png", i)), frame); err != nil {
			return err
		}
	}
	return nil
}
