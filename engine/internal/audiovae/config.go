// Package audiovae turns one channel of sound into latents and back, always in float32: narrower
// formats make it far too quiet.
package audiovae

import (
	"cmp"
	"fmt"

	"github.com/h3studio/h3studio/engine/internal/latent"
	"github.com/h3studio/h3studio/engine/internal/weights"
)

// Config is the VAE's config.json, by diffusers' keys.
type Config struct {
	latent.Statistics
	Channels   int `json:"latent_channels"`
	Width      int `json:"latent_dim"`
	SampleRate int `json:"sampling_rate"`

	EncoderWidth int   `json:"encoder_dim"`
	EncoderRates []int `json:"encoder_rates"`
	Heads        int   `json:"num_attention_heads"`

	DecoderWidth   int     `json:"decoder_dim"`
	DecoderRates   []int   `json:"decoder_rates"`
	BlockKernels   []int   `json:"resblock_kernel_sizes"`
	BlockDilations [][]int `json:"resblock_dilation_sizes"`
}

// Released returns the dimensions of MiniMax's own VAE.
func Released() Config {
	return Config{
		Statistics: releasedStatistics(), Channels: 32, Width: 2048, SampleRate: latent.SampleRate, EncoderWidth: 64, EncoderRates: []int{2, 4, 4, 5, 5}, Heads: 8,
		DecoderWidth: 1024, DecoderRates: []int{5, 5, 2, 2, 2, 2, 2},
		BlockKernels: []int{3, 7, 11}, BlockDilations: [][]int{{1, 3, 5}, {1, 3, 5}, {1, 3, 5}},
	}
}

// ReadConfig reads a config of either layout. What it leaves out is as released.
func ReadConfig(folder weights.Folder) (Config, error) {
	c := Released()
	err := folder.ReadJSON("config.json", &c)
	if err == nil && folder.Has("metadata.json") {
		var original struct{ Metadata struct{ Kwargs *Config } }
		original.Metadata.Kwargs = &c
		err = folder.ReadJSON("metadata.json", &original)
	}
	if err = cmp.Or(err, folder.Positive("config.json", map[string]int{
		"latent_channels": c.Channels, "latent_dim": c.Width, "encoder_dim": c.EncoderWidth, "num_attention_heads": c.Heads,
		"decoder_dim": c.DecoderWidth >> len(c.DecoderRates), "resblock_kernel_sizes": len(c.BlockKernels),
	})); err != nil {
		return c, err
	}
	return c, c.check(folder.Name("config.json"))
}

func (c Config) check(source string) error {
	if c.SampleRate != latent.SampleRate || weights.Product(c.EncoderRates) != latent.Hop || weights.Product(c.DecoderRates) != latent.Hop ||
		len(c.BlockDilations) != len(c.BlockKernels) || c.Width%c.Heads != 0 {
		return fmt.Errorf("%s does not describe an H3 audio VAE, which has a latent for each 800 samples at 32 kHz", source)
	}
	return c.Check(source, c.Channels)
}

// DecodeOperations counts the arithmetic in decoding so many latents in each of two channels.
func (c Config) DecodeOperations(latents int) float64 {
	samples, width := 2*latents, c.DecoderWidth
	operations := 2 * float64(samples*7*c.Width*width)
	for _, rate := range c.DecoderRates {
		samples, width = samples*rate, width/2
		for i, kernel := range c.BlockKernels {
			// The filters around each snake cost about as much as fifty more taps of one channel.
			operations += 4 * float64(len(c.BlockDilations[i])*samples*width) * float64(kernel*width+50)
		}
	}
	return operations
}
