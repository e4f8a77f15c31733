// Package sheets has the dialogs that set up an export and a batch.
package sheets

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/session/export"
	"github.com/h3studio/h3studio/tui/internal/dialog"
	"github.com/h3studio/h3studio/tui/internal/files"
	"github.com/h3studio/h3studio/tui/internal/format"
)

// A Clip is a take or a film, as the export sheet knows it.
type Clip struct {
	// Title heads the sheet. Name is the proposed file, without its extension.
	Title, Name           string
	Width, Height, Frames int
	// First and End are the proposed range, as in export.Options.
	First, End int
	// Film offers a timeline too.
	Film bool
	// EndsOnPicture is set if the user gave the last frame.
	EndsOnPicture bool
	// Recordings are the references whose sound can replace the clip's, by their labels.
	Recordings []Recording
}

// A Recording is a sound with a name.
type Recording struct {
	Name string
	export.Excerpt
}

// A fileKind is a choice of format. A later one's ending may end in an earlier one's.
type fileKind struct{ ending, text string }

var fileKinds = []fileKind{
	{".mp4", "MP4 · H.264, plays anywhere"},
	{".mov", "MOV · ProRes, for editing"},
	{".webm", "WebM · VP9, for the web"},
	{".gif", "GIF · loops, no sound"},
	{".png", "PNG · the range's first frame"},
	{"-%04d.png", "PNG · every frame"},
	{".wav", "WAV · the sound alone"},
	{export.TimelineExtension, "OpenTimelineIO · a timeline with ProRes clips"},
}

const (
	ownSound = iota
	noSound
	soundFile
	firstRecording
)

type exportSheet struct {
	Clip
	file, kind, span, size, sound, track dialog.Row
	heights                              []int
	proposedSpan                         string
}

// Export returns the sheet for a clip. start gets options that replace no file.
func Export(clip Clip, start func(export.Options) tea.Cmd) *dialog.Sheet {
	s := &exportSheet{Clip: clip}
	s.file = dialog.Row{Label: "File", Changed: s.followName, Help: "A file or a folder. Nothing is overwritten."}
	s.file.SetText(clip.Name + fileKinds[0].ending)
	s.kind = dialog.Row{Label: "Format", Changed: s.rename}
	for _, kind := range fileKinds {
		if clip.Film || kind.ending != export.TimelineExtension {
			s.kind.Choices = append(s.kind.Choices, kind.text)
		}
	}
	s.span = dialog.Row{
		Label: "Range", Placeholder: "all " + format.Time(clip.Frames),
		Help: "Seconds as A-B, such as 0-1.5, or A- for the rest. Leave it empty for all.",
	}
	if clip.First > 0 || clip.End > 0 && clip.End < clip.Frames {
		s.proposedSpan = fmt.Sprintf("%.2f-%.2f", format.Seconds(clip.First), format.Seconds(cmp.Or(clip.End, clip.Frames)))
		s.span.SetText(s.proposedSpan)
	}
	s.size = dialog.Row{Label: "Size", Help: "Enlarging adds no detail.", Shown: func() bool { return s.format() != media.WAV }}
	s.addSizes()
	s.sound = dialog.Row{
		Label: "Sound", Choices: []string{"its own", "none", "another file"},
		Help:  "Another sound replaces the clip's own, and the lips may not match it.",
		Shown: func() bool { return s.format().HasSound() },
	}
	for _, recording := range clip.Recordings {
		s.sound.Choices = append(s.sound.Choices, "the original sound of "+recording.Name)
	}
	s.track = dialog.Row{
		Label: "Soundtrack", Placeholder: "type its path, or drop it here",
		Shown: func() bool { return s.sound.Shown() && s.sound.Index == soundFile },
	}
	return &dialog.Sheet{
		Title: clip.Title, Verb: "export", Summary: s.summary,
		Rows: []*dialog.Row{&s.file, &s.kind, &s.span, &s.size, &s.sound, &s.track},
		Accept: func() (tea.Cmd, error) {
			options, _ := s.options() // the summary has checked them
			options.Path = s.path(disk.IsFolder(files.ExpandHome(s.file.Text())))
			options.Soundtrack.Path = typedPath(options.Soundtrack.Path)
			return start(options), nil
		},
	}
}

