package media

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
)

// foreignFile is a source that ffmpeg decodes. One of its streams may be nil.
type foreignFile struct {
	*input
	video, audio *stream
}

func openWithFFmpeg(ctx context.Context, in *input) (source, Info, error) {
	r, err := in.ffprobe(ctx, "-show_streams -show_format")
	if err != nil {
		return nil, Info{}, err
	}
	f := foreignFile{in, r.first("video"), r.first("audio")}
	info, main := Info{Kind: Audio, HasSound: f.audio != nil}, cmp.Or(f.video, f.audio)
	if main == nil {
		return nil, Info{}, errors.New("the file holds neither video nor sound; export it again")
	}
	if main == f.video {
		info.Kind = Video
		info.Width, info.Height = main.uprightSize()
		if info.Width == 0 || info.Height == 0 {
			return nil, Info{}, damaged("video", errors.New("it has no frame size"))
		}
	}
	if info.Seconds = float64(cmp.Or(main.Duration, r.Format.Duration)); info.Seconds == 0 {
		// Browsers' recordings and other streamed files state no length.
		starts, err := f.packetStarts(ctx, main, maxSoundSeconds)
		if err != nil {
			return nil, Info{}, err
		}
		if len(starts) > 0 {
			info.Seconds = starts[len(starts)-1]
		}
	}
	return f, info, nil
}

func (f foreignFile) packetStarts(ctx context.Context, s *stream, seconds int) ([]float64, error) {
	r, err := f.ffprobe(ctx, fmt.Sprintf("-select_streams %d -read_intervals %%+%d -show_entries packet=pts_time,duration_time,flags", s.Index, seconds))
	return r.starts(), err
}

func (f foreignFile) frames(ctx context.Context, sink *frameSink) ([]string, error) {
	if f.video == nil {
		return nil, errOnlySound
	}
	const reordering, day = 5, 24 * 60 * 60 // seconds; packets come in decoding order, so read on a little
	starts, err := f.packetStarts(ctx, f.video, min(sink.limit/frameRate, day)+reordering)
	if err != nil {
		return nil, err
	}
	times := timeline{float64(cmp.Or(f.video.AverageRate, f.video.BaseRate, frameRate)), starts}

	// Renumbering the frames makes every version of ffmpeg pass each on exactly once.
	notes, err := f.decode(ctx, f.video, func(frames *bufio.Reader) error {
		for i := 0; sink.wantsMore(); i++ {
			p, err := decodePPM(frames)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			sink.showUntil(p, times.slot(i+1))
		}
		return nil
	}, "-vf settb=1/24,setpts=N -r 24 -pix_fmt rgb24 -c:v ppm -f image2pipe")

	if f.video.Transfer == "smpte2084" || f.video.Transfer == "arib-std-b67" {
		notes = append(notes, f.note("the video is HDR, so its colours will look flat; export it in standard range"))
	}
	return notes, err
}

func (f foreignFile) sound(ctx context.Context, sink soundSink) (notes []string, err error) {
	if f.audio == nil {
		return nil, errNoSoundtrack
	}
	damage, err := f.decode(ctx, f.audio, func(wav *bufio.Reader) error {
		header, err := readWAVHeader(wav)
		if err != nil || header.sampleDecoder() == nil {
			return errNoOutput
		}
		notes, err = header.readSamples(wav, f.input, sink)
		return err
	}, "-map_metadata -1 -c:a pcm_f32le -f wav")
	return append(notes, damage...), err
}

// decode has ffmpeg convert a stream as args say. ffmpeg often succeeds on a damaged file, so an
// error that it logs becomes a note.
func (f foreignFile) decode(ctx context.Context, s *stream, read func(*bufio.Reader) error, args string) ([]string, error) {
	cmd, err := f.command(ctx, ffmpegPath, fmt.Sprintf("-nostdin -map 0:%d %s", s.Index, args))
	if err != nil {
		return nil, err
	}
	complaint, err := runDecoder(ctx, cmd, read)
	switch {
	case err != nil:
		return nil, err
	case f.hasAt(4, "ftyp") && endsInsideBox(f.SectionReader):
		return []string{f.note("the file is cut short, so its end is missing; copy it again to use all of it")}, nil
	case complaint != "":
		return []string{f.note("the file is damaged in part (%s); what could be decoded is used", complaint)}, nil
	}
	return nil, nil
}

var errNoOutput = errors.New("ffmpeg made nothing of it; export it again, or set H3_FFMPEG to another ffmpeg")

// runDecoder runs ffmpeg for as long as read wants more, and returns the first error that it logged.
func runDecoder(ctx context.Context, cmd *exec.Cmd, read func(*bufio.Reader) error) (complaint string, err error) {
	decoder, err := startDecoding(cmd)
	if err != nil {
		return "", err
	}
	output := bufio.NewReader(decoder)
	readErr := read(output)
	_, endErr := output.Peek(1)
	unfinished := endErr == nil
	if unfinished {
		decoder.kill() // before the pipe closes, which ffmpeg would complain of
	}
	err = decoder.wait()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil && !unfinished:
		return "", fmt.Errorf("ffmpeg could not decode it (%w); export it again, or set H3_FFMPEG to another ffmpeg", err)
	}
	return decoder.log.firstError, readErr
}
