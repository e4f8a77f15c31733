package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/h3studio/h3studio/engine/internal/audiovae"
	"github.com/h3studio/h3studio/engine/internal/dit"
	"github.com/h3studio/h3studio/engine/internal/locate"
	"github.com/h3studio/h3studio/engine/internal/sampler"
	"github.com/h3studio/h3studio/engine/internal/taeh3"
	"github.com/h3studio/h3studio/engine/internal/text"
	"github.com/h3studio/h3studio/engine/internal/tokenizer"
	"github.com/h3studio/h3studio/engine/internal/videovae"
	"github.com/h3studio/h3studio/engine/internal/weights"
)

// A Model is a checkpoint's configs and tokenizer, and its weights once they are needed. It is safe
// for concurrent use.
type Model struct {
	defaults  defaults
	shifts    sampler.Shifts
	tokenizer func() (*tokenizer.Tokenizer, error)
	// noTokenizer is set if its files are absent.
	noTokenizer error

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

// weightBytes is the room that the blocks take, in their own format if their files can say.
func (p *partition) weightBytes() (bytes int64) {
	network, err := p.get()
	if err != nil {
		return 2 * int64(p.config.Blocks*p.config.BlockWeights())
	}
	for _, block := range network.Groups {
		bytes += block.Bytes()
	}
	return bytes
}

// OpenModel reads a model's configs, and the headers of files that have none. It reads no weights.
func OpenModel(source Source) (*Model, error) {
	m, err := openParts(source)
	if err != nil {
		return nil, err
	}
	return m, cmp.Or(m.textEncoder.missing, m.videoDecoder.missing, m.audioDecoder.missing)
}

// openParts needs no part but a DiT.
func openParts(source Source) (*Model, error) {
	all, err := source.sites()
	if err != nil {
		return nil, err
	}
	m := &Model{}
	if m.defaults, err = readDefaults(all[0].Folder); err != nil {
		return nil, err
	}
	if m.shifts, err = readShifts(all[0]); err != nil {
		return nil, err
	}
	m.previewer = network[taeh3.Decoder]{part: all.findTAEH3(source), bind: func(b weights.Binder) *taeh3.Decoder {
		return taeh3.Bind(b, m.videoConfig.Channels)
	}}
	if err := cmp.Or(m.openDiTs(all[:1], source), m.openText(all, source), m.openVideo(all, source), m.openAudio(all, source)); err != nil {
		return nil, err
	}
	return m, cmp.Or(m.checkFit(m.fl2va), m.checkFit(m.ref2va))
}

func (m *Model) openDiTs(own sites, source Source) (err error) {
	if m.fl2va, err = openPartition(own, wanted{"FL2VA DiT", weights.DiT, false, fl2vaFolders}, source); err != nil {
		return err
	}
	folders := ref2vaFolders
	if m.defaults.Ref2VA != "" {
		folders = []string{m.defaults.Ref2VA}
	}
	if locate.Partition(filepath.Base(source.DiT)) == "FL2VA" {
		source.DiT = ""
	}
	if m.ref2va, err = openPartition(own, wanted{"Ref2VA DiT", weights.DiT, true, folders}, source); err != nil {
		return err
	}
	if m.fl2va.missing != nil && m.ref2va.missing != nil {
		return noModel(own[0])
	}
	if m.fl2va.path() == m.ref2va.path() && m.fl2va.missing == nil && m.ref2va.missing == nil {
		m.ref2va = m.fl2va
	}
	return nil
}

// noModel names any file that might have been the DiT, had it been readable.
func noModel(site locate.Site) error {
	err := fmt.Errorf("%s holds no H3 model: name MiniMax's folder, ComfyUI's or an MLX package, or run `h3studio pull`", site.Path)
	for _, loose := range site.Loose() {
		if loose.Fault != nil {
			return errors.Join(err, loose.Fault)
		}
	}
	return err
}

var qkvOrders = map[string]dit.QKVOrder{"per-head": dit.PerHead, "slabs": dit.Slabs}

func openPartition(own sites, want wanted, source Source) (*partition, error) {
	found, err := own.find(want, source.DiT)
	if err != nil {
		return nil, err
	}
	p, order := &partition{}, dit.Slabs
	if found.files.Sharded() {
		order = dit.PerHead
	}
	switch chosen, known := qkvOrders[source.QKVOrder]; {
	case known && chosen != order:
		order, found.reading = chosen, source.QKVOrder
	case !known && source.QKVOrder != "":
		return nil, fmt.Errorf("%q is no order of q, k and v: use per-head or slabs", source.QKVOrder)
	}
	p.part, p.bind = found, func(b weights.Binder) *dit.Network { return dit.Bind(b, p.config, order) }
	p.config, err = readConfig(found, dit.Released(), dit.ReadConfig)
	return p, err
}

func (m *Model) openText(all sites, source Source) error {
	found, err := all.find(wanted{name: "text encoder", kind: weights.TextEncoder, folders: shared("text_encoder", "text_encoder")}, source.TextEncoder)
	if err != nil {
		return err
	}
	m.textEncoder = network[text.Encoder]{part: found, bind: func(b weights.Binder) *text.Encoder { return text.Bind(b, m.textConfig) }}
	m.findTokenizer(all)
	processor, _ := all.first(append(shared("processor", "processor"), shared("text_encoder", "text_encoder")...), "preprocessor_config.json")
	m.textConfig, err = readConfig(found, text.Released(), func(folder weights.Folder) (text.Config, error) { return text.ReadConfig(folder, processor) })
	return err
}

func (m *Model) openVideo(all sites, source Source) error {
	found, err := all.find(wanted{name: "video VAE", kind: weights.VideoVAE, folders: shared("video_vae", "vae")}, source.VideoVAE)
	if err != nil {
		return err
	}
	m.videoEncoder = network[videovae.Encoder]{part: found, bind: func(b weights.Binder) *videovae.Encoder { return videovae.BindEncoder(b, m.videoConfig) }}
	m.videoDecoder = network[videovae.Decoder]{part: found, bind: func(b weights.Binder) *videovae.Decoder { return videovae.BindDecoder(b, m.videoConfig) }}
	m.videoConfig, err = readConfig(found, videovae.Released(), videovae.ReadConfig)
	return err
}

func (m *Model) openAudio(all sites, source Source) error {
	found, err := all.find(wanted{name: "audio VAE", kind: weights.AudioVAE, folders: shared("audio_vae", "audio_vae")}, source.AudioVAE)
	if err != nil {
		return err
	}
	m.audioEncoder = network[audiovae.Encoder]{part: found, bind: func(b weights.Binder) *audiovae.Encoder { return audiovae.BindEncoder(b, m.audioConfig) }}
	m.audioDecoder = network[audiovae.Decoder]{part: found, bind: func(b weights.Binder) *audiovae.Decoder { return audiovae.BindDecoder(b, m.audioConfig) }}
	m.audioConfig, err = readConfig(found, audiovae.Released(), audiovae.ReadConfig)
	return err
}

// checkFit refuses parts that come from different models.
func (m *Model) checkFit(p *partition) error {
	takes := [3]int{p.config.TextWidth, p.config.VideoChannels, p.config.AudioChannels}
	given := [3]int{m.textConfig.Language.Hidden, m.videoConfig.Channels, m.audioConfig.Channels}
	if whole := cmp.Or(p.missing, m.textEncoder.missing, m.videoDecoder.missing, m.audioDecoder.missing) == nil; whole && takes != given {
		return fmt.Errorf("the %s in %s takes text, video and audio of widths %v, but the encoders give %v: use parts of one model", p.name, p.path(), takes, given)
	}
	return nil
}

// Close unmaps the weights. Close the model's engines first.
func (m *Model) Close() error {
	return errors.Join(m.fl2va.close(), m.ref2va.close(), m.textEncoder.close(), m.videoDecoder.close(), m.audioDecoder.close(), m.previewer.close())
}
