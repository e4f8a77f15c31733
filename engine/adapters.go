package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/h3studio/h3studio/engine/internal/lora"
	"github.com/h3studio/h3studio/engine/internal/sampler"
	"github.com/h3studio/h3studio/kernels"
)

// A LoRA is a low-rank adapter for the DiT. Like the model, it is named by its path and never copied.
type LoRA struct {
	Path string `json:"path"`
	// Strength scales its effect. JSON that leaves it out means 1.
	Strength float64 `json:"strength"`
	// Alpha, unless zero, overrides the file's.
	Alpha float64 `json:"alpha,omitempty"`
}

// LoRAs are applied together. In JSON, a single one may stand without its list.
type LoRAs []LoRA

// UnmarshalJSON implements json.Unmarshaler.
func (l *LoRAs) UnmarshalJSON(text []byte) error {
	entries := []json.RawMessage{text}
	if text[0] != '{' {
		entries = nil
		if err := json.Unmarshal(text, &entries); err != nil {
			return errors.New(`"lora" takes {"path": FILE, "strength": X}, or a list of those`)
		}
	}
	*l = nil
	for _, entry := range entries {
		one, decoder := LoRA{Strength: 1}, json.NewDecoder(bytes.NewReader(entry))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&one); err != nil {
			return err
		}
		*l = append(*l, one)
	}
	return nil
}

// checkLoRAs makes the recipe's LoRA paths absolute, and returns what its turbo LoRA, if it has one,
// was trained for.
func (r *Recipe) checkLoRAs() (turbo lora.Turbo, err error) {
	r.LoRAs = slices.Clone(r.LoRAs)
	for i := range r.LoRAs {
		l := &r.LoRAs[i]
		if info, err := os.Stat(l.Path); err != nil || info.IsDir() {
			return turbo, fmt.Errorf("the LoRA %q is not a file: check its path", l.Path)
		}
		if !(math.Abs(l.Strength) <= 10 && l.Alpha >= 0 && l.Alpha <= 1e6) {
			return turbo, fmt.Errorf("%s has strength %g and alpha %g: use a strength from -10 to 10, and a positive alpha or none", l.Path, l.Strength, l.Alpha)
		}
		if l.Path, err = filepath.Abs(l.Path); err != nil {
			return turbo, err
		}
		known := lora.Recognise(l.Path)
		switch {
		case known.Steps == 0:
			continue
		case turbo.Steps > 0:
			return turbo, fmt.Errorf("%s is a second turbo LoRA, and they do not add up: keep one", l.Path)
		case known.Partition != "" && known.Partition != r.partitionName():
			return turbo, fmt.Errorf("%s was trained on the %s DiT, and this recipe runs on %s: use the turbo LoRA made for that one", l.Path, known.Partition, r.partitionName())
		}
		turbo = known
	}
	return turbo, nil
}

// checkDistilled refuses to skip passes that a turbo LoRA has already made few.
func (r Recipe) checkDistilled(turbo lora.Turbo) error {
	for _, change := range append([]Change{{Speed: r.Speed}}, r.Changes...) {
		if skipping := change.Skipping(); turbo.Steps > 0 && len(skipping) > 0 {
			return fmt.Errorf("%s cannot be combined with a turbo LoRA, which needs each of its few passes: turn it off", skipping[0])
		}
	}
	return nil
}

func (r Recipe) partitionName() string {
	if len(r.References) > 0 {
		return "Ref2VA"
	}
	return "FL2VA"
}

// shiftsFor returns the recipe's own, or else its turbo LoRA's, or else the model's.
func (m *Model) shiftsFor(r Recipe, turbo lora.Turbo) (sampler.Shifts, error) {
	shifts := sampler.Shifts{Video: cmp.Or(r.VideoShift, turbo.VideoShift, m.shifts.Video), Audio: cmp.Or(r.AudioShift, m.shifts.Audio)}
	if !(min(shifts.Video, shifts.Audio) >= 0.1 && max(shifts.Video, shifts.Audio) <= 100) {
		return shifts, fmt.Errorf("the schedule's shifts are %g and %g, but must be from 0.1 to 100", shifts.Video, shifts.Audio)
	}
	return shifts, nil
}

// withAdapters hands use the plan's adapters, open and matched with its DiT.
func (p *Plan) withAdapters(use func(adapters []*lora.Adapter, strengths []float64)) (err error) {
	network, err := p.partition.get()
	if err != nil {
		return err
	}
	var adapters []*lora.Adapter
	var strengths []float64
	for _, l := range p.loras {
		adapter, faulty := lora.Open(l.Path, l.Alpha, network.Products())
		if faulty != nil {
			return faulty
		}
		defer func() { err = errors.Join(err, adapter.Close()) }()
		adapters, strengths = append(adapters, adapter), append(strengths, l.Strength)
	}
	use(adapters, strengths)
	return nil
}

// matchAdapters reports the keys that the DiT has no place for, and notes which files these are.
func (p *Plan) matchAdapters() error {
	if len(p.loras) == 0 {
		return nil
	}
	return p.withAdapters(func(adapters []*lora.Adapter, _ []float64) {
		for i, adapter := range adapters {
			l := p.loras[i]
			if count := len(adapter.Unmatched); count > 0 {
				p.warn("%d of the keys of %s are left out, which changes what it does%s", count, filepath.Base(l.Path), adapter.Examples())
			}
			p.adapterIdentity += " " + adapter.Identity()
			p.adapterStamp += fmt.Sprintln(adapter.Stamp(), filepath.Base(l.Path), l.Strength, l.Alpha)
		}
	})
}

// adapt makes the engine's products those of a plan. Adapters stay on the device while in use.
func (e *Engine) adapt(p *Plan) error {
	if e.denoiser.Network == p.partition.bound && e.adapterStamp == p.adapterStamp {
		return nil
	}
	e.dropAdapters()
	e.denoiser.Free(e.device)
	e.denoiser.Network = nil
	if len(p.loras) > 0 {
		if err := p.withAdapters(func(adapters []*lora.Adapter, strengths []float64) { e.terms = lora.Combine(adapters, strengths) }); err != nil {
			return err
		}
	}
	e.keeper.Reserve(e.device.Footprint(e.terms.Weights()...))
	e.device.Place(kernels.OnDevice, e.terms.Weights()...)
	e.denoiser.Use(e.device, p.partition.bound)
	e.adapterStamp = p.adapterStamp
	return nil
}

func (e *Engine) dropAdapters() {
	e.device.Place(kernels.InFile, e.terms.Weights()...)
	e.terms, e.adapterStamp = nil, ""
}
