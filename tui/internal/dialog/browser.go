package dialog

import (
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/tui/internal/async"
	"github.com/h3studio/h3studio/tui/internal/canvas"
	"github.com/h3studio/h3studio/tui/internal/files"
	"github.com/h3studio/h3studio/tui/internal/format"
	"github.com/h3studio/h3studio/tui/internal/ui"
)

// A Browser picks a file. What is typed is a path: its folder is listed, and its last part narrows the list.
type Browser struct {
	field
	// Samples head the list until a folder is typed. Their entries are named by their whole paths.
	Samples []string
	// FoldersOnly picks a folder with enter, and leaves tab to go into one.
	FoldersOnly bool
	// Choose gets the files that are picked. It may be called after Key has returned, so it must close the browser.
	Choose func(paths []string) tea.Cmd

	title string
	list  canvas.List
	// entries are those of the folder listed, and err says why there are none, if so.
	listed  string
	entries []files.Entry
	err     error
}

// NewBrowser returns a browser on a folder, and the command that lists it.
func NewBrowser(title, folder string) (*Browser, tea.Cmd) {
	b := &Browser{title: title}
	b.input.SetText(folder)
	return b, b.read()
}

// Folder is the folder as it is typed.
func (b *Browser) Folder() string {
	folder, _ := filepath.Split(b.input.Text())
	return folder
}

func (b *Browser) name() string { return strings.TrimPrefix(b.input.Text(), b.Folder()) }

func (b *Browser) read() tea.Cmd {
	folder := b.Folder()
	list := func() ([]files.Entry, error) { return files.List(folder) }
	return async.Attempt(list, func(entries []files.Entry, err error) tea.Cmd {
		if folder == b.Folder() {
			b.listed = folder
			b.entries = entries
			b.err = err
		}
		return nil
	})
}

func (b *Browser) matching() []files.Entry {
	if b.Folder() != b.listed {
		return nil
	}
	name := b.name()
	own := files.Matching(b.entries, name)
	var offered []files.Entry
	for _, path := range b.Samples {
		if b.listed == "" && strings.Contains(strings.ToLower(filepath.Base(path)), strings.ToLower(name)) {
			offered = append(offered, files.Entry{Name: path})
		}
	}
	if b.FoldersOnly {
		own = slices.DeleteFunc(own, func(entry files.Entry) bool { return !entry.Folder })
		if name == "" && b.err == nil {
			offered = []files.Entry{{Name: ".", Folder: true}}
		}
	}
	entries := slices.Concat(offered, own)
	if name != "" {
		entries = slices.Concat(own, offered) // a name that is typed means the user's own file
	}
	if name == "" && b.err == nil || name == ".." {
		entries = append(entries, files.Entry{Name: "..", Folder: true})
	}
	return entries
}

func (b *Browser) selected() (files.Entry, bool) {
	if entries := b.matching(); len(entries) > 0 {
		return entries[min(b.list.Index, len(entries)-1)], true
	}
	return files.Entry{}, false
}

// Key implements Dialog.
func (b *Browser) Key(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	key := msg.String()
	folder := b.Folder()
	entry, found := b.selected()
	if b.list.Key(key, len(b.matching())) {
		return nil, false
	}
	switch {
	case key == "enter" && !found:
		return b.chooseUnlisted(b.input.Text()), false
	case key == "enter" && (!entry.Folder || b.FoldersOnly && entry.Name != ".."), key == "ctrl+o" && found:
		return b.Choose([]string{files.Expand(folder + entry.Name)}), true
	case (key == "enter" || key == "tab") && entry.Folder:
		b.input.SetText(strings.TrimSuffix(filepath.ToSlash(filepath.Clean(folder+entry.Name)), "/") + "/")
	case key == "tab" && found:
		b.input.SetText(folder + entry.Name)
	case b.name() == "" && (key == "~" || key == "/" && b.input.Cursor() > 0):
		b.input.SetText(key) // a path from the home folder or the root starts afresh
	default:
		b.input.Key(msg)
	}
	b.list = canvas.List{}
	if b.Folder() != folder {
		return b.read(), false
	}
	return nil, false
}

