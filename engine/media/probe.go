package media

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
)

// Kind says what a file holds.
type Kind string

// The kinds of file.
const (
	Image Kind = "image"
	Video Kind = "video"
	Audio Kind = "audio"
)

// Info describes a file. Its size is the upright one.
type Info struct {
	Kind          Kind
	Width, Height int
	Seconds       float64
	HasSound      bool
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

// A source is an open file or folder of one format. Its methods also return notes for the user.
type source interface {
	frames(ctx context.Context, sink *frameSink) ([]string, error)
	sound(ctx context.Context, sink soundSink) ([]string, error)
	close()
}

func openSource(ctx context.Context, path string) (source, Info, error) {
	if stat, err := os.Stat(path); err == nil && stat.IsDir() {
		return openFolder(path)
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
	if info, _, err := probePicture(in); !errors.Is(err, errNotPicture) {
		return still{in}, info, err
	}
	switch {
	case in.hasAt(0, "RIFF") && in.hasAt(8, "WAVE"):
		if source, info, err := openWAV(in); source != nil || err != nil {
			return source, info, err
		}
	case in.hasAt(0, string(mjpegSignature)):
		return openMJPEG(in)
	case in.hasAt(4, "ftyphei"), in.hasAt(4, "ftypmif1"), in.hasAt(4, "ftypavif"):
		return nil, Info{}, errors.New("HEIC and AVIF pictures cannot be read; export it as JPEG or PNG")
	case isText(in):
		return nil, Info{}, errors.New("not a picture, video or sound, but text or a web page; download or export the media itself")
	}
	return openWithFFmpeg(ctx, in)
}

func isText(in *input) bool {
	const sniffed = 512
	kind := http.DetectContentType(peek(in, 0, int(min(in.Size(), sniffed))))
	return strings.HasPrefix(kind, "text/") && !in.hasAt(0, "YUV4MPEG2")
}

// still is a picture, where a video or a sound may have been wanted.
type still struct{ *input }

func (still) frames(context.Context, *frameSink) ([]string, error) {
	return nil, errors.New("is a picture, not a video; give it as an image")
}

func (still) sound(context.Context, soundSink) ([]string, error) {
	return nil, errors.New("is a picture, not a sound; give it as an image")
}
