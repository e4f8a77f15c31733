package cudnn

// Window is unmasked attention of Queries rows to Keys other rows. Its tensors are those of
// Attention. The rows of q are QueryStride apart, and those of k and v KeyStride.
type Window struct {
	Type                   Type
	Queries, Keys          int
	QueryStride, KeyStride int
	Query, KeyValue, Dim   int
}

func (w Window) describe(b *builder) descriptor {
	heads := func(id, count, rows, stride int) descriptor {
		return b.tensor(id, w.Type, []int{1, count, rows, w.Dim}, []int{rows * stride, w.Dim, stride, 1})
	}
	ones := []int{1, 1, 1, 1}
	return b.build(kindAttention,
		with(attentionQ, typeDescriptor, heads(1, w.Query, w.Queries, w.QueryStride)),
		with(attentionK, typeDescriptor, heads(2, w.KeyValue, w.Keys, w.KeyStride)),
		with(attentionV, typeDescriptor, heads(3, w.KeyValue, w.Keys, w.KeyStride)),
		with(attentionOut, typeDescriptor, heads(4, w.Query, w.Queries, w.Query*w.Dim)),
		with(attentionScale, typeDescriptor, b.tensor(5, f32, ones, ones, with(tensorByValue, typeBool, true))))
}
