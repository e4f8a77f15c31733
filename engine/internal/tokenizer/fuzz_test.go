package tokenizer

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"
)

// Files are refused with a remedy, or give a tokenizer that loses no text and has no negative id.
func FuzzTokenizerFiles(f *testing.F) {
	ids := map[string]int{}
	for id, letter := range byteAlphabet() {
		ids[string(letter)] = id
	}
	alphabet, _ := json.Marshal(ids) // it holds only strings and numbers
	const tokens, config = `"ab":256,"abab":257`, `{"added_tokens_decoder":{"300":{"content":"<d>"}},"additional_special_tokens":["</d>"]}`
	f.Add(tokens, "#version: 0.2\na b\r\nab ab", config, false)
	f.Add(tokens, `[["a","b"],"ab ab"]`, config, true)
	f.Add(`"ab":-1`, "a b", "{}", false)
	f.Add(tokens, "a b", `{"added_tokens_decoder":{"2147483647":{"content":"<e>"}},"additional_special_tokens":["<d>"]}`, false)
	f.Fuzz(func(t *testing.T, tokens, merges, config string, combined bool) {
		vocabulary := strings.TrimSuffix(string(alphabet), "}") + "," + tokens + "}"
		files := fstest.MapFS{"tokenizer_config.json": {Data: []byte(config)}}
		if combined {
			files["tokenizer.json"] = &fstest.MapFile{Data: []byte(`{"model":{"vocab":` + vocabulary + `,"merges":` + merges + `}}`)}
		} else {
			files["vocab.json"], files["merges.txt"] = &fstest.MapFile{Data: []byte(vocabulary)}, &fstest.MapFile{Data: []byte(merges)}
		}
		tokenizer, err := Load(files)
		if err != nil {
			if !strings.Contains(err.Error(), "download") {
				t.Errorf("%q has no remedy", err)
			}
			return
		}
		const text = "abab aab <d>é</d>"
		if got := strings.Join(tokenizer.Pieces(text), ""); got != text {
			t.Errorf("the pieces spell %q", got)
		}
		for _, id := range tokenizer.Encode(text) {
			if id < 0 {
				t.Errorf("a token has id %d", id)
			}
		}
	})
}
