package media

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// h264Options are ffmpeg's for the output. The thread counts are fixed and the
// bit-exact modes on so that the same frames give the same bytes on any machine.
const h264Options = `
	-vf scale=out_color_matrix=bt709:out_range=tv:flags=bicubic+accurate_rnd+bitexact,format=yuv420p,setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=bt709
	-color_range tv -colorspace bt709 -color_primaries bt709 -color_trc bt709
	-c:v libx264 -crf 18 -preset fast -threads 8 -filter_threads 1 -x264-params cpu-independent=1
	-c:a aac -b:a 192k
	-fflags +bitexact -flags +bitexact -max_interleave_delta 0 -movflags +faststart -f mp4`

var metadataEscaper = strings.NewReplacer(`\`, `\\`, "=", `\=`, ";", `\;`, "#", `\#`, "\n", "\\\n", "\r", "\\\r")

// h264Encoder feeds raw frames to ffmpeg.
type h264Encoder struct{ ffmpeg *child }

// startH264 runs ffmpeg inside scratch, so that it sees no file names but ours.
func startH264(ctx context.Context, ffmpeg, scratch string, o ClipOptions) (encoder, error) {
	metadata := ";FFMETADATA1\ncomment=" + metadataEscaper.Replace(o.Comment)
	if err := os.WriteFile(filepath.Join(scratch, "metadata"), []byte(metadata), 0o666); err != nil {
		return nil, err
	}
	args := fmt.Sprintf("-v error -f ffmetadata -i metadata -f rawvideo -pix_fmt rgb24 -video_size %dx%d -framerate %d -i pipe:0",
		o.Width, o.Height, frameRate)
	if o.Sound != nil {
		if err := WriteWAV(filepath.Join(scratch, "sound.wav"), o.Sound); err != nil {
			return nil, err
		}
		args += " -i sound.wav"
	}
	cmd := command(ctx, ffmpeg, append(strings.Fields(args+h264Options), scratchClip)...)
	cmd.Dir = scratch
	child, err := startWriting(cmd)
	return h264Encoder{child}, err
}

func (e h264Encoder) add(p *Picture) error {
	_, err := e.ffmpeg.pipe.Write(p.RGB)
	return err
}

func (e h264Encoder) finish() error {
	err := e.ffmpeg.wait()
	if complaint := e.ffmpeg.complaint(); err == nil && complaint != "" {
		err = errors.New(complaint) // some versions exit 0 when the disk fills at the very end
	}
	if err != nil {
		return fmt.Errorf("ffmpeg could not write the clip (%w); check the free space, or set H3_FFMPEG to another ffmpeg", err)
	}
	return nil
}
