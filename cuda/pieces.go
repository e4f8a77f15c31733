package cuda

import (
	"slices"

	"github.com/h3studio/h3studio/cuda/internal/driver"
)

// A target is GPU memory, or pinned memory, which the host can write too.
type target struct {
	address driver.Address
	host    []byte
}

// A piece fills part of a target, on whichever lane is free.
type piece func(lane)

func (l lane) send(to driver.Address, data []byte) {
	l.copy(to, driver.Host(l.pinned), copy(l.pinned, data))
}

func verbatim(to target, offset int, data []byte) (pieces []piece) {
	for part := range slices.Chunk(data, pieceBytes) {
		at := offset
		offset += len(part)
		pieces = append(pieces, func(l lane) {
			if to.host != nil {
				copy(to.host[at:], part)
			} else {
				l.send(to.address.Plus(at), part)
			}
		})
	}
	return pieces
}

func formatted(to target, f form) (pieces []piece) {
	offset := 0
	for _, run := range f.Stored() {
		for part := range slices.Chunk(run.Data, pieceBytes) {
			count := len(part) / run.Format.Size()
			if dst := viewAt(to.address.Plus(offset), 1, count, f.format); run.Format == f.format {
				pieces = append(pieces, verbatim(to, offset, part)...)
			} else {
				pieces = append(pieces, func(l lane) {
					l.send(l.scratch, part)
					l.convert(dst, viewAt(l.scratch, 1, count, run.Format))
				})
			}
			offset += count * f.format.Size()
		}
	}
	return pieces
}

func quantised(to target, f form) (pieces []piece) {
	row := 0
	for _, run := range f.Stored() {
		rowBytes := f.Cols * run.Format.Size()
		for part := range slices.Chunk(run.Data, pieceBytes/rowBytes*rowBytes) {
			codes, scales, rows := to.address.Plus(row*f.Cols), to.address.Plus(f.scalesAt()+4*row), len(part)/rowBytes
			row += rows
			pieces = append(pieces, func(l lane) {
				l.send(l.scratch, part)
				l.quantise(codes, scales, viewAt(l.scratch, rows, f.Cols, run.Format), noNorm)
			})
		}
	}
	return pieces
}
