package shots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
)

// Create writes a list with no shots, whose canvas, settings and character are an order's. It never
// replaces a file.
func (l *List) Create(order session.Order) error {
	if _, err := os.Lstat(l.path); err == nil {
		return fmt.Errorf("there is already a file %s: choose another name", l.path)
	}
	order, err := l.keepInputs(order)
	if err != nil {
		return err
	}
	r := order.Recipe.WithPaths(l.dir().shorten)
	text, err := toml.Marshal(file{
		Version: version, Width: r.Width, Height: r.Height, Soundtrack: r.Soundtrack,
		settings: settingsOf(order, session.Recipe{}, l.dir()), Character: characterOf(r),
	})
	if err != nil {
		return err
	}
	const heading = "# A shot list for h3studio. Each [[shot]] has a name and a prompt, " +
		"and may repeat a setting from\n" +
		"# above to change it. With continues = true, it starts from the end of the shot before.\n\n"
	return disk.WriteFile(l.path, append([]byte(heading), text...))
}

// Add appends a shot that asks for an order, on the list's canvas and, if its seed is zero, with the
// list's. The order may extend the last shot's chosen take. Made are any takes that it has already
// led to, the chosen one first. For an edit of a take, the shot asks for what that take did.
func (l *List) Add(ctx context.Context, name string, order session.Order, made ...session.Take) error {
	library, err := l.session.Presets(ctx)
	if err != nil {
		return err
	}
	for order.Recipe.Edit.Source.Take != "" && len(made) > 0 {
		source, err := l.session.Take(ctx, order.Recipe.Edit.Source.Take)
		if err != nil || slices.ContainsFunc(made, func(t session.Take) bool { return t.ID == source.ID }) {
			break // shotOf refuses it
		}
		order, made = session.Order{Recipe: source.Recipe, Preset: source.Preset}, append(made, source)
	}
	return l.update(ctx, func(b *snapshot) error {
		order, err := l.keepInputs(order)
		if err != nil {
			return err
		}
		s, err := l.shotOf(b.file, name, order, library)
		if err != nil {
			return err
		}
		if s.Continues, err = b.checkAppend(order.Recipe.Extend, made, l.session.Info().Model); err != nil {
			return err
		}
		if err := l.checkHeard(b, made); err != nil {
			return err
		}
		if err := l.append(b, s); err != nil || len(made) == 0 {
			return err
		}
		if *b, err = l.read(ctx); err != nil {
			return err
		}
		return l.recordTakes(ctx, b, b.shots[len(b.shots)-1], made)
	})
}

// Append adds a shot that has only a prompt of its own.
func (l *List) Append(ctx context.Context, name, prompt string) error {
	return l.update(ctx, func(b *snapshot) error { return l.append(b, shot{Name: name, Prompt: prompt}) })
}

func (l *List) append(b *snapshot, s shot) error {
	text, err := toml.Marshal(s)
	if err != nil {
		return err
	}
	return l.rewrite(strings.TrimRight(b.text, "\n") + "\n\n[[shot]]\n" + string(text))
}

// checkAppend checks that takes which extend source can follow the last shot, and says if they continue it.
func (b *snapshot) checkAppend(source session.Extension, takes []session.Take, model session.About) (bool, error) {
	width, height := cmp.Or(b.width, model.Width), cmp.Or(b.height, model.Height)
	for _, take := range takes {
		switch r := take.Recipe; {
		case r.Edit.Source.Take != "": // it may have enlarged its source, which is among the takes
		case r.Width != width || r.Height != height:
			return false, fmt.Errorf("take %s is %dx%d, and the list is %dx%d: make it again at that size",
				take.ID, r.Width, r.Height, width, height)
		case r.Extend.Path != "" && !r.Extend.NewOnly:
			return false, fmt.Errorf("take %s holds the clip that it extends, and a shot holds only its own frames: "+
				"extend it again with new frames only", take.ID)
		}
	}
	if source == (session.Extension{}) {
		return false, nil
	}
	if len(b.shots) > 0 {
		last := b.shots[len(b.shots)-1]
		_, end := last.Span()
		fromItsEnd := cmp.Or(source.Frames, last.Take().Recipe.Length()) == end
		if last.State == Ready && last.Chosen == source.Take && fromItsEnd {
			return true, nil
		}
	}
	return false, errors.New("a shot can only continue the end of the shot before it: " +
		"add the clip that this extends first")
}

// checkHeard refuses takes for the end of a lip-synced film, unless one was made to that part of its track.
func (l *List) checkHeard(b *snapshot, takes []session.Take) error {
	if b.file.LipSync == "" || len(takes) == 0 {
		return nil
	}
	track, err := l.contentOf(l.dir().resolve(b.file.LipSync))
	heard := func(take session.Take) bool {
		own, _ := l.contentOf(take.Recipe.LipSync)
		return own == track && FrameAt(take.Recipe.LipSyncStart) == b.frames
	}
	if err != nil || slices.ContainsFunc(takes, heard) {
		return err
	}
	return fmt.Errorf("take %s was not made to the list's lip_sync from %.2f s on, and would lose its sound: "+
		"open its recipe, and add that as a shot to make", takes[0].ID, secondsOf(b.frames))
}

