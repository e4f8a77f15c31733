package prompt

import "testing"

// Whatever the text and the cursor, each span lies in the text, and rewriting it does not panic.
func FuzzStructure(f *testing.F) {
	f.Add(told("[Shot 1] a (S1,S2) <d>[English] b</d> [Shot 2] At 00:01.5, <Picture 1> {c} <Video ?>"), uint16(40), uint8(3))
	f.Add("Picture 2 (from Shot 9) at 99999999999999999999.00\nsummary: <Subject 99999999999999999999> [Shot 9999] At 999:99 <d>[", uint16(120), uint8(4))
	f.Fuzz(func(t *testing.T, text string, cursor uint16, inputs uint8) {
		clip := Clip{Seconds: 3, First: inputs&1 != 0, Last: inputs&2 != 0}
		if inputs&4 != 0 {
			clip.References = []string{"<Picture 1>", "<Video 1>", "<Audio 1>"}
		}
		at := min(int(cursor), len(text))
		spans := append(Blanks(text), Span{Complete(text, at, clip).Start, at})
		for _, mark := range Marks(text) {
			spans = append(spans, mark.Span)
		}
		for _, span := range spans {
			if span.Start < 0 || span.Start > span.End || span.End > len(text) {
				t.Errorf("%v lies outside %q", span, text)
			}
		}
		if got := Renumber(text, nil); got != text {
			t.Errorf("moving no label turns %q into %q", text, got)
		}
		Templates(text, clip, Wording{})
		LastShot(Story(Retime(Anchor(Renumber(text, map[string]string{"<Picture 1>": "<Picture 2>"}), clip, Wording{}), clip)))
	})
}
