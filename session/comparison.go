package session

import "github.com/h3studio/h3studio/presets"

// A Contest is one recipe under several presets.
type Contest struct {
	// Recipe gives all but the speed settings.
	Recipe Recipe `json:"recipe"`
	// Presets are at least two, and the first is the baseline. They need not have been saved.
	Presets []presets.Preset `json:"presets"`
	// Seeds is how many seeds each preset runs, counting up from the recipe's. Zero means one.
	Seeds int `json:"seeds,omitempty"`
}

// A Comparison is a contest with its takes and what they measured.
type Comparison struct {
	ID      string  `json:"id"`
	Contest Contest `json:"contest"`
	// Entries follow Contest.Presets.
	Entries []Entry `json:"entries"`
	// OtherSeed is the baseline's take at the second seed, and Yardstick is its distance from the
	// first: a preset that is as far away has made another take, not a worse one.
	OtherSeed Take      `json:"other_seed"`
	Yardstick *Distance `json:"yardstick,omitempty"`
	// Finished means that every take is done and measured. Until then SecondsLeft of work remain.
	Finished    bool    `json:"finished"`
	SecondsLeft float64 `json:"seconds_left,omitempty"`
}

// An Entry is one preset's part in a comparison. Its figures are means over the seeds, and are set
// once all of its takes are done.
type Entry struct {
	Preset presets.Preset `json:"preset"`
	// Takes has one take for each seed. In a comparison that is only planned, those not yet made
	// have no ID.
	Takes []Take `json:"takes"`
	// Seconds is warm time: denoising and decoding, without loading, encoding or previews.
	Seconds   float64 `json:"seconds,omitempty"`
	Passes    float64 `json:"passes,omitempty"`
	BlocksRun float64 `json:"blocks_run,omitempty"`
	PeakBytes int64   `json:"peak_bytes,omitempty"`
	// Distance is from the baseline at the same seed. The baseline has none.
	Distance *Distance `json:"distance,omitempty"`
}

// A Distance says how alike two clips are.
type Distance struct {
	// SSIM is 1 for equal pictures.
	SSIM float64 `json:"ssim"`
	// PSNR is in decibels, and MaxPSNR for equal pictures.
	PSNR float64 `json:"psnr"`
	// Sound is the mean difference of the two spectrograms in decibels: 0 for equal sounds.
	Sound float64 `json:"sound_db"`
}

// MaxPSNR stands for infinity, which JSON cannot hold.
const MaxPSNR = 100
