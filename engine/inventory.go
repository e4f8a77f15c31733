package engine

import (
	"cmp"
)

// A Part is one of a model's networks, as its files' headers describe it.
type Part struct {
	Name, Path     string
	Files, Tensors int
	Bytes          int64
	// Format is how most of those bytes are stored, such as "bf16", "int8 convrot, pruned" or "GGUF Q4_K".
	Format string
	// Optional parts are needed only for references or for previews.
	Optional bool
	// Err says what is missing, cut short or misshapen.
	Err error
}

// Inventory checks every tensor's name and shape, and reads none of their values.
func (m *Model) Inventory() []Part {
	_, err := m.tokenizer()
	return m.inventory(err)
}

func (m *Model) inventory(tokenizerFault error) []Part {
	return []Part{
		describe(m.textEncoder.part, false, m.textEncoder.check(), tokenizerFault),
		describe(m.fl2va.part, false, m.fl2va.check()),
		describe(m.ref2va.part, true, m.ref2va.check()),
		describe(m.videoDecoder.part, false, m.videoDecoder.check(), m.videoEncoder.check()),
		describe(m.audioDecoder.part, false, m.audioDecoder.check(), m.audioEncoder.check()),
		describe(m.previewer.part, true, m.previewer.check()),
	}
}

func describe(p *part, optional bool, faults ...error) Part {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	described := Part{Name: p.name, Path: p.path(), Optional: optional, Err: cmp.Or(faults...)}
	if p.store != nil {
		described.Files, described.Tensors, described.Bytes = p.store.Size()
		described.Format = p.store.Format()
	}
	return described
}
