package engine

import (
	"testing"

	"github.com/h3studio/h3studio/assets"
)

// BenchmarkDemoClip times the demo's default clip from prompt to frames and sound, with the model open.
func BenchmarkDemoClip(b *testing.B) {
	engine := newEngine(b, openModel(b, Source{FS: assets.Demo()}), newDevice(b), Options{})
	for b.Loop() {
		run := finish(b, start(b, engine, Recipe{Prompt: "A red orb bounces over the sea at sunset", Seed: 1}))
		decodeFrames(b, run)
		must(run.Sound(b.Context()))(b)
	}
}
