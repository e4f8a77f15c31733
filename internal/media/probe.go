package media

import (
	"bytes"
	"context"
	"errors"
	"image"
	"net/http"
	"regexp"
	"strings"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/media/binfile"
	"github.com/h3studio/h3studio/internal/media/heif"
	"github.com/h3studio/h3studio/internal/media/mov"
	"github.com/h3studio/h3studio/internal/media/wav"
)

// Kind says what a file holds.
type Kind string

// The kinds of file.
const (
	Image Kind = "image"
	Video Kind = "video"
	Audio Kind = "audio"
)

// Info describes a file. Its size is the one shown: upright, with square pixels.
// An Image that has Seconds is an animation: ReadVideo plays it, and ReadPicture gives its first frame.
type Info struct {
	Kind          Kind
	Width, Height int
	Seconds       float64
	HasSound      bool
}

// DefaultKind is what a file is used as unless the user says otherwise. An animation is a video.
func (info Info) DefaultKind() Kind {
	if info.Kind == Image && info.Seconds > 0 {
		return Video
	}
	return info.Kind
}

// Probe describes a file from its headers. A folder of numbered pictures is a 24 fps video.
func Probe(ctx context.Context, path string) (Info, error) {
	source, info, err := openSource(ctx, path)
	if err != nil {
		return Info{}, inFile(path, err)
	}
	source.close()
	return info, nil
}

// ReadComment returns the comment of an MP4 or QuickTime file, or "" if it has none. It needs no ffmpeg.
func ReadComment(path string) (string, error) {
	in, err := openInput(path)
	if err != nil {
		return "", inFile(path, err)
	}
	defer in.close()
	comment, err := mov.Comment(in.SectionReader)
	return comment, inFile(path, err)
}

// A source is an open file or folder of one format. Its methods also return notes for the user.
type source interface {
	frames(ctx context.Context, sink *frameSink) ([]string, error)
	sound(ctx context.Context, sink soundSink) ([]string, error)
	close()
}

func openSource(ctx context.Context, path string) (source, Info, error) {
	if disk.IsFolder(path) {
		return openFolder(ctx, path)
	}
	in, err := openInput(path)
	if err != nil {
		return nil, Info{}, err
	}
	source, info, err := recognise(ctx, in)
	if err != nil {
		in.close()
	}
	return source, info, err
}

// recognise tries the formats that are read here before it turns to ffmpeg.
func recognise(ctx context.Context, in *input) (source, Info, error) {
	if source, info, err := openPicture(ctx, in); !errors.Is(err, image.ErrFormat) {
		return source, info, err
	}
	switch start := binfile.Peek(in, 0, int(min(in.Size(), 512))); {
	case wav.Is(in):
		return openWAV(ctx, in)
	case mov.IsMJPEG(in):
		return openMJPEG(in)
	case in.hasAt(4, "ftypcrx "):
		return nil, Info{}, errCameraRaw
	case heif.Is(in):
		return openHEIF(ctx, in)
	case in.hasAt(0, "%PDF"), isText(start) && bytes.Contains(start, []byte("<svg")):
		return nil, Info{}, errors.New("not a picture of pixels, but a drawing or a document; export it as PNG")
	case isText(start) && !passesForText(start):
		return nil, Info{}, errors.New(
			"not a picture, video or sound, but text or a web page; download or export the media itself")
	}
	return openWithFFmpeg(ctx, in)
}

var textualHeader = regexp.MustCompile(`^(YUV4MPEG2|#!AMR|P[1-5]\s)`)

// passesForText is true of the formats whose first bytes may all be printable.
func passesForText(start []byte) bool {
	mpegSound := len(start) > 1 && start[0] == 0xff && start[1] >= 0xe0 && start[1] != 0xfe // which marks UTF-16
	return mpegSound || textualHeader.Match(start)
}

func isText(start []byte) bool { return strings.HasPrefix(http.DetectContentType(start), "text/") }
