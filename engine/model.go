package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/h3studio/h3studio/engine/internal/audiovae"
	"github.com/h3studio/h3studio/engine/internal/dit"
	"github.com/h3studio/h3studio/engine/internal/sampler"
	"github.com/h3studio/h3studio/engine/internal/taeh3"
	"github.com/h3studio/h3studio/engine/internal/text"
	"github.com/h3studio/h3studio/engine/internal/tokenizer"
	"github.com/h3studio/h3studio/engine/internal/videovae"
	"github.com/h3studio/h3studio/engine/internal/weights"
)

// A Source says where a model's files are.
type Source struct {
	// Dir holds the original layout, the diffusers one, or both. If it is empty, FS does.
	Dir string `json:"dir,omitempty"`
	FS  fs.FS  `json:"-"`
	// Each of these, unless empty, is a file or a folder that replaces one part.
	DiT         string `json:"dit,omitempty"`
	TextEncoder string `json:"text_encoder,omitempty"`
	VideoVAE    string `json:"video_vae,omitempty"`
	AudioVAE    string `json:"audio_vae,omitempty"`
	TAEH3       string `json:"taeh3,omitempty"`
}

// A Model is a checkpoint's configs and tokenizer, and its weights once they are needed. It is safe
// for concurrent use.
type Model struct {
	defaults  defaults
	shifts    sampler.Shifts
	tokenizer func() (*tokenizer.Tokenizer, error)

	textConfig  text.Config
	videoConfig videovae.Config
	audioConfig audiovae.Config

	fl2va, ref2va *partition
	textEncoder   network[text.Encoder]
	videoEncoder  network[videovae.Encoder]
	videoDecoder  network[videovae.Decoder]
	audioEncoder  network[audiovae.Encoder]
	audioDecoder  network[audiovae.Decoder]
	previewer     network[taeh3.Decoder]
}

// A partition is one of the two DiTs.
type partition struct {
	network[dit.Network]
	config dit.Config
}

// OpenModel reads a model's configs. It reads no weights.
func OpenModel(source Source) (*Model, error) {
	root, err := source.root()
	if err != nil {
		return nil, err
	}
	m := &Model{}
	if m.defaults, err = readDefaults(root); err != nil {
		return nil, err
	}
	if m.shifts, err = readShifts(root); err != nil {
		return nil, err
	}
	m.previewer = network[taeh3.Decoder]{part: findTAEH3(root, source), bind: func(b weights.Binder) *taeh3.Decoder {
		return taeh3.Bind(b, m.videoConfig.Channels)
	}}
	if err := cmp.Or(m.openDiTs(root, source), m.openText(root, source), m.openVideo(root, source), m.openAudio(root, source)); err != nil {
		return nil, err
	}
	return m, cmp.Or(m.checkFit(m.fl2va), m.checkFit(m.ref2va))
}

func (s Source) root() (weights.Folder, error) {
	switch {
	case s.Dir == "" && s.FS == nil:
		return weights.Folder{}, errors.New("no model was named: give its folder")
	case s.Dir == "":
		return weights.Folder{FS: s.FS, Path: "the embedded model"}, nil
	case !isFolder(s.Dir):
		return weights.Folder{}, fmt.Errorf("%s is not a folder: name the one that holds FL2VA, or transformer and vae", s.Dir)
	}
	// One partition's folder stands for the release that it is part of.
	if name := filepath.Base(s.Dir); name == "FL2VA" || name == "Ref2VA" {
		return weights.OnDisk(filepath.Dir(filepath.Clean(s.Dir))), nil
	}
	return weights.OnDisk(s.Dir), nil
}

// shared lists where a part that both partitions share may be.
func shared(original, diffusers string) []string {
	return []string{"FL2VA/" + original, diffusers, "Ref2VA/" + original, original}
}