// addSizes offers the clip's own size, a half, and the usual short sides.
func (s *exportSheet) addSizes() {
	short := max(1, min(s.Width, s.Height))
	for _, side := range []struct {
		pixels int
		name   string
	}{{short, "as made"}, {short / 2, "half"}, {480, "480p"}, {720, "720p"}, {1080, "1080p"}} {
		width, height := export.Size(s.Width, s.Height, (s.Height*side.pixels/short+1)&^1)
		if !slices.Contains(s.heights, height) && max(width, height) <= export.MaxSide {
			s.heights = append(s.heights, height)
			s.size.Choices = append(s.size.Choices, format.Join(format.Size(width, height), side.name))
		}
	}
}

// typedPath reads a path as it is typed or dropped.
func typedPath(text string) string {
	if dropped := files.Dropped(text); len(dropped) == 1 {
		return dropped[0]
	}
	return files.ExpandHome(text)
}

func (s *exportSheet) ending() string { return fileKinds[s.kind.Index].ending }

// format takes a timeline for an MP4, since it has the same rows.
func (s *exportSheet) format() media.Format {
	f, _ := media.FormatOf(s.ending())
	return f
}

// kindOf returns the kind that a name ends as, and the name without that ending. The kind is -1 if there is none.
func (s *exportSheet) kindOf(name string) (kind int, stem string) {
	for i, k := range slices.Backward(fileKinds[:len(s.kind.Choices)]) {
		if at := len(name) - len(k.ending); at >= 0 && strings.EqualFold(name[at:], k.ending) {
			return i, name[:at]
		}
	}
	return -1, name
}

func (s *exportSheet) followName() {
	if kind, _ := s.kindOf(s.file.Text()); kind >= 0 {
		s.kind.Index = kind
	}
}

func (s *exportSheet) rename() {
	if kind, stem := s.kindOf(s.file.Text()); kind >= 0 {
		s.file.SetText(stem + s.ending())
	}
}

// path gives a folder the proposed name, and a name without an extension that of the format.
func (s *exportSheet) path(isFolder bool) string {
	path := files.ExpandHome(s.file.Text())
	switch {
	case isFolder || path == "" || os.IsPathSeparator(path[len(path)-1]):
		return filepath.Join(path, filepath.Base(s.Name)+s.ending())
	case filepath.Ext(path) == "":
		return path + s.ending()
	}
	return path
}

func (s *exportSheet) options() (o export.Options, err error) {
	o = export.Options{Path: s.path(false), KeepExisting: true, First: s.First, End: s.End, Height: s.heights[s.size.Index]}
	if s.span.Text() != s.proposedSpan { // which is rounded
		if o.First, o.End, err = export.ParseRange(s.span.Text(), s.Frames); err != nil {
			return o, fmt.Errorf("the range %w", err)
		}
	}
	switch choice := s.sound.Index; {
	case !s.sound.Shown() || choice == ownSound:
	case choice == noSound && s.format() == media.WAV:
		return o, errors.New("a WAV file needs a sound: choose one, or another format")
	case choice == noSound:
		o.Silent = true
	case choice == soundFile && s.track.Text() == "":
		return o, errors.New("name the soundtrack's file")
	case choice == soundFile:
		o.Soundtrack.Path = s.track.Text()
	default:
		o.Soundtrack = s.Recordings[choice-firstRecording].Excerpt
	}
	isTimeline := s.Film && export.IsTimeline(o.Path)
	if _, err := media.FormatOf(o.Path); err != nil && !isTimeline {
		return o, err
	}
	return o, o.Check(export.Source{Width: s.Width, Height: s.Height, Frames: s.Frames})
}

func (s *exportSheet) summary() (string, error) {
	o, err := s.options()
	if err != nil {
		return "", err
	}
	if media.IsStill(o.Path) {
		return fmt.Sprintf("Frame %d, at %.2f s.", o.First, float64(o.First)/session.FPS), nil
	}
	text := fmt.Sprintf("%s, %s.", format.Count(o.End-o.First, "frame"), format.Time(o.End-o.First))
	return text + format.If(s.EndsOnPicture && o.End < s.Frames, " The range leaves out the last frame that you gave."), nil
}
