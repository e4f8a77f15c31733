package mtl

import (
	"errors"
	"fmt"

	"github.com/h3studio/h3studio/metal/internal/objc"
)

// A Batch is commands that go to the GPU together. They run in order, and after earlier batches.
type Batch struct {
	// buffers has more than one command buffer if a graph committed the first.
	buffers []objc.ID
	encoder objc.ID
}

// NewBatch returns an empty batch, which must be committed and then waited for.
func (g *GPU) NewBatch() (*Batch, error) {
	defer objc.Pool()()
	buffer := commandBuffer.Send(g.queue).ID()
	if buffer == objc.Nil {
		return nil, errors.New("the queue gave no command buffer")
	}
	return &Batch{buffers: []objc.ID{buffer.Retain()}}, nil
}

func (b *Batch) current() objc.ID { return b.buffers[len(b.buffers)-1] }

// An Argument of a kernel is a buffer, or else a few bytes that are copied at once.
type Argument struct {
	Buffer *Buffer
	Bytes  []byte
}

// Dispatch adds a kernel, to run on a grid of groups.
func (b *Batch) Dispatch(p Pipeline, groups [3]int, args []Argument) error {
	defer objc.Pool()()
	if b.encoder == objc.Nil {
		if b.encoder = computeEncoder.Send(b.current()).ID().Retain(); b.encoder == objc.Nil {
			return errors.New("the command buffer gave no encoder")
		}
	}
	setPipelineState.Send(b.encoder, p.id)
	for index, arg := range args {
		if arg.Buffer != nil {
			setBuffer.Send(b.encoder, arg.Buffer.id, 0, index)
		} else {
			setBytes.Send(b.encoder, pointerTo(arg.Bytes), len(arg.Bytes), index)
		}
	}
	dispatchGroups.Send(b.encoder, objc.Triple{A: groups[0], B: groups[1], C: groups[2]}, objc.Triple{A: p.threads, B: 1, C: 1})
	return nil
}

func (b *Batch) closeEncoder() {
	endEncoding.Send(b.encoder)
	b.encoder.Release()
	b.encoder = objc.Nil
}

// Commit sends the batch to the GPU.
func (b *Batch) Commit() {
	defer objc.Pool()()
	b.closeEncoder()
	commit.Send(b.current())
}

// CommitWith adds a graph and commits the batch. Each operand starts its own buffer, the result's last.
func (b *Batch) CommitWith(g *Graph, operands ...*Buffer) {
	defer objc.Pool()()
	b.closeEncoder()
	data := make([]objc.ID, len(operands))
	for i, operand := range operands {
		data[i] = initTensorData.Send(allocTensorData.Call().ID(), operand.id, nsNumbers(g.shapes[i]), uint32(g.dataType)).ID()
		defer data[i].Release()
	}
	inputs := len(operands) - 1
	wrapper := wrapCommandBuffer.Call(b.current()).ID()
	encodeGraph.Send(g.id, wrapper,
		nsDictionary(g.tensors[:inputs], data[:inputs]), objc.Nil, nsDictionary(g.tensors[inputs:], data[inputs:]), g.execution)
	if root := rootCommandBuffer.Send(wrapper).ID(); root != b.current() {
		b.buffers = append(b.buffers, root.Retain())
	}
	commit.Send(b.current())
}

// Wait reports how a committed batch ended, and gives it up.
func (b *Batch) Wait() (err error) {
	defer objc.Pool()()
	for _, buffer := range b.buffers {
		waitUntilCompleted.Send(buffer)
		if commandStatus.Send(buffer).Int() != statusCompleted && err == nil {
			err = fmt.Errorf("the GPU did not finish its work: %w", goError(commandError.Send(buffer).ID()))
		}
		buffer.Release()
	}
	return err
}
