package engine

import (
	"context"
	"errors"
	"fmt"
	"image"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/h3studio/h3studio/engine/internal/latent"
	"github.com/h3studio/h3studio/engine/internal/splice"
	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/jsonfile"
)

// A master is a flat folder that stands for a finished clip before compression: a list of its segments,
// their files, and its sound.
const (
	masterList  = "master.json"
	masterSound = "sound.wav"
)

type master struct {
	jsonfile.Header
	Width    int              `json:"width"`
	Height   int              `json:"height"`
	Segments []splice.Segment `json:"pieces"`
}

func isMaster(path string) bool {
	_, err := os.Stat(filepath.Join(path, masterList))
	return err == nil
}

// WriteMaster fills the folder dir with the master of a finished run, which an Extension or an Edit can name.
// It takes the run's recipe, its Request.Dir, its last saved state and its WAV file. It links to files
// where it can, and needs none of them afterwards.
func WriteMaster(dir string, recipe Recipe, runDir, state, sound string) error {
	segments, err := recipe.finishedSegments(runDir, state)
	if err != nil {
		return err
	}
	m := master{Width: recipe.Width, Height: recipe.Height, Segments: segments}
	if err := linkSegments(m.Segments, dir, map[string]string{}); err != nil {
		return err
	}
	err = disk.Link(sound, filepath.Join(dir, masterSound))
	return errors.Join(err, jsonfile.Write(filepath.Join(dir, masterList), &m))
}

// finishedSegments returns the clip of a run that ended in state.
func (r Recipe) finishedSegments(runDir, state string) ([]splice.Segment, error) {
	if r.edits() {
		ctx := context.Background()
		from, err := probeSources(ctx, &r.Edit)
		if err != nil {
			return nil, err
		}
		mask, _, err := r.readMask(ctx, from.source)
		return r.editSegments(from, mask, state), err
	}
	lead := []splice.Segment{{File: r.Extend.Path, Frames: r.lead()}}
	if r.lead() > 0 && isMaster(r.Extend.Path) {
		source, _, err := readMaster(r.Extend.Path)
		if err != nil {
			return nil, err
		}
		lead = source.segments
	}
	segments := append(splice.Cut(lead, 0, r.lead()), r.segmentsOf(r.Windows(), runDir)...)
	segments[len(segments)-1].File = state
	return segments, nil
}

// linkSegments brings each file into dir once, and renames the segments' files. names has those that are there.
func linkSegments(segments []splice.Segment, dir string, names map[string]string) (err error) {
	for i, s := range segments {
		switch {
		case names[s.File] != "":
		case !disk.IsFolder(s.File):
			name := fmt.Sprintf("piece-%04d.bin", len(names)+1)
			names[s.File] = name
			err = disk.Link(s.File, filepath.Join(dir, name))
		case slices.Contains(slices.Collect(maps.Values(names)), "."):
			err = errors.New("it is made of two folders of pictures")
		default:
			names[s.File] = "."
			err = linkPictures(s.File, dir)
		}
		segments[i].File = names[s.File]
		if err == nil && s.Paste != nil {
			// Segments that were cut from one share their paste.
			own := &splice.Paste{Mask: s.Paste.Mask, Source: slices.Clone(s.Paste.Source)}
			segments[i].Paste = own
			err = linkSegments(own.Source, dir, names)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// linkPictures brings over a folder of pictures, which may itself be a master.
func linkPictures(from, to string) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() && name != masterList && name != masterSound && filepath.Ext(name) != ".bin" {
			err = errors.Join(err, disk.Link(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
	return err
}

func readMaster(dir string) (source sourceClip, frames int, err error) {
	var m master
	list := filepath.Join(dir, masterList)
	err = jsonfile.Read(list, &m)
	if errors.Is(err, jsonfile.ErrNewer) {
		return source, 0, err
	}
	for i, s := range m.Segments {
		if !isValidSegment(s) {
			err = fmt.Errorf("%s %w (segment %d makes no sense)", list, jsonfile.ErrDamaged, i+1)
		}
		frames += s.Frames
	}
	locateSegments(m.Segments, dir)
	if err == nil && (frames == 0 || checkCanvas(m.Width, m.Height) != nil) {
		err = fmt.Errorf("%s %w (it describes no clip)", list, jsonfile.ErrDamaged)
	}
	if err != nil {
		return source, 0, fmt.Errorf("%w: use the take's clip instead", err)
	}
	source = sourceClip{width: m.Width, height: m.Height, segments: m.Segments}
	source.soundPath = filepath.Join(dir, masterSound)
	return source, frames, nil
}

func locateSegments(segments []splice.Segment, dir string) {
	for i, s := range segments {
		segments[i].File = filepath.Join(dir, s.File)
		if s.Paste != nil {
			locateSegments(s.Paste.Source, dir)
		}
	}
}

func isValidPaste(s splice.Segment) bool {
	p := s.Paste
	return s.Made > 0 && checkCanvas(p.Width, p.Height) == nil && p.First >= 0 && p.First <= s.Skip &&
		s.Skip+s.Frames <= p.End && min(p.Box.Dx(), p.Box.Dy()) >= sideStep && p.Box.In(image.Rect(0, 0, p.Width, p.Height)) &&
		!slices.ContainsFunc(p.Source, func(under splice.Segment) bool { return !isValidSegment(under) })
}

func isValidSegment(s splice.Segment) bool {
	if s.Paste != nil && !isValidPaste(s) {
		return false
	}
	if !filepath.IsLocal(s.File) || s.Skip < 0 || s.Frames < 1 || max(s.Skip, s.Frames) > maxClipFrames {
		return false
	}
	return s.Made == 0 || onGrid(s.Made, minFrames, MaxFrames) && s.Skip+s.Frames <= s.Made &&
		checkCanvas(s.Width, s.Height) == nil && (s.Tile == 0 || s.Tile >= 256 && s.Tile%latent.Pixels == 0)
}
