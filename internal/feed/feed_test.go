package feed

import "testing"

func TestASlowReaderGetsTheNewestOfEachTopic(t *testing.T) {
	var feed Feed[int]
	closed := make(chan struct{})
	items := feed.Read(t.Context(), closed)
	feed.Publish("rare", -1)
	for i := range 1000 {
		feed.Publish("frequent", i) // would block for good if it waited for the reader
	}
	if first, second := <-items, <-items; first != -1 || second != 999 && <-items != 999 {
		t.Errorf("read %d and %d, want -1 and then 999", first, second)
	}
	close(closed)
	if item, open := <-items; open {
		t.Errorf("read %d after the newest", item)
	}
}
