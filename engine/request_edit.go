package engine

import (
	"context"
	"fmt"
	"image"

	"github.com/h3studio/h3studio/engine/internal/splice"
	"github.com/h3studio/h3studio/internal/media"
)

// countEdited replaces the lengths of the videos that r edits with a count of their frames.
func (r *Recipe) countEdited(ctx context.Context) (notes []string, err error) {
	if !r.edits() || r.Edit.check() != nil { // the plan reports that
		return nil, nil
	}
	if !r.Edit.bridges() && r.Frames == r.Edit.Source.Frames {
		r.Frames = 0 // an earlier plan filled it in
	}
	for _, c := range []*Clip{&r.Edit.Source, &r.Edit.BridgeTo} {
		if c.Path == "" || isMaster(c.Path) {
			continue
		}
		if _, err := c.probe(ctx); err != nil {
			return nil, err
		}
		c.Frames = 0
		more, err := media.ReadVideo(ctx, c.Path, maxClipFrames, func(*media.Picture) error {
			c.Frames++
			return nil
		})
		if err != nil {
			return nil, err
		}
		notes = append(notes, more...)
	}
	return notes, nil
}

// readEdit reads an edit's mask, and measures its sources' sound.
func (r *Request) readEdit(ctx context.Context) error {
	if !r.Recipe.edits() {
		return nil
	}
	mask, notes, err := r.Recipe.readMask(ctx, r.edited.source)
	if err != nil {
		return err
	}
	r.mask = mask
	r.warnAll(notes)
	for _, s := range []*sourceClip{&r.edited.source, &r.edited.target} {
		if !s.estimated { // a take's sound stays as it is
			continue
		}
		if s.soundGain, err = r.measureSound(ctx, s.soundPath); err != nil {
			return err
		}
	}
	if s := r.edited.source; !s.estimated && !r.Recipe.Edit.bridges() {
		info, err := media.Probe(ctx, s.soundPath)
		r.sourceSamples = samplesIn(info.Seconds)
		return err
	}
	return nil
}

// readMask returns the pixels that a planned edit remakes.
func (r Recipe) readMask(ctx context.Context, source sourceClip) (m splice.Mask, notes []string, err error) {
	w := r.editWindow()
	m = splice.Mask{Width: r.Width, Height: r.Height, Box: r.sourceBox(source.width, source.height)}
	m.First, m.End = r.remadeFrames()
	if !r.Edit.bridges() { // which has no source under its new frames
		m.FadeIn, m.FadeOut = w.First+m.First > 0, w.First+m.End < r.Length()
	}
	if r.Edit.Mask == "" {
		return m, nil, nil
	}
	notes, short, err := readFrameRange(ctx, r.Edit.Mask, w.First+m.First, min(w.First+m.End, r.Length()),
		func(frame *media.Picture) error {
			plane, err := splice.NewPlane(frame, r.maskRegion(frame, source), r.Width, r.Height)
			m.Planes = append(m.Planes, plane)
			return err
		})
	if err != nil {
		return m, nil, err
	}
	if media.HadTransparency(notes) {
		return m, nil, fmt.Errorf("%s has transparent pixels, which some programs use for the part to remake and others "+
			"for the part to keep: save it with no transparency, white on black", r.Edit.Mask)
	}
	if short > 0 {
		notes = append(notes, fmt.Sprintf("%s ends after %d frames, so its last one masks the rest", r.Edit.Mask, short))
	}
	lowest, highest, err := m.Brightness()
	if err == nil && highest == 0 {
		err = fmt.Errorf("%s is black wherever the edit applies, so nothing would be remade: "+
			"paint the part to remake white", r.Edit.Mask)
	}
	if lowest == splice.White {
		m.Planes = nil
	}
	return m, notes, err
}

// maskRegion is the part of a mask that lies on the canvas. A mask covers the whole source, and is cropped with it.
func (r Recipe) maskRegion(mask *media.Picture, source sourceClip) image.Rectangle {
	width := max(min(mask.Width, mask.Width*r.Width*source.height/(r.Height*source.width)), 1)
	height := max(min(mask.Height, mask.Height*r.Height*source.width/(r.Width*source.height)), 1)
	return image.Rect(0, 0, width, height).Add(image.Pt((mask.Width-width)/2, (mask.Height-height)/2))
}

// remakesSound reports whether an edit makes any sound anew.
func (r *Request) remakesSound() bool {
	e := r.Recipe.Edit
	if len(r.mask.Planes) == 0 { // one that is white everywhere is the same as none
		e.Mask = ""
	}
	return !e.KeepsSound() && r.Recipe.LipSync == ""
}
