package measure

import (
	"math"
	"testing"

	"github.com/h3studio/h3studio/internal/media"
)

func gradient(frame, noise int) *media.Picture {
	p := media.NewPicture(40, 24)
	for i := range p.RGB {
		x, y, channel := i/3%p.Width, i/3/p.Width, i%3
		p.RGB[i] = byte(5*x + 3*y*channel + 40*frame + noise*(i*i%23))
	}
	return p
}

// The expected values are those of ffmpeg 5.1's ssim and psnr filters, on the same frames as gbrp.
func TestPicturesAgreeWithFFmpeg(t *testing.T) {
	var p Pictures
	for frame := range 2 {
		p.Add(gradient(frame, 0), gradient(frame, 1))
	}
	if ssim, psnr := p.SSIM(), p.PSNR(); math.Abs(ssim-0.835479) > 2e-6 || math.Abs(psnr-17.661256) > 2e-6 {
		t.Errorf("SSIM is %f and PSNR %f, want 0.835479 and 17.661256", ssim, psnr)
	}
}

func tones(left, right float64) *media.Sound {
	sound := new(media.Sound)
	for i := range 4096 {
		sound.Left = append(sound.Left, float32(math.Sin(left*float64(i))))
		sound.Right = append(sound.Right, float32(math.Sin(right*float64(i))))
	}
	return sound
}

// The first expected value comes from torch.stft.
func TestSounds(t *testing.T) {
	if got := Sounds(tones(0.1, 0.3), tones(0.1, 0.5)); math.Abs(got-16.4060772) > 1e-6 {
		t.Errorf("the distance is %f dB, want 16.406077", got)
	}
	if got := Sounds(tones(0.1, 0.3), tones(-0.1, -0.3)); got > 1e-9 {
		t.Errorf("turning the phase round costs %g dB", got)
	}
	if got := Sounds(tones(0, 0), tones(0, 0)); got != 0 {
		t.Errorf("two silences are %g dB apart", got)
	}
}
