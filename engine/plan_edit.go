package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"

	"github.com/h3studio/h3studio/engine/internal/latent"
	"github.com/h3studio/h3studio/engine/internal/sampler"
	"github.com/h3studio/h3studio/engine/internal/splice"
	"github.com/h3studio/h3studio/internal/media"
)

// A Remake is what an edit makes anew.
type Remake struct {
	// It covers the clip's frames from First up to End.
	First int `json:"first"`
	End   int `json:"end"`
	// Sigma is the picture's noise level at the first step. At 1, nothing of the source is left in what is remade.
	Sigma float32 `json:"sigma"`
}

// editSources are the clip that an edit starts from, and the one that it bridges to.
type editSources struct{ source, target sourceClip }

// A bridge has 17n + 12 new frames, so that with 17n + 5 of each clip its window has 17n + 5.
const (
	minBridgeFrames     = latent.ChunkFrames - latent.TailFrames
	maxBridgeFrames     = MaxFrames - 2*bridgeContext
	defaultBridgeFrames = minBridgeFrames + 2*latent.ChunkFrames
)

// probeEdit describes the clips that r edits, and fills in the canvas and the length that follow from them.
func (p *Plan) probeEdit(ctx context.Context, r *Recipe) (err error) {
	if !r.edits() {
		return nil
	}
	if err := cmp.Or(r.Edit.check(), r.checkEditAlone()); err != nil {
		return err
	}
	if p.edited, err = probeSources(ctx, &r.Edit); err != nil {
		return err
	}
	if err := cmp.Or(p.chooseEditCanvas(r), p.chooseEditLength(r), probeMask(ctx, r.Edit.Mask)); err != nil {
		return err
	}
	if r.Edit.Upscale > 0 && r.Edit.Strength == 0 && p.trainedSteps() == 0 {
		r.Steps = cmp.Or(r.Steps, sampler.SecondPassSteps)
	}
	return nil
}

// check refuses what is wrong whatever the source.
func (e Edit) check() error {
	selects := e.Range != Range{} || e.Mask != ""
	switch {
	case e.Source.Path == "":
		return errors.New(`the edit has no source: name a video or a take, as in "h3studio edit SOURCE"`)
	case e.bridges() && e.BridgeTo.Path == "":
		return errors.New(`"bridge_to" has no "path": name the video to end on, or in a session its "take"`)
	case e.Only != "" && e.Only != PictureStream && e.Only != SoundStream:
		return fmt.Errorf("only is %q, but must be picture or sound", e.Only)
	case !(e.Strength >= 0 && e.Strength <= 1):
		return fmt.Errorf("the strength is %g, but must be above 0 and at most 1", e.Strength)
	case !(e.Range.Start >= 0 && (e.Range.End == 0 || e.Range.End > e.Range.Start)):
		return fmt.Errorf("the range from %g to %g s is empty or starts before 0: give A-B with A below B",
			e.Range.Start, e.Range.End)
	case e.Upscale != 0 && e.Upscale != 2:
		return fmt.Errorf("a clip cannot be upscaled by %d: try 2", e.Upscale)
	case e.Only == SoundStream && (e.Mask != "" || e.outpaints() || e.Upscale > 0):
		return errors.New("a mask, outpainting and upscaling remake the picture, so with only the sound " +
			"nothing is left to remake: leave one out")
	case e.bridges() && (selects || e.Only != "" || e.Strength != 0 || e.outpaints() || e.Upscale > 0):
		return errors.New("a bridge makes all that lies between two clips, and takes no other kind of edit: " +
			"make the bridge, and then edit it")
	case e.outpaints() && (selects || e.Strength != 0 || e.Upscale > 0):
		return errors.New("outpainting makes the margins of every frame, and takes no range, mask, strength " +
			"or upscaling: outpaint, and then edit the result")
	case e.Upscale > 0 && selects:
		return errors.New("upscaling remakes every frame, and takes no range or mask: upscale, and then edit the result")
	}
	return nil
}

// checkEditAlone refuses the other fields that an edit cannot have.
func (r Recipe) checkEditAlone() error {
	switch e := r.Edit; {
	case r.extends():
		return errors.New("a take cannot both edit and extend: edit the clip, and then extend the result")
	case r.Overlap != 0 || e.bridges() && r.Window != 0:
		return errors.New("an edit is made in one window, with no overlap, and a bridge chooses its own: leave that out")
	case r.LipSync != "" && (e.Only == SoundStream || e.bridges()):
		return errors.New("a lip-sync track is held, so it cannot go with a bridge or with remaking only the sound: " +
			"leave one out")
	case e.outpaints() && r.RenderWidth != 0:
		return errors.New("outpainting places the source pixel for pixel: leave out the render canvas")
	}
	return r.checkWindow()
}

// probeSources also fills in their lengths. That of a video is its header's, unless Prepare has counted it.
func probeSources(ctx context.Context, e *Edit) (s editSources, err error) {
	if s.source, err = e.Source.probe(ctx); err == nil && e.bridges() {
		s.target, err = e.BridgeTo.probe(ctx)
	}
	return s, err
}

func (c *Clip) probe(ctx context.Context) (s sourceClip, err error) {
	if isMaster(c.Path) {
		s, c.Frames, err = readMaster(c.Path)
		return s, err
	}
	s, frames, err := probeVideo(ctx, c.Path, "edited")
	if c.Frames < 1 || c.Frames > maxClipFrames {
		c.Frames = frames
	}
	s.segments = splice.Cut(s.segments, 0, c.Frames)
	return s, err
}

