package driver

import (
	"errors"
	"unsafe"
)

// Pin allocates page-locked host memory.
func Pin(bytes int) ([]byte, error) {
	var memory *byte
	if err := memHostAlloc(&memory, bytes, 0).Err(); err != nil {
		return nil, err
	}
	return unsafe.Slice(memory, bytes), nil
}

// Unpin frees what Pin returned, or nothing.
func Unpin(memory []byte) error {
	if memory == nil {
		return nil
	}
	return memFreeHost(&memory[0]).Err()
}

// Granule divides the size and the address of everything that a Range maps.
const Granule = 2 << 20

type location struct{ kind, device int32 }

type allocationProperties struct {
	kind, _  int32
	location location
	_, _     uint64
}

type access struct {
	location location
	flags    int32
}

// A Range is addresses on the first GPU, with memory behind only the parts that are mapped.
type Range struct {
	Base  Address
	Bytes int
}

// Reserve returns a range with nothing mapped.
func Reserve(bytes int) (Range, error) {
	r := Range{Bytes: bytes}
	err := memAddressReserve(&r.Base, bytes, Granule, 0, 0).Err()
	return r, err
}

// Map puts memory behind part of r.
func (r Range) Map(offset, bytes int) error {
	gpu, address := location{kind: locationDevice}, r.Base.Plus(offset)
	var memory Physical
	if err := memCreate(&memory, bytes, &allocationProperties{kind: allocationPinned, location: gpu}, 0).Err(); err != nil {
		return err
	}
	defer memRelease(memory) // the mapping keeps it alive
	if err := memMap(address, bytes, 0, memory, 0).Err(); err != nil {
		return err
	}
	if err := memSetAccess(address, bytes, &access{gpu, accessReadWrite}, 1).Err(); err != nil {
		return errors.Join(err, r.Unmap(offset, bytes))
	}
	return nil
}

// Unmap undoes one Map. No queued work may use that memory.
func (r Range) Unmap(offset, bytes int) error { return memUnmap(r.Base.Plus(offset), bytes).Err() }

// Release gives back a range that has nothing mapped.
func (r Range) Release() error { return memAddressFree(r.Base, r.Bytes).Err() }
