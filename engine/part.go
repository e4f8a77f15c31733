package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/h3studio/h3studio/engine/internal/weights"
)

// A part is the files of one network. They are mapped when first needed, and afresh after a fault,
// so that a user can mend a download without starting again.
type part struct {
	name string
	// folder has the config, and the weights unless file names them.
	folder weights.Folder
	file   string
	// missing says why the model has no such part, and what to do about it.
	missing error

	mutex sync.Mutex
	store *weights.Store
	// retired stores had a fault, but a network that did bind may still read from them.
	retired []*weights.Store
}

// findPart returns the first of the folders that has weights, or else a config. replacement, unless
// empty, is a file or a folder to take the weights from instead, and the config too if it has one.
func findPart(name string, root weights.Folder, replacement string, folders ...string) (*part, error) {
	p := &part{name: name}
	folder, found := firstWith(root, folders, "*.safetensors", "source/*.safetensors")
	if !found {
		folder, found = firstWith(root, folders, "config.json")
	}
	if replacement != "" {
		if _, err := os.Stat(replacement); err != nil {
			return p, fmt.Errorf("the %s cannot be read (%w): check the path", name, err)
		}
		p.file = replacement
		if own := configBeside(replacement); own.Has("config.json") {
			folder, found = own, true
		}
	}
	if p.folder = folder; !found {
		p.missing = fmt.Errorf("%s has no %s: download it into %s", root.Path, name, strings.Join(folders[:min(2, len(folders))], " or "))
	}
	return p, nil
}

// firstWith returns the first of the folders in which a file matches any of the patterns.
func firstWith(root weights.Folder, folders []string, patterns ...string) (weights.Folder, bool) {
	for _, name := range folders {
		for _, pattern := range patterns {
			if folder := root.Sub(name); folder.Has(pattern) {
				return folder, true
			}
		}
	}
	return root.Sub(folders[0]), false
}

func configBeside(path string) weights.Folder {
	if !isFolder(path) {
		path = filepath.Dir(path)
	}
	if filepath.Base(path) == "source" { // the original video VAE keeps its weights one level down
		path = filepath.Dir(path)
	}
	return weights.OnDisk(path)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// findTAEH3 looks in the model's folder, and then beside it.
func findTAEH3(root weights.Folder, source Source) *part {
	p := &part{name: "TAEH3 preview decoder", folder: root, file: source.TAEH3}
	if p.file != "" || root.Has(taeh3File) {
		return p
	}
	if source.Dir != "" {
		if parent := weights.OnDisk(filepath.Join(source.Dir, "..")); parent.Has(taeh3File) {
			p.folder = parent
			return p
		}
	}
	p.missing = fmt.Errorf("previews need %s, from github.com/madebyollin/taehv: put it in %s, or name it with --taeh3", taeh3File, root.Path)
	return p
}

const taeh3File = "taeh3.safetensors"

func (p *part) path() string {
	if p.file != "" {
		return p.file
	}
	return p.folder.Path
}

// isSingleFile reports whether the weights are one file that the user named, not MiniMax's shards.
func (p *part) isSingleFile() bool { return strings.HasSuffix(p.file, ".safetensors") }

func (p *part) open() (*weights.Store, error) {
	folder := p.folder
	switch {
	case p.missing != nil:
		return nil, p.missing
	case isFolder(p.file):
		folder = weights.OnDisk(p.file)
	case p.file != "":
		return weights.OpenFile(weights.OnDisk(filepath.Dir(p.file)), filepath.Base(p.file))
	}
	switch {
	case folder.Has(taeh3File):
		return weights.OpenFile(folder, taeh3File)
	case folder.Has("source"):
		return weights.Open(folder.Sub("source"))
	}
	return weights.Open(folder)
}

func (p *part) close() (err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, store := range append(p.retired, p.store) {
		if store != nil && err == nil {
			err = store.Close()
		}
	}
	p.store, p.retired = nil, nil
	return err
}

// A network is bound from its part when first needed. Binding reads headers only.
type network[T any] struct {
	*part
	bind func(weights.Binder) *T

	bound *T
	from  *weights.Store
}

func (n *network[T]) get() (_ *T, err error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.bound != nil {
		return n.bound, nil
	}
	if n.store == nil {
		if n.store, err = n.open(); err != nil {
			return nil, err
		}
	}
	binder := weights.NewBinder(n.store)
	bound := n.bind(binder)
	if err := binder.Err(); err != nil {
		n.store, n.retired = nil, append(n.retired, n.store)
		return nil, fmt.Errorf("the %s does not load:\n%w", n.name, firstLines(err))
	}
	n.bound, n.from = bound, n.store
	return bound, nil
}

// firstLines keeps a wholly wrong file from filling the screen.
func firstLines(err error) error {
	const shown = 8
	if lines := strings.Split(err.Error(), "\n"); len(lines) > shown {
		return fmt.Errorf("%s\nand %d more faults", strings.Join(lines[:shown], "\n"), len(lines)-shown)
	}
	return err
}

func (n *network[T]) check() error {
	_, err := n.get()
	return err
}
