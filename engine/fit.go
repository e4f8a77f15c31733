package engine

import (
	"image"
	"math"

	"github.com/h3studio/h3studio/internal/media"
)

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

// cover gives a frame another size, cropping it if it has another shape.
func cover(frame *media.Picture, width, height int) *media.Picture {
	if frame.Width*height == frame.Height*width {
		return frame.Resize(width, height)
	}
	return Fit{Mode: Crop}.apply(frame, width, height)
}
