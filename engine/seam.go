package engine

import (
	"math"

	"github.com/h3studio/h3studio/internal/media"
)

// A window's frame 0 repeats the boundary frame, but not exactly, and the difference would show as a pop.
const (
	// easeFrames is the frame of a window by which the difference has faded out.
	easeFrames = 12
	// easeLevels bounds it, so that what has really changed leaves no ghost.
	easeLevels = 8
	// boundaryEntry is the boundary frame in a saved state.
	boundaryEntry = "boundary.RGB"
)

// easeSeam takes a window's frames from 0 on, and hands each those from first on, eased away from boundary.
func easeSeam(boundary []byte, first int, each func(*media.Picture) error) func(*media.Picture) error {
	residual, index := make([]int8, len(boundary)), -1
	return func(frame *media.Picture) error {
		if index++; index == 0 {
			for i, level := range frame.RGB {
				residual[i] = int8(min(max(int(boundary[i])-int(level), -easeLevels), easeLevels))
			}
		}
		if index < first {
			return nil
		}
		if index < easeFrames {
			for i, level := range frame.RGB {
				share := math.Round(float64(int(residual[i])*(easeFrames-index)) / easeFrames)
				frame.RGB[i] = byte(min(max(int(level)+int(share), 0), 255))
			}
		}
		return each(frame)
	}
}
