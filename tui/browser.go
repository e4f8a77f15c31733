package tui

import (
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/tui/internal/canvas"
	"github.com/h3studio/h3studio/tui/internal/files"
)

// A browser picks a file. What is typed is a path: its folder is listed, and its last part narrows the list.
type browser struct {
	field
	title  string
	list   canvas.List
	choose func(paths []string) tea.Cmd
	// samples head the list until a folder is typed. Their entries are named by their whole paths.
	samples []string

	// entries are those of folder, and problem says why there are none, if so.
	folder  string
	entries []files.Entry
	problem error
}

func (m *model) browse(title string, choose func(paths []string) tea.Cmd) tea.Cmd {
	b := &browser{title: title, samples: m.inputs.samples}
	b.choose = func(paths []string) tea.Cmd {
		if m.dialog == b {
			m.dialog = nil
		}
		m.inputs.folder, _ = b.split()
		return choose(paths)
	}
	b.SetText(m.inputs.folder)
	m.dialog = b
	return b.read()
}

func (b *browser) split() (folder, name string) { return filepath.Split(b.Text()) }

func (b *browser) read() tea.Cmd {
	folder, _ := b.split()
	return attempt(func() ([]files.Entry, error) { return files.List(folder) }, func(entries []files.Entry, err error) tea.Cmd {
		if now, _ := b.split(); now == folder {
			b.folder, b.entries, b.problem = folder, entries, err
		}
		return nil
	})
}

func (b *browser) matching() []files.Entry {
	folder, name := b.split()
	if folder != b.folder {
		return nil
	}
	var entries []files.Entry
	for _, path := range b.samples {
		if folder == "" && strings.HasPrefix(filepath.Base(path), name) {
			entries = append(entries, files.Entry{Name: path})
		}
	}
	if own := files.Matching(b.entries, name); name == "" {
		entries = append(entries, own...)
	} else {
		entries = append(own, entries...) // a name that is typed means the user's own file
	}
	if name == "" && b.problem == nil || name == ".." {
		entries = append(entries, files.Entry{Name: "..", Folder: true})
	}
	return entries
}

func (b *browser) chosen() (files.Entry, bool) {
	if entries := b.matching(); len(entries) > 0 {
		return entries[min(b.list.Index, len(entries)-1)], true
	}
	return files.Entry{}, false
}

func (b *browser) key(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	before, _ := b.split()
	entry, found := b.chosen()
	switch key := msg.String(); {
	case b.list.Key(key, len(b.matching())):
		return nil, false
	case key == "enter" && !found:
		return b.take(b.Text()), false
	case key == "enter" && !entry.Folder, key == "ctrl+o" && found:
		return b.choose([]string{files.Expand(before + entry.Name)}), true
	case (key == "enter" || key == "tab") && found && entry.Folder:
		b.SetText(strings.TrimSuffix(filepath.Clean(before+entry.Name), "/") + "/")
	case key == "tab" && found:
		b.SetText(before + entry.Name)
	case key == "~" || key == "/" && b.Cursor() > 0 && strings.HasSuffix(b.Text(), "/"):
		if _, name := b.split(); name == "" {
			b.SetText("") // a path from the home folder or the root starts afresh
		}
		b.Key(msg)
	default:
		b.Key(msg)
	}
	b.list = canvas.List{}
	if now, _ := b.split(); now != before {
		return b.read(), false
	}
	return nil, false
}

// take picks a path that the list does not show: one that is quoted, or typed faster than it is listed.
func (b *browser) take(text string) tea.Cmd {
	return later(func() ([]string, error) {
		if paths := files.Dropped(text); paths != nil {
			return paths, nil
		}
		return nil, fmt.Errorf("there is no file %s", text)
	}, func(paths []string) tea.Cmd {
		if strings.HasSuffix(text, "/") {
			return nil
		}
		return b.choose(paths)
	})
}

func (b *browser) paste(text string) tea.Cmd {
	if files.LooksDropped(text) {
		b.SetText("")
	}
	b.field.paste(strings.TrimSpace(text))
	return b.read()
}

func (b *browser) hints() []hint {
	if entry, _ := b.chosen(); entry.Folder {
		return []hint{{"enter", "open folder"}, {"ctrl+o", "pick it as a video of numbered pictures"}, {"esc", "close"}}
	}
	return []hint{{"enter", "pick"}, {"tab", "complete"}, {"↑↓", "move"}, {"esc", "close"}}
}

func (b *browser) draw(p pen, room image.Rectangle) {
	box := p.window(room, b.title, 130, 34)
	if b.Text() == "" {
		p.Text(canvas.Pad(box, 2, 0), p.faint.of("type a path, or drop a file"))
	}
	_, box = canvas.Top(b.field.draw(p, box), 1)
	list, preview := canvas.Left(box, box.Dx()/2-2)
	entries, height := b.matching(), 1
	if list.Dy() >= 8*thumbnailRows && p.Sharp() && slices.ContainsFunc(entries, files.Entry.LooksLikeMedia) {
		height = 2
	}
	switch {
	case b.problem != nil:
		p.Paragraph(list, p.bad.of(b.problem.Error()))
	case len(entries) == 0:
		p.Text(list, p.faint.of("Nothing here matches."))
	}
	for i, row := range b.list.Rows(p.Canvas, list, len(entries), height, p.presses("enter")) {
		if i == b.list.Index {
			p.mark(row)
		}
		b.drawEntry(p, row, entries[i])
	}
	if entry, found := b.chosen(); found && !entry.Folder {
		_, preview = canvas.Left(preview, 3)
		it := p.shelf.file(files.Expand(b.folder + entry.Name))
		if picture := it.at(0); picture != nil {
			p.Picture(preview, picture)
		} else if it.err != nil {
			p.Placard(preview, p.faint.of(it.err.Error()))
		}
	}
}

func (b *browser) drawEntry(p pen, row image.Rectangle, entry files.Entry) {
	if row.Dy() > 1 {
		var thumbnail image.Rectangle
		if thumbnail, row = canvas.Left(row, 8); entry.LooksLikeMedia() {
			if picture := p.shelf.file(files.Expand(b.folder + entry.Name)).at(0); picture != nil {
				p.Picture(canvas.Pad(thumbnail, 1, 0), picture)
			}
		}
	}
	switch {
	case entry.Folder:
		p.Text(row, p.cool.of(entry.Name+"/"))
	case filepath.IsAbs(entry.Name):
		p.Text(p.TextRight(row, p.faint.of(" sample")), p.text.of(filepath.Base(entry.Name)))
	case entry.LooksLikeMedia():
		p.Text(row, p.text.of(entry.Name))
	default:
		p.Text(row, p.faint.of(entry.Name))
	}
}
