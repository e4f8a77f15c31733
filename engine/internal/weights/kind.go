package weights

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Kind is what a checkpoint holds, as messages name it. It is empty for anything else.
type Kind string

// The kinds.
const (
	DiT         Kind = "DiT"
	TextEncoder Kind = "text encoder"
	VisionTower Kind = "vision tower"
	VideoVAE    Kind = "video VAE"
	AudioVAE    Kind = "audio VAE"
	TAEH3       Kind = "TAEH3 preview decoder"
	LoRA        Kind = "LoRA"
	VDNBranch   Kind = "VDN branch"
)

// Kind recognises a store whose names are canonical.
func (s *Store) Kind() Kind {
	has := func(name string) bool { return s.Shape(name) != nil }
	switch {
	case has("video_patch_proj.weight") && has("audio_patch_proj.weight"), has("audio_proj_in.weight") && has("token_refiner.final_norm.weight"):
		return DiT
	case s.mentions("lora_A", "lora_down", "lora_unet_"):
		return LoRA
	case s.mentions("linear_attention.alpha.A_log"):
		return VDNBranch
	case has(languageModel + "layers.49.self_attn.q_norm.weight"):
		return TextEncoder
	case has(visionTower+"pos_embed.weight") && !s.mentions(languageModel):
		return VisionTower
	case has("decoder.register_tokens") && has("post_quant_conv.weight"):
		return VideoVAE
	case has("dec_in_proj.weight") && has("decoder.conv_pre.bias"):
		return AudioVAE
	case len(s.Shape("decoder.1.weight")) == 4 && s.Shape("decoder.1.weight")[1] == 24:
		return TAEH3
	}
	return ""
}

func (s *Store) mentions(parts ...string) bool {
	for name := range s.tensors {
		if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) }) {
			return true
		}
	}
	return false
}

// foreignFormats are known by a part of a tensor's name. The first that matches counts.
var foreignFormats = []struct{ mark, name string }{
	{".wscales", "Nunchaku's SVDQuant"},
	{".wscale", "Splash's private conversion"},
	{".qweight", "GPTQ or AWQ"},
	{".absmax", "bitsandbytes (NF4 or FP4)"},
	{".weight_packed", "compressed-tensors"},
	{".weight._data", "Quanto"},
}

// Refusal names a format that is not read, and says what to use instead.
func (s *Store) Refusal() error {
	for _, format := range foreignFormats {
		if s.mentions(format.mark) {
			return fmt.Errorf("%s is in the format of %s, which is not read: %s", s.Path, format.name, useInstead)
		}
	}
	return nil
}

// Format says how most of the store's bytes are stored.
func (s *Store) Format() string {
	bytes, largest := map[string]int{}, map[string]string{}
	for _, name := range s.Names() {
		tensor := s.tensors[name]
		if bytes[tensor.Type] += len(tensor.Data); len(tensor.Data) >= len(s.tensors[largest[tensor.Type]].Data) {
			largest[tensor.Type] = name
		}
	}
	if len(bytes) == 0 {
		return ""
	}
	commonest := slices.MaxFunc(slices.Sorted(maps.Keys(bytes)), func(a, b string) int { return cmp.Compare(bytes[a], bytes[b]) })
	typical, _ := findStored(s, largest[commonest], nil) // it is there
	if s.Shape("adaln_t_table") != nil {
		return typical.format() + ", pruned"
	}
	return typical.format()
}

func (s stored) format() string {
	quant, _ := s.comfyQuant() // binding reports the damage
	switch {
	case s.folded:
		return "GGUF " + s.Type
	case s.Type == "U32":
		return "MLX affine"
	case s.Type == "F8_E4M3":
		return "fp8"
	case quant.Format == "int8_tensorwise" && quant.rotation() > 0:
		return "int8 convrot"
	case quant.Format == "int8_tensorwise":
		return "int8"
	case s.Type == "U8" || s.Type == "I8":
		return quant.Format
	}
	return strings.ToLower(s.Type)
}

// Inspect recognises the files of one network by their headers, even if they are cut short, and
// returns their size and the first fault in them.
func Inspect(folder Folder, names ...string) (kind Kind, bytes int64, fault error) {
	store := &Store{Path: folder.Name(names[0]), tensors: map[string]Tensor{}}
	defer func() { _ = store.Close() }()
	for _, name := range names {
		f, err := mapFile(folder, name)
		if err != nil {
			return "", 0, unreadable(folder.Name(name), err)
		}
		fault = cmp.Or(fault, f.parse(folder.Name(name)))
		store.include(f)
	}
	store.Canonicalise()
	_, _, bytes = store.Size()
	return store.Kind(), bytes, cmp.Or(fault, store.Refusal())
}
