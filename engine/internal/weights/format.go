package weights

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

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
