package cpu

import (
	"sync"
	"sync/atomic"
)

// Work is counted in multiply-adds of a product, or their like in time.
const (
	// valueWork is about what it takes to move one value through a step.
	valueWork = 16
	// threadWork is the least that repays waking another thread.
	threadWork = 1 << 20
)

// threadsFor is the number of threads that an amount of work keeps busy.
func (d *device) threadsFor(work int) int { return min(len(d.workers), 1+work/threadWork) }

// each runs tasks, which come to the given work in all, unless the device has failed.
// No result may depend on which thread runs a task.
func (d *device) each(tasks, work int, run func(s *scratch, task int)) {
	if d.err != nil {
		return
	}
	threads := min(d.threadsFor(work), tasks)
	if threads <= 1 {
		for task := range tasks {
			d.workers[0].reset()
			run(&d.workers[0], task)
		}
		return
	}
	// Waiting for tasks, not for threads, lets the caller go on without one that woke too late.
	var pending sync.WaitGroup
	var claimed atomic.Int64
	pending.Add(tasks)
	drain := func(s *scratch) {
		for task := int(claimed.Add(1)) - 1; task < tasks; task = int(claimed.Add(1)) - 1 {
			s.reset()
			run(s, task)
			pending.Done()
		}
	}
	for i := 1; i < threads; i++ {
		go drain(&d.workers[i])
	}
	drain(&d.workers[0])
	pending.Wait()
}

// bandRows is the rows of a given width that, with an operand or two, stay in the nearest cache.
func bandRows(cols int) int { return max(4096/max(cols, 1), 1) }

// eachBand runs a task for each band of m's rows. The bands depend on m's shape alone.
func (d *device) eachBand(m matrix, run func(s *scratch, rows band)) {
	if m.cols == 0 {
		return
	}
	size := bandRows(m.cols)
	d.each(ceilDiv(m.rows, size), m.rows*m.cols*valueWork, func(s *scratch, task int) {
		run(s, nthBand(task, size, m.rows))
	})
}

func (d *device) eachRow(m matrix, run func(row int)) {
	d.eachBand(m, func(_ *scratch, rows band) {
		for row := rows.first; row < rows.end(); row++ {
			run(row)
		}
	})
}
