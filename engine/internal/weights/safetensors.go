package weights

import (
	"encoding/binary"
	"encoding/json"
	"errors"
)

type headerEntry struct {
	Type    string    `json:"dtype"`
	Shape   []int     `json:"shape"`
	Offsets [2]uint64 `json:"data_offsets"`
}

const largestHeader = 100 << 20

func (f *file) parseSafetensors(path string) error {
	switch {
	case len(f.Data) > 8 && (f.Data[8] != '{' || binary.LittleEndian.Uint64(f.Data) > largestHeader):
		return errors.New("is not a safetensors file, nor a GGUF one")
	case len(f.Data) <= 8 || binary.LittleEndian.Uint64(f.Data) > uint64(len(f.Data)-8):
		return f.cutInHeader()
	}
	f.body = 8 + int(binary.LittleEndian.Uint64(f.Data))
	var entries map[string]headerEntry
	var free struct {
		Metadata map[string]string `json:"__metadata__"`
	}
	if header := f.Data[8:f.body]; json.Unmarshal(header, &entries) != nil || json.Unmarshal(header, &free) != nil {
		return errDamagedHeader
	}
	delete(entries, "__metadata__")
	f.metadata = free.Metadata
	var extents []extent
	for name, entry := range entries {
		extents = append(extents, extent{Tensor{File: path, Type: entry.Type, Shape: entry.Shape}, name, entry.Offsets[0], entry.Offsets[1]})
	}
	if err := f.place(extents); err != nil {
		return err
	}
	return f.spreadComfyMetadata(path)
}
