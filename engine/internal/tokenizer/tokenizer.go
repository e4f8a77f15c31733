// Package tokenizer is Qwen's byte-level BPE.
package tokenizer

import (
	"iter"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
	"golang.org/x/text/unicode/norm"
)

// splitter cuts text into words, within which tokens merge.
// The standard regexp has no lookahead, and its \s is ASCII only.
var splitter = regexp2.MustCompile(strings.Join([]string{
	`'(?i:s|t|re|ve|m|ll|d)`,
	`[^\r\n\p{L}\p{N}]?\p{L}+`,
	`\p{N}`,
	` ?[^\s\p{L}\p{N}]+[\r\n]*`,
	`\s*[\r\n]`,
	`\s+(?!\S)`,
	`\s+`,
}, "|"), regexp2.OptionMaxBacktrackingStackSize(-1))

// A Tokenizer turns text into token ids. It is safe for concurrent use.
type Tokenizer struct {
	byteIDs     [256]int32
	merges      map[pair]merge
	added       map[string]int32 // tokens such as <d>, which are never split or merged
	addedFinder *regexp.Regexp
}

// Encode returns the ids of text, adding nothing before or after.
func (t *Tokenizer) Encode(text string) []int32 {
	var ids []int32
	for id := range t.tokens(text) {
		ids = append(ids, id)
	}
	return ids
}

// Pieces returns the text of each token that Encode gives. A character that
// spans several tokens goes with the last of them, so a piece may be empty.
func (t *Tokenizer) Pieces(text string) []string {
	var pieces []string
	pending := ""
	for _, raw := range t.tokens(text) {
		pending += raw
		whole := len(pending)
		for !utf8.ValidString(pending[:whole]) {
			whole--
		}
		pieces, pending = append(pieces, pending[:whole]), pending[whole:]
	}
	return pieces
}

// tokens yields each token's id and bytes.
func (t *Tokenizer) tokens(text string) iter.Seq2[int32, string] {
	return func(yield func(int32, string) bool) {
		for text != "" {
			var plain, added string
			plain, added, text = t.cutAdded(text)
			for _, word := range split(norm.NFC.String(plain)) {
				for _, s := range t.mergeWord(word) {
					if !yield(s.id, word[s.start:s.end]) {
						return
					}
				}
			}
			if added != "" && !yield(t.added[added], added) {
				return
			}
		}
	}
}

// cutAdded cuts text around its first added token.
func (t *Tokenizer) cutAdded(text string) (before, added, after string) {
	if len(t.added) > 0 {
		if at := t.addedFinder.FindStringIndex(text); at != nil {
			return text[:at[0]], text[at[0]:at[1]], text[at[1]:]
		}
	}
	return text, "", ""
}

func split(text string) (words []string) {
	match, err := splitter.FindRunesMatch([]rune(text))
	for ; match != nil && err == nil; match, err = splitter.FindNextMatch(match) {
		words = append(words, match.String())
	}
	if err != nil {
		panic(err) // only a limit on time or memory fails a match, and none is set
	}
	return words
}
