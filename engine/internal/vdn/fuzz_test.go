package vdn

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzStageSpec(f *testing.F) {
	f.Add(`{"adapters":[],"transforms":[{"type":"hybrid_attention","version":2,"config":{"anchor_frames":"both","enable_softmax_gate":true,
		"softmax_attention":{"chunk":5,"radius":1},
		"linear_attention":{"bridge":"alpha","delta_rule":"vdn_solve","enable_text_state":true,"short_conv":{"targets":["k","v"]}}}}]}`)
	f.Add(`{"transforms":[{"config":[null]}],"adapters":[{}]}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, spec string) {
		if err := os.WriteFile(filepath.Join(dir, specFile), []byte(spec), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadStage(dir); err != nil && !strings.Contains(err.Error(), specFile) {
			t.Errorf("%q does not name the file", err)
		} else if err == nil && !strings.Contains(spec, "vdn_solve") && !strings.Contains(spec, `\u`) {
			t.Error("a stage with another rule was taken")
		}
	})
}
