package plaintext

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Secrets hides credentials in text for someone other than the agent's own model, such as a summarizer or
// the reader of a report. Its zero value hides those of well-known shapes, and those that are plainly
// labelled. Once it has learned a credential, it also hides that where it has no label or is cut in two.
type Secrets struct {
	// whole holds each credential that was learned, and grams every run of gramBytes in them.
	whole, grams map[string]bool
}

// gramBytes is the shortest piece of a credential that is recognised. Shorter ones occur by chance.
const gramBytes = 6

// Learn takes note of the credentials in some texts.
func (s *Secrets) Learn(texts ...string) {
	for _, text := range texts {
		u := withoutEscapes(text)
		for _, at := range u.secrets() {
			secret := u.text[at.from:at.to]
			if placeholder.MatchString(secret) {
				continue
			}
			if s.whole == nil {
				s.whole, s.grams = map[string]bool{}, map[string]bool{}
			}
			s.whole[secret] = true
			for i := 0; i+gramBytes <= len(secret); i++ {
				s.grams[secret[i:i+gramBytes]] = true
			}
		}
	}
}

// Hide returns text with "[redacted]" in place of each credential.
func (s Secrets) Hide(text string) string {
	u := withoutEscapes(text)
	found := append(u.secrets(), s.learnedIn(u.text)...)
	for i, at := range found {
		found[i] = secretAt{u.offset(at.from), u.offset(at.to)}
	}
	slices.SortFunc(found, func(a, b secretAt) int { return a.from - b.from })
	return withoutSecrets(text, 0, len(text), found)
}

// HideFields applies Hide to every exported string that a pointer leads to. A report that goes through it
// on its way to JSON stays safe when it gains a field.
func (s Secrets) HideFields(pointer any) { s.hideValue(reflect.ValueOf(pointer)) }

func (s Secrets) hideValue(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		s.hideValue(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			s.hideValue(v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			s.hideValue(v.Index(i))
		}
	case reflect.String:
		if hidden := s.Hide(v.String()); hidden != v.String() && v.CanSet() {
			v.SetString(hidden)
		}
	}
}

var plainWords = regexp.MustCompile(`^[\W_]*(?:(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12})(?:[\W_]+|$))*$`)

// learnedIn finds the credentials that s has learned, and pieces of them. A password may be a word such
// as "postgres", or have words in it, and those are left alone elsewhere.
func (s Secrets) learnedIn(text string) (found []secretAt) {
	const longWord, beyondChance = 9, 12 // bytes
	for i := 0; s.grams != nil && i+gramBytes <= len(text); i++ {
		from := i
		for i+gramBytes <= len(text) && s.grams[text[i:i+gramBytes]] {
			i++
		}
		if i == from {
			continue
		}
		to := i - 1 + gramBytes
		run, apart := text[from:to], !inWord(text, from) && !inWord(text, to)
		if apart && len(run) >= longWord && s.whole[run] || (apart || len(run) >= beyondChance) && !plainWords.MatchString(run) {
			found = append(found, secretAt{from, to})
		}
	}
	return found
}

// unescaped is a text with its escapes undone, however many strings deep they are.
type unescaped struct {
	text string
	// offsets[i] is where text[i] came from. It is nil if nothing was escaped.
	offsets []int32
}

func withoutEscapes(text string) unescaped {
	if !strings.Contains(text, `\`) {
		return unescaped{text: text}
	}
	out, offsets := make([]byte, 0, len(text)), make([]int32, 0, len(text)+1)
	for i := 0; i < len(text); {
		c, rest := text[i], strings.TrimLeft(text[i:], `\`)
		offsets = append(offsets, int32(i))
		if i = max(i+1, len(text)-len(rest)); c == '\\' && rest != "" {
			if at := strings.IndexByte(`"'/nrt`, rest[0]); at >= 0 {
				c, i = "\"'/\n\r\t"[at], i+1
			} else if len(rest) >= 5 && strings.HasPrefix(rest, "u00") {
				if code, err := strconv.ParseUint(rest[3:5], 16, 7); err == nil {
					c, i = byte(code), i+5
				}
			}
		}
		out = append(out, c)
	}
	return unescaped{string(out), append(offsets, int32(len(text)))}
}

func (u unescaped) offset(i int) int {
	if u.offsets == nil {
		return i
	}
	return int(u.offsets[i])
}

func (u unescaped) secrets() []secretAt {
	return slices.Concat(shapedSecrets(u.text, 0, len(u.text)), u.labelled(), placedSecrets(u.text))
}
