package shots

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/folders"
	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/internal/prompt"
	"github.com/h3studio/h3studio/session"
)

// Inputs are the pictures, videos and sounds that one shot names.
type Inputs struct {
	WithoutCharacter      bool
	References            []session.Reference
	FirstFrame, LastFrame string
	Pins                  []session.Pin
}

// Recipe returns a recipe that has only these inputs.
func (in Inputs) Recipe() session.Recipe {
	return session.Recipe{References: in.References, FirstFrame: in.FirstFrame, LastFrame: in.LastFrame, Pins: in.Pins}
}

func (in Inputs) withPaths(rename func(string) string) Inputs {
	r := in.Recipe().WithPaths(rename)
	return Inputs{in.WithoutCharacter, r.References, r.FirstFrame, r.LastFrame, r.Pins}
}

func (s shot) inputs(dir folder) Inputs {
	in := Inputs{s.WithoutCharacter, readReferences(s.References), s.FirstFrame, s.LastFrame, nil}
	for _, p := range s.Pins {
		in.Pins = append(in.Pins, session.Pin{Frame: p.Frame, Path: p.Path, Silent: p.Silent})
	}
	return in.withPaths(dir.resolve)
}

// copyInTake matches the path of a take's copy of an input, from its hash on.
var copyInTake = regexp.MustCompile(`/takes/\d+/inputs/([0-9a-f]{16}/[^/]+)$`)

// keepInputs copies the inputs that lie in a take's folder to beside the list, which must outlast the take.
func (l *List) keepInputs(order session.Order) (_ session.Order, err error) {
	folder := folders.Folder(l.beside(".inputs"))
	source, edit := order.Recipe.Extend, order.Recipe.Edit // a shot names neither
	order.Recipe.Extend, order.Recipe.Edit = session.Extension{}, engine.Edit{}
	order.Recipe = order.Recipe.WithPaths(func(path string) string {
		match := copyInTake.FindStringSubmatch(filepath.ToSlash(path))
		if match == nil || !disk.Exists(path) { // a server's takes are not on this machine
			return path
		}
		err = cmp.Or(err, folder.Keep(path, match[1]))
		return folder.Path(match[1])
	})
	order.Recipe.Extend, order.Recipe.Edit = source, edit
	return order, err
}

// A Relabel returns what has become of each label of one recipe's inputs in another, for prompt.Renumber.
// The references of both have their types, and a video with no sound is silent.
type Relabel func(before, after session.Recipe) map[string]string

// SetInputs changes a shot's inputs. The labels in its prompts follow their files.
func (l *List) SetInputs(ctx context.Context, name string, change func(*Inputs), relabel Relabel) error {
	return l.edit(ctx, name, func(b *snapshot, _ []block, i int) (string, error) {
		s := b.file.Shots[i]
		in := s.inputs(l.dir())
		change(&in)
		in = in.withPaths(l.dir().shorten)
		s.WithoutCharacter, s.References = in.WithoutCharacter, writeReferences(in.References)
		s.FirstFrame, s.LastFrame, s.Pins = in.FirstFrame, in.LastFrame, nil
		for _, p := range in.Pins {
			s.Pins = append(s.Pins, pin{p.Frame, p.Path, p.Silent})
		}
		s.renumber(relabel(l.labelled(ctx, b.file, b.file.Shots[i]), l.labelled(ctx, b.file, s)))
		return changeBlock(b.text, shotTable, i, b.file.Shots[i], s)
	})
}

// Character returns the references that the shots share, and a prompt of the fields that describe them.
func (l *List) Character() (session.Recipe, error) {
	_, f, err := readFile(l.path)
	who := f.Character
	r := session.Recipe{References: readReferences(who.References)}
	if who.Description+who.Retention != "" {
		r.Prompt = prompt.Recast("", strings.TrimSpace(who.Description), strings.TrimSpace(who.Retention))
	}
	return r.WithPaths(l.dir().resolve), err
}

// SetCharacter makes a recipe's references, and what its prompt says of them, the list's character.
// The labels of the shots' own references follow their files.
func (l *List) SetCharacter(ctx context.Context, recipe session.Recipe, relabel Relabel) error {
	return l.update(ctx, func(b *snapshot) (err error) {
		text, changed := strings.TrimSuffix(b.text, "\n")+"\n", b.file
		changed.Character = characterOf(recipe.WithPaths(l.dir().shorten))
		blocks, err := l.shotBlocks(b, text)
		if err != nil {
			return err
		}
		if len(blocksOf(text, characterTable)) == 0 && len(blocks) == 0 {
			text += "\n[character]\n"
		} else if len(blocksOf(text, characterTable)) == 0 {
			text = text[:blocks[0].start] + "[character]\n\n" + text[blocks[0].start:]
		}
		text, err = changeBlock(text, characterTable, 0, b.file.Character, changed.Character)
		for i, written := range b.file.Shots {
			if s := written; err == nil && len(s.References) > 0 {
				s.renumber(relabel(l.labelled(ctx, b.file, s), l.labelled(ctx, changed, s)))
				text, err = changeBlock(text, shotTable, i, written, s)
			}
		}
		if err != nil {
			return err
		}
		return l.rewrite(text)
	})
}

// labelled returns a recipe of a shot's inputs, as a Relabel takes it.
func (l *List) labelled(ctx context.Context, f file, s shot) session.Recipe {
	order, _ := f.order(s, l.dir(), nil) // a faulty shot has its inputs too
	for i := range order.Recipe.References {
		ref := &order.Recipe.References[i]
		if info, err := media.Probe(ctx, ref.Path); err == nil && ref.Type != session.Audio {
			ref.Type, ref.Silent = info.DefaultKind(), ref.Silent || !info.HasSound
		}
	}
	order.Recipe.Pins = slices.DeleteFunc(order.Recipe.Pins, func(pin session.Pin) bool { // only a picture has a label
		info, err := media.Probe(ctx, pin.Path)
		return err == nil && info.Kind != session.Image
	})
	return order.Recipe
}

func (s *shot) renumber(moved map[string]string) {
	s.Prompt = prompt.Renumber(s.Prompt, moved)
	s.WindowPrompts = slices.Clone(s.WindowPrompts)
	for i, text := range s.WindowPrompts {
		s.WindowPrompts[i] = prompt.Renumber(text, moved)
	}
}
