package mtl

import (
	"errors"
	"unsafe"

	"github.com/h3studio/h3studio/metal/internal/objc"
)

// What these functions make lasts until the pool drains.

func nsString(text string) objc.ID { return stringWithUTF8String.Call(text).ID() }

func goString(text objc.ID) string { return utf8String.Send(text).Text() }

func goError(failure objc.ID) error {
	if failure == objc.Nil {
		return errors.New("no reason was given")
	}
	return errors.New(goString(localizedDescription.Send(failure).ID()))
}

func nsNumbers(values []int) objc.ID {
	numbers := make([]objc.ID, len(values))
	for i, value := range values {
		numbers[i] = numberWithInteger.Call(value).ID()
	}
	return arrayWithObjects.Call(pointerTo(numbers), len(numbers)).ID()
}

func nsDictionary(keys, values []objc.ID) objc.ID {
	return dictionaryWithObjects.Call(pointerTo(values), pointerTo(keys), len(keys)).ID()
}

func pointerTo[T any](values []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(values)) }
