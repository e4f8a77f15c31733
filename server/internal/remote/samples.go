package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/server/internal/reply"
)

// A sample is the file of a picture that the model offers to try.
type sample struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

func (r request) samples() (samples []sample, err error) {
	offering, offers := r.session.(interface{ Samples() ([]string, error) })
	if !offers {
		return nil, nil
	}
	paths, err := offering.Samples()
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		samples = append(samples, sample{filepath.Base(path), data})
	}
	return samples, err
}

// Samples is like session.Local's: it returns the paths of copies in this machine's cache.
func (c *Client) Samples() (paths []string, err error) {
	samples, err := callSamples.ask(context.Background(), c, args{}) // it ends with the link
	if refusal, refused := errors.AsType[*reply.Error](err); refused && refusal.Code == reply.UnknownRoute {
		return nil, nil // an older server offers none
	}
	for _, s := range samples {
		sum := sha256.Sum256(s.Data)
		path := filepath.Join(c.home.Cache, "samples", fmt.Sprintf("%x", sum[:4]), filepath.Base(filepath.Clean("/"+s.Name))) // a desk may name it for longer than copyLife
		if err := disk.WriteFile(path, s.Data); err != nil {
			return paths, err
		}
		paths = append(paths, path)
	}
	return paths, err
}
