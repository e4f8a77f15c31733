package lora

import (
	"path/filepath"
	"regexp"
	"strings"
)

// A Turbo is what a published few-step LoRA was trained for, and its file does not say. Zero stands
// for the usual value.
type Turbo struct {
	Steps      int
	VideoShift float32
	Alpha      float64
	// Partition is "FL2VA" or "Ref2VA", where the LoRA works on one only.
	Partition string
}

// turbos are known by their file names, the most particular first. ComfyUI's twins have their scale
// folded in, or state it themselves.
var turbos = []struct {
	name *regexp.Regexp
	Turbo
}{
	{regexp.MustCompile(`fl2v_turbo_4step_v0\.1.*comfyui`), Turbo{Steps: 4, Partition: "FL2VA"}},
	{regexp.MustCompile(`fl2v_turbo_4step_v0\.1`), Turbo{Steps: 4, Alpha: 8, Partition: "FL2VA"}},
	{regexp.MustCompile(`fl2v_turbo_4step_v1\.0_768p.*comfyui`), Turbo{Steps: 4, VideoShift: 6, Partition: "FL2VA"}},
	{regexp.MustCompile(`fl2v_turbo_4step_v1\.0_768p`), Turbo{Steps: 4, VideoShift: 6, Alpha: 128, Partition: "FL2VA"}},
	{regexp.MustCompile(`fl2v_turbo_8step`), Turbo{Steps: 8, Partition: "FL2VA"}},
	{regexp.MustCompile(`ref2v_turbo_4step`), Turbo{Steps: 4, Partition: "Ref2VA"}},
	{regexp.MustCompile(`h3_turbo_v4_step600`), Turbo{Steps: 6}},
	{regexp.MustCompile(`h3_turbo_4step_ema`), Turbo{Steps: 4}},
}

// Recognise returns what is known of the LoRA at path. Steps is zero if nothing is.
func Recognise(path string) Turbo {
	for _, known := range turbos {
		if known.name.MatchString(strings.ToLower(filepath.Base(path))) {
			return known.Turbo
		}
	}
	return Turbo{}
}
