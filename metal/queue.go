package metal

import (
	"fmt"

	"github.com/h3studio/h3studio/metal/internal/mtl"
)

const (
	// mostRunning batches keep the GPU busy, and bound the memory that graphs hold for themselves.
	mostRunning = 4
	// mostDispatches in a batch let the GPU start early on small work.
	mostDispatches = 128
)

// A queue numbers its batches from one, in the order that they run.
type queue struct {
	open    *batch
	running []*batch
	// newest is the number of the last batch to be opened, and done that of the last to be waited for.
	newest, done int
}

type batch struct {
	*mtl.Batch
	work, dispatches int
	then             []func()
}

// batch returns the open batch, or nil once the device has failed.
func (d *device) batch() *batch {
	if d.failed() {
		return nil
	}
	if d.queue.open == nil {
		commands, err := d.gpu.NewBatch()
		if d.check(err); err != nil {
			return nil
		}
		d.queue.open = &batch{Batch: commands}
		d.queue.newest++
	}
	return d.queue.open
}

// added counts a dispatch, and commits the batch if that makes it long.
func (d *device) added(work int) {
	b := d.queue.open
	b.work += work
	if b.dispatches++; b.work >= d.limits.work/2 || b.dispatches >= mostDispatches {
		d.commit()
	}
}

func (d *device) commit() {
	if d.queue.open != nil {
		d.queue.open.Commit()
		d.committed()
	}
}

func (d *device) committed() {
	d.queue.running, d.queue.open = append(d.queue.running, d.queue.open), nil
	if len(d.queue.running) > mostRunning {
		d.awaitOldest()
	}
}

func (d *device) awaitOldest() {
	oldest := d.queue.running[0]
	d.queue.running = d.queue.running[1:]
	if err := oldest.Wait(); err != nil {
		d.check(fmt.Errorf("%w; close other programs that use the GPU or much memory, or ask for a smaller clip, and try again", err))
	}
	d.queue.done++
	for _, chore := range oldest.then {
		chore()
	}
}

// await waits for the batch of that number.
func (d *device) await(number int) {
	if number == d.queue.newest {
		d.commit()
	}
	for d.queue.done < number {
		d.awaitOldest()
	}
}

func (d *device) drain() { d.await(d.queue.newest) }

// after runs chore once the batch of that number is done, without waiting for it.
func (d *device) after(number int, chore func()) {
	switch index := number - d.queue.done - 1; {
	case index < 0:
		chore()
	case index < len(d.queue.running):
		d.queue.running[index].then = append(d.queue.running[index].then, chore)
	default:
		d.queue.open.then = append(d.queue.open.then, chore)
	}
}
