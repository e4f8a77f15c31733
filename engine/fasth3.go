package engine

import (
	"errors"
	"fmt"

	"github.com/h3studio/h3studio/engine/internal/dit"
	"github.com/h3studio/h3studio/engine/internal/locate"
	"github.com/h3studio/h3studio/presets"
)

// asFastH3 returns the partition that runs base's files as FastVideo does.
func asFastH3(base *partition, traits locate.Traits, order dit.QKVOrder) *partition {
	config := base.config
	config.VSA, config.Sparsity = traits.FastH3.VSA, traits.FastH3.Sparsity
	p := newPartition(base.part, config, order)
	p.turbo, p.unsupported = traits.Turbo, traits.FastH3.Unsupported
	p.inVersion1 = base
	p.configs = append(p.configs, filesIn(traits.FastH3.Folder, locate.FastH3File)...)
	return p
}

// checkFastH3 refuses what FastVideo did not distil.
func (r Recipe) checkFastH3() error {
	untrained := func(what string) error {
		return fmt.Errorf("FastH3 was distilled on clips from text alone, and not on %s: "+
			"use the base model or a turbo LoRA for that", what)
	}
	switch {
	case len(r.References) > 0:
		return untrained("references")
	case r.HasKeyframes():
		return untrained("a first, last or pinned frame")
	case r.Extend != Extension{}:
		return untrained("extending a clip")
	case len(r.Windows()) > 1:
		return untrained("windows, each of which continues a clip")
	}
	for _, speed := range r.speeds() {
		switch {
		case speed.SparseAttention != presets.Off:
			return errors.New("sparse-attention cannot be combined with FastH3, " +
				"which was trained with its own attention: turn it off")
		case speed.TokenReduction:
			return errors.New("token-reduction cannot be combined with FastH3, " +
				"which was trained on cubes of the whole picture: turn it off")
		case speed.Layers != 0:
			return errors.New("layers cannot be combined with FastH3, which was trained with all its blocks: " +
				"keep all layers, or use FastH3 Trim")
		}
	}
	return nil
}
