// Package cuda is the device for NVIDIA GPUs.
package cuda

import (
	"errors"

	"github.com/h3studio/h3studio/kernels"
)

// Open returns the first GPU.
func Open(options kernels.Options) (kernels.Device, error) {
	if err := findGPU(); err != nil {
		return nil, err
	}
	return nil, errors.New("the CUDA device has no kernels yet; use --device cpu")
}
