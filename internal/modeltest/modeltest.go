// Package modeltest gives tests the optional networks that go with the tiny model.
package modeltest

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/h3studio/h3studio/internal/media"
)

// Copy returns a copy of the tiny model at dir.
func Copy(t testing.TB, dir string) string {
	t.Helper()
	model := filepath.Join(t.TempDir(), "tiny")
	check(t, os.CopyFS(model, os.DirFS(dir)))
	return model
}

// WithOptionalNetworks returns a copy of a checkpoint with an upscaler, ClipProj and a ControlNet, and a folder of frames.
func WithOptionalNetworks(t testing.TB, dir string) (model, video string) {
	model, video = Copy(t, dir), t.TempDir()
	Upscaler(32).Write(t, filepath.Join(model, "h3_upscaler.safetensors"))
	SmallQwen(16).Write(t, filepath.Join(model, "qwen3vl_4b.safetensors"))
	Projection(16).Write(t, filepath.Join(model, "clipproj.safetensors"))
	ControlNet().Write(t, filepath.Join(model, "h3_controlnet.safetensors"))
	for i := range 5 {
		frame := media.NewPicture(32, 32)
		for j := range frame.RGB {
			frame.RGB[j] = byte(30*i + j%100)
		}
		check(t, media.WritePNG(fmt.Sprintf("%s/%04d.png", video, i), frame))
	}
	return model, video
}

// WithFlash returns a copy of the tiny model at dir, with files that repeat its blocks to the published depths.
func WithFlash(t testing.TB, dir string) string {
	t.Helper()
	model := Copy(t, dir)
	dit, vae := filepath.Join(dir, "FL2VA", "transformer"), filepath.Join(dir, "FL2VA", "video_vae", "source")
	deepen(t, filepath.Join(model, "lynnreal_omni_flash.safetensors"), dit, "blocks.", 42)
	deepen(t, filepath.Join(model, "lynnreal_omni_light_vae.safetensors"), vae, "decoder.transformer_blocks.", 26)
	return model
}

type tensor struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

// deepen joins the shards in a folder into one file, in which every block is the first.
func deepen(t testing.TB, path, folder, prefix string, depth int) {
	shards, err := filepath.Glob(filepath.Join(folder, "*.safetensors"))
	check(t, err)
	header, body := map[string]tensor{}, []byte{}
	for _, shard := range shards {
		file, err := os.ReadFile(shard)
		check(t, err)
		end := 8 + binary.LittleEndian.Uint64(file)
		var tensors map[string]tensor
		check(t, json.Unmarshal(file[8:end], &tensors))
		delete(tensors, "__metadata__")
		for name, entry := range tensors {
			data := file[end:][entry.Offsets[0]:entry.Offsets[1]]
			add := func(name string) {
				header[name] = tensor{entry.Type, entry.Shape, [2]int{len(body), len(body) + len(data)}}
				body = append(body, data...)
			}
			if rest, isFirst := strings.CutPrefix(name, prefix+"0."); isFirst {
				for block := range depth {
					add(fmt.Sprint(prefix, block, ".", rest))
				}
			} else if !strings.HasPrefix(name, prefix) {
				add(name)
			}
		}
	}
	writeFile(t, path, header, body)
}

func writeFile(t testing.TB, path string, header any, body []byte) {
	text, err := json.Marshal(header)
	check(t, err)
	check(t, os.WriteFile(path, slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text, body), 0o600))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