// rewrite replaces the list's text, if the new one is a list too.
func (l *List) rewrite(text string) error {
	if _, err := parse(text); err != nil {
		return fmt.Errorf("%s is left as it was, since the change would make it invalid: %w", l.path, err)
	}
	if old, err := os.ReadFile(l.path); err == nil && strings.Contains(string(old), "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return disk.WriteFile(l.path, []byte(text))
}

// An editFunc returns the text of a list with a change to its shot i.
type editFunc func(b *snapshot, blocks []block, i int) (string, error)

// edit changes the text of one shot, and leaves the rest as it was written.
func (l *List) edit(ctx context.Context, name string, change editFunc) error {
	return l.update(ctx, func(b *snapshot) error {
		i, err := b.find(name)
		if err != nil {
			return err
		}
		b.text = strings.TrimSuffix(b.text, "\n") + "\n"
		blocks, err := l.shotBlocks(b, b.text)
		if err != nil {
			return err
		}
		text, err := change(b, blocks, i)
		if err != nil {
			return err
		}
		return l.rewrite(text)
	})
}

func (l *List) shotBlocks(b *snapshot, text string) ([]block, error) {
	blocks := blocksOf(text, shotTable)
	if len(blocks) != len(b.shots) {
		return nil, fmt.Errorf("the shots in %s have no [[shot]] headings, so only an editor can change them", l.path)
	}
	return blocks, nil
}

// change rewrites the keys of a shot that a function changes.
func (l *List) change(ctx context.Context, name string, change func(s *shot, now Shot) error) error {
	return l.edit(ctx, name, func(b *snapshot, _ []block, i int) (string, error) {
		changed := b.file.Shots[i]
		if err := change(&changed, b.shots[i]); err != nil {
			return "", err
		}
		return changeBlock(b.text, shotTable, i, b.file.Shots[i], changed)
	})
}

// SetPrompt changes a shot's prompt.
func (l *List) SetPrompt(ctx context.Context, name, text string) error {
	return l.change(ctx, name, func(s *shot, _ Shot) error {
		s.Prompt = text
		return nil
	})
}

// SetWindowPrompt gives one window of a shot a prompt of its own, or with the shot's or none the shot's again.
func (l *List) SetWindowPrompt(ctx context.Context, name string, window int, text string) error {
	return l.change(ctx, name, func(s *shot, _ Shot) error {
		prompts := slices.Concat(s.WindowPrompts, make([]string, max(0, window+1-len(s.WindowPrompts))))
		prompts[window] = unless(text, s.Prompt)
		for len(prompts) > 0 && strings.TrimSpace(prompts[len(prompts)-1]) == "" {
			prompts = prompts[:len(prompts)-1]
		}
		s.WindowPrompts = prompts
		return nil
	})
}

// SetContinues makes a shot start from the end of the one before, or afresh.
func (l *List) SetContinues(ctx context.Context, name string, continues bool) error {
	return l.change(ctx, name, func(s *shot, _ Shot) error {
		s.Continues = continues
		return nil
	})
}

// SetLength gives a shot a length of its own, and the window that this needs. A trim past the new end goes.
func (l *List) SetLength(ctx context.Context, name string, frames, window int) error {
	return l.change(ctx, name, func(s *shot, now Shot) error {
		s.Seconds, s.Frames = 0, frames
		if window != now.Recipe.Window {
			s.Window = window
		}
		if now.In >= frames {
			s.In = 0
		}
		if now.Out >= frames {
			s.Out = 0
		}
		return nil
	})
}

// SetTrim keeps the frames of a shot's take from in up to out. An out of zero is the take's end.
func (l *List) SetTrim(ctx context.Context, name string, in, out int) error {
	return l.change(ctx, name, func(s *shot, now Shot) error {
		length := cmp.Or(now.Take().Length(), now.Planned)
		if in >= length || out > length {
			return fmt.Errorf("the shot %q lasts %.2f s: keep the trim within that", name, secondsOf(length))
		}
		if now.Recipe.LipSync != "" && s.LipSync == "" && in > now.In+FrameAt(now.Recipe.LipSyncStart) {
			return errors.New(trimBeforeTrack + ": trim less of the start")
		}
		s.In, s.Out = secondsOf(in), secondsOf(unless(out, length))
		return nil
	})
}

// SetPreset replaces the list's speed settings. A shot keeps any of its own.
func (l *List) SetPreset(ctx context.Context, name string) error {
	return l.update(ctx, func(b *snapshot) error {
		const heading = "[list]\n" // makes the keys before the first table a block
		changed := b.file.settings
		changed.Preset, changed.Speed = name, presets.Speed{}
		text, err := changeBlock(heading+strings.TrimSuffix(b.text, "\n")+"\n", "list", 0, b.file.settings, changed)
		if err != nil {
			return err
		}
		return l.rewrite(strings.TrimPrefix(text, heading))
	})
}

// Swap exchanges a shot, and the comments above it, with the next.
func (l *List) Swap(ctx context.Context, name string) error {
	return l.edit(ctx, name, func(b *snapshot, blocks []block, i int) (string, error) {
		if i+1 == len(blocks) {
			return "", fmt.Errorf("%q is the last shot already", name)
		}
		this, next := blocks[i], blocks[i+1]
		swapped := b.text[next.start:next.end] + b.text[this.end:next.start] + b.text[this.start:this.end]
		return b.text[:this.start] + swapped + b.text[next.end:], nil
	})
}

// Remove turns a shot's lines into comments, so that an editor can bring it back with its takes.
func (l *List) Remove(ctx context.Context, name string) error {
	return l.edit(ctx, name, func(b *snapshot, blocks []block, i int) (string, error) {
		var lines strings.Builder
		for line := range strings.Lines(b.text[blocks[i].heading:blocks[i].end]) {
			lines.WriteString("# " + line)
		}
		return b.text[:blocks[i].heading] + lines.String() + b.text[blocks[i].end:], nil
	})
}
