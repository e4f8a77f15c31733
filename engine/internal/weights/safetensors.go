package weights

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/edsrzf/mmap-go"
)

// A Tensor is an array as a file holds it.
type Tensor struct {
	File  string
	Type  string // as safetensors spells it
	Shape []int
	Data  []byte
}

// A file is one mapped safetensors file.
type file struct {
	data    []byte
	unmap   func() error
	tensors map[string]Tensor
	// Metadata is the header's free text.
	metadata map[string]string
	// identity comes from the header and samples of the data; modified from the file system.
	identity, modified string
}

func openFile(folder Folder, name string) (*file, error) {
	f, err := mapFile(folder, name)
	if err != nil {
		return nil, unreadable(folder.Name(name), err)
	}
	if err := f.parse(folder.Name(name)); err != nil {
		_ = f.unmap() // the damage is what matters
		return nil, fmt.Errorf("%s %w: %s", folder.Name(name), err, downloadAgain)
	}
	return f, nil
}

func mapFile(folder Folder, name string) (*file, error) {
	opened, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	f := &file{modified: info.ModTime().UTC().String(), unmap: func() error { return nil }}
	if onDisk, ok := opened.(*os.File); ok && info.Size() > 0 {
		mapped, err := mmap.Map(onDisk, mmap.RDONLY, 0)
		f.data, f.unmap = mapped, mapped.Unmap
		return f, err
	}
	f.data = make([]byte, info.Size())
	_, err = io.ReadFull(opened, f.data)
	return f, err
}

type headerEntry struct {
	Type    string    `json:"dtype"`
	Shape   []int     `json:"shape"`
	Offsets [2]uint64 `json:"data_offsets"`
}

const largestHeader = 100 << 20

// parse reads the header. Its errors go after the file's name.
func (f *file) parse(path string) error {
	switch {
	case bytes.HasPrefix(f.data, []byte("version https://git-lfs")):
		return fmt.Errorf("is a Git LFS pointer, not the weights")
	case len(f.data) > 8 && (f.data[8] != '{' || binary.LittleEndian.Uint64(f.data) > largestHeader):
		return fmt.Errorf("is not a safetensors file")
	case len(f.data) <= 8 || binary.LittleEndian.Uint64(f.data) > uint64(len(f.data)-8):
		return fmt.Errorf("is cut short within its header, at %d bytes", len(f.data))
	}
	bodyStart := 8 + binary.LittleEndian.Uint64(f.data)
	header, body := f.data[8:bodyStart], f.data[bodyStart:]
	var entries map[string]headerEntry
	var free struct {
		Metadata map[string]string `json:"__metadata__"`
	}
	if json.Unmarshal(header, &entries) != nil || json.Unmarshal(header, &free) != nil {
		return fmt.Errorf("has a damaged header")
	}
	delete(entries, "__metadata__")
	f.tensors, f.metadata = map[string]Tensor{}, free.Metadata
	inFileOrder := func(a, b string) int { return cmp.Compare(entries[a].Offsets[0], entries[b].Offsets[0]) }
	for _, name := range slices.SortedFunc(maps.Keys(entries), inFileOrder) {
		entry := entries[name]
		start, end := entry.Offsets[0], entry.Offsets[1]
		if start > end {
			return fmt.Errorf("has a damaged entry for tensor %s", name)
		}
		if end > uint64(len(body)) {
			return fmt.Errorf("is cut short at %d bytes, within tensor %s", len(f.data), name)
		}
		f.tensors[name] = Tensor{File: path, Type: entry.Type, Shape: entry.Shape, Data: body[start:end:end]}
	}
	f.identity = sample(header, body)
	return nil
}

// sample tells checkpoints apart without reading their gigabytes.
func sample(header, body []byte) string {
	const samples, length = 32, 1024
	hash := sha256.New()
	hash.Write(header)
	for i := range samples {
		rest := body[len(body)/samples*i:]
		hash.Write(rest[:min(length, len(rest))])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
