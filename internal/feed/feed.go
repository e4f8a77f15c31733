// Package feed hands news to readers without ever waiting for them.
package feed

import (
	"context"
	"slices"
	"sync"
)

// A Feed sends each item to every reader. Its zero value is ready.
type Feed[T any] struct {
	mu      sync.Mutex
	readers []*reader[T]
}

type reader[T any] struct {
	unread []entry[T]
	news   chan struct{}
}

type entry[T any] struct {
	topic string
	item  T
}

// Publish sends an item, which supersedes any unread one on the same topic.
func (f *Feed[T]) Publish(topic string, item T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.readers {
		r.unread = slices.DeleteFunc(r.unread, func(e entry[T]) bool { return e.topic == topic })
		r.unread = append(r.unread, entry[T]{topic, item})
		select {
		case r.news <- struct{}{}:
		default:
		}
	}
}

// Read returns the items published from now on. The channel is closed once ctx or closed is done.
func (f *Feed[T]) Read(ctx context.Context, closed <-chan struct{}) <-chan T {
	r := &reader[T]{news: make(chan struct{}, 1)}
	f.mu.Lock()
	f.readers = append(f.readers, r)
	f.mu.Unlock()

	items := make(chan T)
	go func() {
		defer close(items)
		defer f.drop(r)
		for {
			item, found := f.next(r)
			out, news := items, r.news
			if found {
				news = nil
			} else {
				out = nil
			}
			select {
			case out <- item:
			case <-news:
			case <-ctx.Done():
				return
			case <-closed:
				return
			}
		}
	}()
	return items
}

func (f *Feed[T]) next(r *reader[T]) (item T, found bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(r.unread) == 0 {
		return item, false
	}
	item = r.unread[0].item
	r.unread = slices.Delete(r.unread, 0, 1)
	return item, true
}

func (f *Feed[T]) drop(r *reader[T]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers = slices.DeleteFunc(f.readers, func(other *reader[T]) bool { return other == r })
}
