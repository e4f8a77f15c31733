package cuda

import (
	"math"
	"slices"

	"github.com/h3studio/h3studio/cuda/internal/cudnn"
	"github.com/h3studio/h3studio/cuda/internal/driver"
	"github.com/h3studio/h3studio/kernels"
)

// attendInWindows takes the windows one at a time. Keys are narrowed to 8 bits once, for all of them.
func (d *device) attendInWindows(a attention, windows kernels.Windows) {
	if !d.suitsEighth(a) {
		for _, window := range windows {
			if part := a.within(window.Rows); !d.attendGathered(part, window.Sees) {
				d.walking(part, window.Sees, d.attendInTiles)
			}
		}
		return
	}
	means, peaks := d.describeTiles(a, true)
	defer d.Free(means, peaks)
	p, release := d.packAll(a, means, peaks)
	defer release()
	// Packed queries come in whole tiles, so a window also writes the last rows of the one before it.
	// Going backwards puts those right.
	for _, window := range slices.Backward(windows) {
		tile := window.Rows.First / tileRows
		later := p
		later.Queries, later.QueryScales = p.Queries.Plus(tile*slotBytes), p.QueryScales.Plus(4*tile*tileRows)
		part := a.within(kernels.Range{First: tile * tileRows, Count: window.Rows.End() - tile*tileRows})
		d.walking(part, window.Sees, func(part attention) { d.attendPacked(part, later) })
	}
}

// within returns the attention of some of a's queries, to keys among all of its rows.
func (a attention) within(rows kernels.Range) attention {
	part := newAttention(a.out.Slice(rows.First, rows.Count), a.qkv.Slice(rows.First, rows.Count), a.Heads, rows.Count, a.pattern)
	part.seen, part.sight.Keys = a.qkv, int32(a.qkv.Rows)
	return part
}

// walking calls attend with the routes of window.cuh. Tiles that need a mask come last.
func (d *device) walking(a attention, sees []kernels.Range, attend func(attention)) {
	live := make([]uint64, ceilDiv(a.seen.Rows, tileRows))
	for _, keys := range sees {
		for row := keys.First; row < keys.End(); {
			count := min(tileRows-row%tileRows, keys.End()-row)
			live[row/tileRows] |= math.MaxUint64 >> (tileRows - count) << (row % tileRows)
			row += count
		}
	}
	var masks, whole, partial []byte
	for tile, mask := range live {
		if masks = order.AppendUint64(masks, mask); mask == math.MaxUint64 {
			whole = order.AppendUint16(whole, uint16(tile))
		} else if mask != 0 {
			partial = order.AppendUint16(partial, uint16(tile))
		}
	}
	table := slices.Concat(masks, order.AppendUint16(nil, uint16((len(whole)+len(partial))/2)), whole, partial)
	routes := d.allocate(len(table))
	defer d.release(routes)
	d.upload(routes.address, table)
	a.sight.Summarised, a.sight.Slots = routes.address, routes.address.Plus(len(masks))
	attend(a)
}

// attendGathered copies a window's keys and values together for cuDNN, or reports that cuDNN is not
// the one to do it.
func (d *device) attendGathered(a attention, sees []kernels.Range) bool {
	count := 0
	for _, keys := range sees {
		count += keys.Count
	}
	width := a.KeyValue * a.Dim
	if !a.suitsTensorCores() || count < fewestForCUDNN || max(2*count*width, a.rows*a.qkv.Stride) > math.MaxInt32 || d.failed() {
		return false
	}
	plan := d.networks.Plan(cudnn.Window{
		Type: networkTypes[a.qkv.Format], Queries: a.rows, Keys: count, QueryStride: a.qkv.Stride, KeyStride: 2 * width,
		Query: a.Query, KeyValue: a.KeyValue, Dim: a.Dim,
	})
	if plan == nil {
		return false
	}
	gathered, row := d.New(count, 2*width, a.qkv.Format), 0
	defer d.Free(gathered)
	for _, keys := range sees {
		d.convert(gathered.Slice(row, keys.Count), a.seen.Slice(keys.First, keys.Count).Columns(a.Query*a.Dim, 2*width))
		row += keys.Count
	}
	d.attentionScale = bytesOf([]float32{float32(1 / math.Sqrt(float64(a.Dim)))})
	d.runNetwork(plan, address(a.qkv), address(gathered), address(gathered.Columns(width, width)), address(a.out), driver.Host(d.attentionScale))
	return true
}
