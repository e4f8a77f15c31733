package media

import (
	"image"
	"image/color"

	"github.com/disintegration/imaging"
)

// straight returns m as 8-bit RGBA from the origin. It may be m itself.
func straight(m image.Image) *image.NRGBA {
	if m, ok := m.(*image.NRGBA); ok && m.Rect.Min == (image.Point{}) && m.Stride == 4*m.Rect.Dx() {
		return m
	}
	return imaging.Clone(m)
}

// recolour returns a copy of m in other colours, made from all the precision that m has.
func recolour(m image.Image, convert converter) *image.NRGBA {
	out, corner := imaging.Clone(m), m.Bounds().Min
	samples := func(_, _ int, pixel []byte) [4]uint16 {
		return [4]uint16{widen(pixel[0]), widen(pixel[1]), widen(pixel[2])}
	}
	switch m := m.(type) {
	case *image.CMYK:
		samples = func(x, y int, _ []byte) [4]uint16 {
			c := m.CMYKAt(x, y)
			return [4]uint16{widen(c.C), widen(c.M), widen(c.Y), widen(c.K)}
		}
	case *image.NRGBA64:
		samples = func(x, y int, _ []byte) [4]uint16 {
			c := m.NRGBA64At(x, y)
			return [4]uint16{c.R, c.G, c.B}
		}
	case *image.RGBA64, *image.Gray16:
		samples = func(x, y int, _ []byte) [4]uint16 {
			c := color.NRGBA64Model.Convert(m.At(x, y)).(color.NRGBA64)
			return [4]uint16{c.R, c.G, c.B}
		}
	}
	inBands(out.Rect.Dy(), func(top, bottom int) {
		for y := top; y < bottom; y++ {
			for x := range out.Rect.Dx() {
				pixel := out.Pix[y*out.Stride+4*x:][:3]
				rgb := convert(samples(corner.X+x, corner.Y+y, pixel))
				pixel[0], pixel[1], pixel[2] = rgb[0], rgb[1], rgb[2]
			}
		}
	})
	return out
}

func isGrey(m image.Image) bool {
	for pixels := straight(m).Pix; len(pixels) > 0; pixels = pixels[4:] {
		if pixels[0] != pixels[1] || pixels[1] != pixels[2] {
			return false
		}
	}
	return true
}

func widen(level byte) uint16 { return uint16(level) * 0x101 }

// flatten lays m over white, and reports whether any white shows through.
func flatten(m image.Image) (p *Picture, transparent bool) {
	if p, ok := m.(*Picture); ok {
		return p, false
	}
	rgba := straight(m)
	p = NewPicture(rgba.Rect.Dx(), rgba.Rect.Dy())
	for i := range p.Width * p.Height {
		to, from := p.RGB[3*i:3*i+3], rgba.Pix[4*i:4*i+4]
		to[0], to[1], to[2] = from[0], from[1], from[2]
		if alpha := int(from[3]); alpha < 255 {
			transparent = true
			for c, level := range to {
				to[c] = byte((int(level)*alpha + 255*(255-alpha) + 127) / 255)
			}
		}
	}
	return p, transparent
}

func clampByte(level int) byte { return byte(min(max(level, 0), 255)) }
