package engine

import (
	"cmp"
	"image"
	"math"

	"github.com/h3studio/h3studio/engine/internal/latent"
)

// An Edit remakes part of a clip and holds the rest. With only a Source, it remakes everything.
type Edit struct {
	Source Clip `json:"source,omitzero"`
	// Range is the time to remake, and zero is all of it.
	Range Range `json:"range,omitzero"`
	// Mask is a picture or a video, whose white part is remade. If it holds any pixel, the sound is held too.
	Mask string `json:"mask,omitempty"`
	// Only, unless empty, is the one stream to remake.
	Only Stream `json:"only,omitempty"`
	// Strength, from 0 to 1, is the share of the schedule that is run on the noised source. Zero is all of it.
	Strength float64 `json:"strength,omitempty"`
	// Outpaint is a larger canvas, in the middle of which the source lies.
	Outpaint Size `json:"outpaint,omitzero"`
	// Upscale, if 2, doubles the source's width and height, and remakes its fine detail.
	Upscale int `json:"upscale,omitempty"`
	// UpscaleBy is filled in by planning: ByLatents if the model has the latent upscaler.
	UpscaleBy Upscaling `json:"upscale_by,omitempty"`
	// BridgeTo follows the source, after the recipe's Frames new ones.
	BridgeTo Clip `json:"bridge_to,omitzero"`
}

// A Clip names what an edit starts from.
type Clip struct {
	// Path is a video, a folder of numbered pictures, or the master of a take.
	Path string `json:"path,omitempty"`
	// Take is a finished take, from which a session fills in an empty Path.
	Take string `json:"take,omitempty"`
	// Frames is its length. Planning sets it.
	Frames int `json:"frames,omitempty"`
}

// A Range is the seconds from Start up to End. A zero End is the clip's.
type Range struct {
	Start float64 `json:"start,omitempty"`
	End   float64 `json:"end,omitempty"`
}

// A Size is a canvas, in pixels.
type Size struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

// A Stream is a clip's picture or its sound.
type Stream string

// The streams of a clip.
const (
	PictureStream Stream = "picture"
	SoundStream   Stream = "sound"
)

const (
	// editContext is the frames that a window must have on each side of a range, where the clip has them.
	editContext = 8
	// bridgeContext is the most frames of each clip that a bridge is given. At 39, frames and sound latents end together.
	bridgeContext = 2*latent.ChunkFrames + latent.TailFrames
)

func (r Recipe) edits() bool { return r.Edit != Edit{} }

func (e Edit) bridges() bool { return e.BridgeTo != Clip{} }

func (e Edit) outpaints() bool { return e.Outpaint != Size{} }

// KeepsSound reports whether the edit is of a kind that leaves the sound as it is.
func (e Edit) KeepsSound() bool {
	return e.Only == PictureStream || e.Mask != "" || e.outpaints() || e.Upscale > 0
}

// startsFromSource reports whether sampling begins at the noised source, and not at pure noise.
func (e Edit) startsFromSource() bool {
	return e.Strength > 0 && e.Strength < 1 || e.Strength == 0 && e.Upscale > 0
}

// contextOf is the frames of a clip that a bridge is given: 17n + 5.
func contextOf(c Clip) int {
	return min((c.Frames-latent.TailFrames)/latent.ChunkFrames*latent.ChunkFrames+latent.TailFrames, bridgeContext)
}

// askedFrames returns the clip's frames that the range touches, or a bridge's new ones.
func (r Recipe) askedFrames() (first, end int) {
	if r.Edit.bridges() {
		return r.lead(), r.lead() + r.Frames
	}
	const rounding = 1e-6
	first, end = int(r.Edit.Range.Start*FPS+rounding), r.Frames
	if r.Edit.Range.End > 0 {
		end = min(int(math.Ceil(r.Edit.Range.End*FPS-rounding)), end)
	}
	return first, end
}

// neededFrames returns askedFrames with the context that the window must hold.
func (r Recipe) neededFrames() (first, end int) {
	first, end = r.askedFrames()
	if r.Edit.bridges() {
		return first - contextOf(r.Edit.Source), end + contextOf(r.Edit.BridgeTo)
	}
	return max(first-editContext, 0), min(end+editContext, r.Frames)
}

// editWindow is the part of the clip that the DiT sees: all of it if that fits, or else what lies around the range.
func (r Recipe) editWindow() Window {
	first, end := r.neededFrames()
	w := Window{First: first, made: end - first, Steps: r.forWindowAfter(0).finalSteps()}
	if !r.Edit.bridges() {
		w.made = min(max(RoundFrames(r.Frames), minFrames), cmp.Or(r.Window, MaxFrames))
		w.First = max(min((first+end-w.made)/2, r.Frames-w.made), 0)
	}
	w.Frames = min(w.made, r.Length()-w.First)
	return w
}

// remadeFrames returns the frames of the window that are remade, counted from its start. Where the picture is
// remade they widen to whole latents. Those after the clip's end go with its last frame.
func (r Recipe) remadeFrames() (first, end int) {
	w := r.editWindow()
	first, end = r.askedFrames()
	if end == r.Length() {
		end = w.First + w.made
	}
	first, end = first-w.First, end-w.First
	if r.Edit.Only == SoundStream {
		return first, end
	}
	var from, to int
	for latent.FirstFrame(from+1) <= first {
		from++
	}
	for latent.FirstFrame(to) < end {
		to++
	}
	return latent.FirstFrame(from), latent.FirstFrame(to)
}

// sourceBox is where a source of that size lies on the canvas. Its sides and margins are whole tokens.
func (r Recipe) sourceBox(width, height int) image.Rectangle {
	if !r.Edit.outpaints() {
		return image.Rect(0, 0, r.Width, r.Height)
	}
	width, height = scaleSides(width, height, min(float64(r.Width)/float64(width), float64(r.Height)/float64(height), 1))
	corner := image.Pt((r.Width-width)/2/sideStep, (r.Height-height)/2/sideStep).Mul(sideStep)
	return image.Rect(0, 0, width, height).Add(corner)
}