func probeMask(ctx context.Context, path string) error {
	if path == "" {
		return nil
	}
	info, err := media.Probe(ctx, path)
	if err == nil && info.Kind == media.Audio {
		err = fmt.Errorf("%s is a sound, but a mask must be a picture or a video, white where the clip is remade", path)
	}
	return err
}

func (p *Plan) chooseEditCanvas(r *Recipe) error {
	e, s := r.Edit, p.edited.source
	scale := max(e.Upscale, 1)
	var own Size
	own.Width, own.Height = NearestCanvas(scale*s.width, scale*s.height)
	if e.outpaints() {
		own = e.Outpaint
	}
	r.Width, r.Height = cmp.Or(r.Width, own.Width), cmp.Or(r.Height, own.Height)
	if err := checkCanvas(r.Width, r.Height); err != nil {
		return err
	}
	box := r.sourceBox(s.width, s.height)
	switch {
	case e.Upscale > 0 && scale*scale*s.width*s.height > maxPixels:
		return fmt.Errorf("the source is %dx%d, and at twice that it has more than the pixels of 1344x768: "+
			"upscale a draft of at most 672x384", s.width, s.height)
	case (e.outpaints() || e.Upscale > 0) && own != Size{r.Width, r.Height}:
		return fmt.Errorf("the edit makes the canvas %dx%d, not %dx%d: leave out the width and the height",
			own.Width, own.Height, r.Width, r.Height)
	case e.outpaints() && box == image.Rect(0, 0, r.Width, r.Height):
		return fmt.Errorf("the source, %dx%d, fills a canvas of %dx%d, so there are no margins to make: "+
			"outpaint to a wider or a taller one", s.width, s.height, r.Width, r.Height)
	case box.Dx() != scale*s.width || box.Dy() != scale*s.height:
		p.warn("the source is %dx%d, so it is resized or cropped to %dx%d", s.width, s.height, box.Dx(), box.Dy())
	}
	if t := p.edited.target; e.bridges() && (t.width != r.Width || t.height != r.Height) {
		p.warn("the clip to bridge to is %dx%d, so it is resized or cropped to %dx%d", t.width, t.height, r.Width, r.Height)
	}
	return nil
}

func (p *Plan) chooseEditLength(r *Recipe) error {
	e := r.Edit
	if e.bridges() {
		return p.chooseBridgeLength(r)
	}
	if r.Frames != 0 && r.Frames != e.Source.Frames {
		return fmt.Errorf("an edit keeps its source's %d frames, and cannot have %d: "+
			"leave out the length, and give a range for the part to remake", e.Source.Frames, r.Frames)
	}
	r.Frames = e.Source.Frames
	seconds := float64(r.Frames) / FPS
	if e.Range.Start >= seconds || e.Range.End > seconds+1.0/FPS {
		return fmt.Errorf("the range lies outside the clip, which lasts %.2f s: keep it within 0-%.2f", seconds, seconds)
	}
	if first, end := r.askedFrames(); first >= end {
		return errors.New("the range holds no frame: make it longer")
	}
	if r.Frames <= r.Window {
		r.Window = 0
	}
	first, end := r.neededFrames()
	if made := r.editWindow().made; end-first > made {
		remedy := fmt.Sprintf("remake at most %.1f s at a time, with a range", float64(made-2*editContext)/FPS-0.05)
		if e.outpaints() || e.Upscale > 0 {
			remedy = "cut the clip into shorter ones"
		}
		return fmt.Errorf("the edit needs %d frames at once, and its window has %d: %s", end-first, made, remedy)
	}
	return nil
}

func (p *Plan) chooseBridgeLength(r *Recipe) error {
	asked := cmp.Or(r.Frames, defaultBridgeFrames)
	if shortest := min(r.Edit.Source.Frames, r.Edit.BridgeTo.Frames); shortest < latent.TailFrames {
		return fmt.Errorf("one of the clips has %d frames, and a bridge needs %d of each: use a longer one",
			shortest, latent.TailFrames)
	}
	if asked < 1 || asked > maxBridgeFrames {
		return fmt.Errorf("a bridge cannot have %d new frames: ask for %d to %d", asked, minBridgeFrames, maxBridgeFrames)
	}
	chunks := max(math.Round(float64(asked-minBridgeFrames)/latent.ChunkFrames), 0)
	r.Frames = minBridgeFrames + int(chunks)*latent.ChunkFrames
	if r.Frames != asked {
		p.warn("%d new frames become %d, since a bridge has 17n+12", asked, r.Frames)
	}
	if r.Length() > maxClipFrames {
		return fmt.Errorf("the clip would have %d frames, and may have %d (4 hours): bridge shorter clips",
			r.Length(), maxClipFrames)
	}
	return nil
}

// remake is zero for a take that is no edit.
func (p *Plan) remake() Remake {
	r := p.Recipe
	if !r.edits() {
		return Remake{}
	}
	first, end := r.remadeFrames()
	sigma, _ := r.step(p.shifts, 0).Schedule.Sigmas(0)
	origin := r.editWindow().First
	return Remake{First: origin + first, End: min(origin+end, r.Length()), Sigma: sigma}
}

// startingSchedule gives a schedule the start that an edit asks for.
func (e Edit) startingSchedule(whole sampler.Schedule) sampler.Schedule {
	switch {
	case !e.startsFromSource():
		return whole
	case e.Strength == 0:
		return whole.SecondPass()
	}
	return whole.From(float32(e.Strength))
}
