package dit

import (
	"github.com/h3studio/h3studio/engine/internal/weights"
	"github.com/h3studio/h3studio/kernels"
)

// A Network is one partition's DiT, FL2VA or Ref2VA.
type Network struct {
	Config
	// Groups has the weights of each block that a pass needs, and Ends those around the blocks.
	Groups []weights.Group
	Ends   weights.Group

	blocks                               []block
	videoIn, audioIn, videoOut, audioOut *kernels.Weight
	finalNorm                            kernels.RMSNorm

	refiner    refiner
	modulation modulation
}

// names are those of the layers that the two layouts name differently.
type names struct {
	blocks, refinerBlocks, qNorm, kNorm, out, up, down string
	textIn, videoIn, audioIn, timeIn, timeOut          string
	finalNorm, finalModulation, videoOut, audioOut     string
}

var (
	originalNames = names{
		"blocks", "token_refiner.blocks", "attn.q_norm", "attn.k_norm", "attn.out_proj", "mlp.fc1", "mlp.fc2",
		"condition_proj", "video_patch_proj", "audio_patch_proj", "time_embedder.proj_in", "time_embedder.proj_out",
		"final_layer.norm", "final_layer.adaln_proj.linear", "final_layer.video_out", "final_layer.audio_out",
	}
	diffusersNames = names{
		"transformer_blocks", "token_refiner.refiner_blocks", "attn.norm_q", "attn.norm_k", "attn.to_out.0", "ff.net.0.proj", "ff.net.2",
		"context_embedder", "proj_in", "audio_proj_in", "time_embedder.linear_1", "time_embedder.linear_2",
		"norm_out.norm", "norm_out.linear", "proj_out", "audio_proj_out",
	}
)

// QKVOrder is how a fused qkv_proj orders its rows, which no header says.
type QKVOrder int

// MiniMax's shards interleave q, k and v in each head. Single files, made for ComfyUI, have three slabs.
const (
	PerHead QKVOrder = iota
	Slabs
)

func namesIn(b weights.Binder) names {
	if b.Has("blocks.0.norm1.weight") || b.Has("video_patch_proj.weight") {
		return originalNames
	}
	return diffusersNames
}

// Bind returns the network whose weights b supplies, in either layout.
func Bind(b weights.Binder, c Config, order QKVOrder) *Network {
	name := namesIn(b)
	n := &Network{Config: c, Groups: make([]weights.Group, c.Blocks)}
	wide, narrow := b.As(kernels.F32), b.As(kernels.BF16)

	ends := wide.Into(&n.Ends)
	n.videoIn = ends.Affine(name.videoIn, c.Hidden, c.VideoWidth())
	n.audioIn = ends.Affine(name.audioIn, c.Hidden, c.AudioChannels)
	n.finalNorm = ends.RMSNorm(name.finalNorm, c.Hidden, c.FinalEps)
	n.videoOut = ends.Affine(name.videoOut, c.VideoWidth(), c.Hidden)
	n.audioOut = ends.Affine(name.audioOut, c.AudioChannels, c.Hidden)

	text := narrow.Into(&n.refiner.group)
	n.refiner.in = text.Affine(name.textIn, c.Hidden, c.TextWidth)
	for i := range c.RefinerBlocks {
		n.refiner.blocks = append(n.refiner.blocks, bindBlock(text.In(name.refinerBlocks, i), c, name, order))
	}
	n.refiner.norm = text.RMSNorm("token_refiner.final_norm", c.Hidden, c.FinalEps)

	for i := range c.Blocks {
		n.blocks = append(n.blocks, bindBlock(narrow.In(name.blocks, i).Into(&n.Groups[i]).Allowing8Bit(), c, name, order))
	}
	n.modulation = bindModulation(b, c, name)
	n.expansion = max(weights.Expansion(n.Groups...), weights.Expansion(n.refiner.group))
	return n
}

func bindBlock(b weights.Binder, c Config, name names, order QKVOrder) block {
	inner := c.Heads * c.HeadDim
	bound := block{
		heads: kernels.Heads{Query: c.Heads, KeyValue: c.Heads, Dim: c.HeadDim},
		eps:   c.HeadEps,
		norm1: b.RMSNorm("norm1", c.Hidden, c.Eps),
		qNorm: b.Vector(name.qNorm+".weight", c.HeadDim),
		kNorm: b.Vector(name.kNorm+".weight", c.HeadDim),
		out:   b.Linear(name.out, c.Hidden, inner),
		norm2: b.RMSNorm("norm2", c.Hidden, c.Eps),
		up:    b.Linear(name.up, 2*c.FFN, c.Hidden),
		down:  b.Linear(name.down, c.Hidden, c.FFN),
	}
	if name == diffusersNames {
		bound.qkv = b.Join(b.Linear("attn.to_q", inner, c.Hidden), b.Linear("attn.to_k", inner, c.Hidden), b.Linear("attn.to_v", inner, c.Hidden))
		bound.up = b.SwapHalves(bound.up)
	} else if bound.qkv = b.Linear("attn.qkv_proj", 3*inner, c.Hidden); order == PerHead {
		bound.qkv = b.Deinterleave(bound.qkv, c.Heads)
	}
	bound.heads.Allow8Bit = bound.qkv.Allow8Bit
	return bound
}