// chooseUnlisted picks a path that the list does not show: one that is quoted, or typed faster than it is listed.
func (b *Browser) chooseUnlisted(text string) tea.Cmd {
	find := func() ([]string, error) {
		paths := files.Dropped(text)
		switch {
		case b.FoldersOnly && (paths == nil || !disk.IsFolder(paths[0])):
			return nil, fmt.Errorf("there is no folder %s: check its name, which tab completes", text)
		case paths == nil:
			return nil, fmt.Errorf("there is no file %s", text)
		}
		return paths, nil
	}
	return async.Later(find, func(paths []string) tea.Cmd {
		if strings.HasSuffix(filepath.ToSlash(text), "/") && !b.FoldersOnly {
			return nil
		}
		return b.Choose(paths)
	})
}

// Paste implements Dialog.
func (b *Browser) Paste(text string) tea.Cmd {
	if files.LooksDropped(text) {
		b.input.SetText("")
	}
	b.field.Paste(strings.TrimSpace(text))
	return b.read()
}

// Hints implements Dialog.
func (b *Browser) Hints() []ui.Hint {
	if entry, _ := b.selected(); entry.Folder && !b.FoldersOnly {
		return ui.Hints("enter", "open folder", "ctrl+o", "pick it as a video of numbered pictures", "esc", "close")
	}
	return ui.Hints("enter", "pick", "tab", "complete", "↑↓", "move", "esc", "close")
}

// Draw implements Dialog.
func (b *Browser) Draw(p ui.Painter, room image.Rectangle) {
	box := p.Window(room, b.title, 130, 34)
	p.Text(canvas.Pad(box, 2, 0), p.Faint.If(b.input.Text() == "", "type a path, or drop a file"))
	where, box := canvas.Top(b.drawField(p, box), 1)
	if !filepath.IsAbs(b.Folder()) {
		p.Text(canvas.Pad(where, 2, 0), p.Faint.Of("in "+format.Tail(files.Expand(b.Folder()), where.Dx()-7)))
	}
	list, preview := canvas.Left(box, box.Dx()/2-2)
	entries := b.matching()
	height := 1
	if list.Dy() >= 8*ui.ThumbnailRows && p.Sharp() && slices.ContainsFunc(entries, files.Entry.LooksLikeMedia) {
		height = 2
	}
	switch {
	case b.err != nil:
		p.Paragraph(list, p.Error.Of(b.err.Error()))
	case len(entries) == 0:
		p.Text(list, p.Faint.Of("Nothing here matches."))
	}
	for i, row := range b.list.Rows(p.Canvas, list, len(entries), height, p.Presses("enter")) {
		if i == b.list.Index {
			p.MarkRow(row)
		}
		b.drawEntry(p, row, entries[i])
	}
	if entry, found := b.selected(); found && !entry.Folder {
		_, preview = canvas.Left(preview, 3)
		file := p.Images.File(files.Expand(b.listed + entry.Name))
		if picture := file.At(0); picture != nil {
			p.Picture(preview, picture)
		} else if file.Err != nil {
			p.CentreParagraphs(preview, p.Faint.Of(file.Err.Error()))
		}
	}
}

func (b *Browser) drawEntry(p ui.Painter, row image.Rectangle, entry files.Entry) {
	if row.Dy() > 1 {
		var thumbnail image.Rectangle
		thumbnail, row = canvas.Left(row, 8)
		if entry.LooksLikeMedia() {
			p.Picture(canvas.Pad(thumbnail, 1, 0), p.Images.File(files.Expand(b.listed+entry.Name)).At(0))
		}
	}
	switch {
	case entry.Folder:
		p.Text(row, p.Info.Of(entry.Name+"/"))
	case filepath.IsAbs(entry.Name):
		p.Text(p.TextRight(row, p.Faint.Of(" sample")), p.Plain.Of(filepath.Base(entry.Name)))
	case entry.LooksLikeMedia():
		p.Text(row, p.Plain.Of(entry.Name))
	default:
		p.Text(row, p.Faint.Of(entry.Name))
	}
}