func (m *Model) openDiTs(root weights.Folder, source Source) (err error) {
	if m.fl2va, err = openPartition("FL2VA DiT", root, source.DiT, "FL2VA/transformer", "transformer"); err != nil {
		return err
	}
	folders := []string{"Ref2VA/transformer", "transformer_ref"}
	if m.defaults.Ref2VA != "" {
		folders = []string{m.defaults.Ref2VA}
	}
	if m.ref2va, err = openPartition("Ref2VA DiT", root, source.DiT, folders...); err != nil {
		return err
	}
	if m.fl2va.missing != nil && m.ref2va.missing != nil {
		return fmt.Errorf("%s holds no H3 model: name the folder that has FL2VA, or transformer and vae", root.Path)
	}
	if m.fl2va.path() == m.ref2va.path() && m.fl2va.missing == nil {
		m.ref2va = m.fl2va
	}
	return nil
}

func openPartition(name string, root weights.Folder, replacement string, folders ...string) (*partition, error) {
	found, err := findPart(name, root, replacement, folders...)
	if err != nil {
		return nil, err
	}
	p, order := &partition{}, dit.PerHead
	if found.isSingleFile() {
		order = dit.Slabs
	}
	p.part, p.bind = found, func(b weights.Binder) *dit.Network { return dit.Bind(b, p.config, order) }
	if p.missing == nil {
		p.config, err = dit.ReadConfig(p.folder)
	}
	return p, err
}

func (m *Model) openText(root weights.Folder, source Source) error {
	found, err := findPart("text encoder", root, source.TextEncoder, shared("text_encoder", "text_encoder")...)
	if err = cmp.Or(err, found.missing); err != nil {
		return err
	}
	m.textEncoder = network[text.Encoder]{part: found, bind: func(b weights.Binder) *text.Encoder { return text.Bind(b, m.textConfig) }}
	m.tokenizer = loadTokenizer(root)
	processor, _ := firstWith(root, append(shared("processor", "processor"), shared("text_encoder", "text_encoder")...), "preprocessor_config.json")
	m.textConfig, err = text.ReadConfig(found.folder, processor)
	return err
}

func (m *Model) openVideo(root weights.Folder, source Source) error {
	found, err := findPart("video VAE", root, source.VideoVAE, shared("video_vae", "vae")...)
	if err = cmp.Or(err, found.missing); err != nil {
		return err
	}
	m.videoEncoder = network[videovae.Encoder]{part: found, bind: func(b weights.Binder) *videovae.Encoder { return videovae.BindEncoder(b, m.videoConfig) }}
	m.videoDecoder = network[videovae.Decoder]{part: found, bind: func(b weights.Binder) *videovae.Decoder { return videovae.BindDecoder(b, m.videoConfig) }}
	m.videoConfig, err = videovae.ReadConfig(found.folder)
	return err
}

func (m *Model) openAudio(root weights.Folder, source Source) error {
	found, err := findPart("audio VAE", root, source.AudioVAE, shared("audio_vae", "audio_vae")...)
	if err = cmp.Or(err, found.missing); err != nil {
		return err
	}
	m.audioEncoder = network[audiovae.Encoder]{part: found, bind: func(b weights.Binder) *audiovae.Encoder { return audiovae.BindEncoder(b, m.audioConfig) }}
	m.audioDecoder = network[audiovae.Decoder]{part: found, bind: func(b weights.Binder) *audiovae.Decoder { return audiovae.BindDecoder(b, m.audioConfig) }}
	m.audioConfig, err = audiovae.ReadConfig(found.folder)
	return err
}

// checkFit refuses parts that come from different models.
func (m *Model) checkFit(p *partition) error {
	takes := [3]int{p.config.TextWidth, p.config.VideoChannels, p.config.AudioChannels}
	if given := [3]int{m.textConfig.Language.Hidden, m.videoConfig.Channels, m.audioConfig.Channels}; p.missing == nil && takes != given {
		return fmt.Errorf("the %s in %s takes text, video and audio of widths %v, but the encoders give %v: use parts of one model", p.name, p.path(), takes, given)
	}
	return nil
}

// Close unmaps the weights. Close the model's engines first.
func (m *Model) Close() error {
	return errors.Join(m.fl2va.close(), m.ref2va.close(), m.textEncoder.close(), m.videoDecoder.close(), m.audioDecoder.close(), m.previewer.close())
}
