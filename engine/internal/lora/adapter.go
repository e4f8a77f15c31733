// Package lora reads low-rank adapters and adds their terms to a network's products. They are added
// at run time, since merging one into a quantised weight would round part of it away.
package lora

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/h3studio/h3studio/engine/internal/dit"
	"github.com/h3studio/h3studio/engine/internal/weights"
)

// An Adapter is an open LoRA file, matched with a network.
type Adapter struct {
	*weights.Store
	// Unmatched says, for each key that is left out, why.
	Unmatched []string
	pairs     []*pair
}

// A key is an optional prefix, a layer, and a role with perhaps PEFT's name for the adapter.
var key = regexp.MustCompile(`^(?:(?:base_model\.)?model\.)?(?:diffusion_model\.|transformer\.|transformer_ref\.|lora_unet_)?` +
	`(.+)\.(?:lora_(A|B|down|up)(?:\.(\w+))?\.weight|(alpha))$`)

// Open reads a file's header. alpha, unless zero, overrides the file's.
func Open(path string, alpha float64, products map[string]dit.Product) (*Adapter, error) {
	store, err := weights.OpenFile(weights.OnDisk(filepath.Dir(path)), filepath.Base(path))
	if err != nil {
		return nil, err
	}
	a := &Adapter{Store: store}
	// kohya writes a layer's dots as underscores, so layers are looked up that way.
	flat := map[string]dit.Product{}
	for layer, product := range products {
		flat[flatten(layer)] = product
	}
	for _, p := range a.readPairs() {
		if reason := p.match(flat[flatten(p.layer)]); reason != "" {
			a.Unmatched = append(a.Unmatched, fmt.Sprintf("%s (%s)", p.layer, reason))
			continue
		}
		fileAlpha, _ := strconv.ParseFloat(store.Metadata("alpha"), 64)
		for _, p.alpha = range []float64{alpha, p.alpha, fileAlpha, Recognise(path).Alpha, float64(p.rank())} {
			if p.alpha != 0 {
				break
			}
		}
		a.pairs = append(a.pairs, p)
	}
	if len(a.pairs) == 0 {
		return nil, errors.Join(fmt.Errorf("%s is no LoRA for this DiT, since none of its keys matches%s: use one trained on MiniMax-H3", path, a.Examples()), store.Close())
	}
	return a, nil
}

func flatten(layer string) string {
	return strings.ReplaceAll(strings.ReplaceAll(layer, ".attn.orig.", ".attn."), ".", "_")
}

// Examples lists the first few unmatched keys, to end a sentence.
func (a *Adapter) Examples() string {
	const shown = 3
	switch {
	case len(a.Unmatched) > shown:
		return fmt.Sprintf(": %s and %d more", strings.Join(a.Unmatched[:shown], ", "), len(a.Unmatched)-shown)
	case len(a.Unmatched) > 0:
		return ": " + strings.Join(a.Unmatched, ", ")
	}
	return ""
}

func (a *Adapter) readPairs() (pairs []*pair) {
	byLayer := map[string]*pair{}
	for _, name := range a.Names() {
		parts := key.FindStringSubmatch(name)
		tensor, err := a.Tensor(name, nil)
		if parts == nil || err != nil {
			a.Unmatched = append(a.Unmatched, name+" (no part of a plain LoRA)")
			continue
		}
		layer, role, adapterName := parts[1], parts[2]+parts[4], parts[3]
		if byLayer[layer] == nil {
			byLayer[layer] = &pair{layer: layer}
			pairs = append(pairs, byLayer[layer])
		}
		switch p := byLayer[layer]; role {
		case "A", "down":
			p.down = tensor
		case "B", "up":
			// Only DiffSynth writes PEFT's adapter name on MiniMax's layers, and only it keeps their order.
			p.up, p.perHead = tensor, adapterName != ""
		default:
			p.alpha = scalar(tensor)
		}
	}
	return pairs
}
