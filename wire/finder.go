package wire

import "github.com/winnow/winnow/internal/rawjson"

const (
	// maxUsageBytes is the longest usage object that is read.
	maxUsageBytes = 48 << 10
	// maxKeyBytes is longer than any key that the finder looks for.
	maxKeyBytes = 32
)

// finder picks usage objects out of JSON as it passes. It takes only those at the top of a
// reply or of the reply's envelope, and so never one in a tool's arguments.
//
// Ollama has no such object, and gives its counts at the top of the reply. The finder reports
// each of those as an object with one member.
type finder struct {
	depth             int // This counts objects, but not arrays.
	inString, escaped bool
	// key is the start of the last string.
	key []byte
	// enveloped says that the object at depth 2 is an envelope.
	enveloped bool
	// usage is what has been kept so far of an object at usageDepth, or of one of Ollama's
	// counts if inCount is set.
	usage      []byte
	usageDepth int
	inCount    bool
}

func (f *finder) reset() { *f = finder{key: f.key[:0], usage: f.usage[:0]} }

func (f *finder) feed(p []byte, found func(rawjson.Value)) {
	for _, c := range p {
		if f.inCount && (c == ',' || c == '}') {
			f.usage, f.inCount = append(f.usage, '}'), false
			f.report(found)
		}
		if (f.usageDepth > 0 || f.inCount) && len(f.usage) < maxUsageBytes {
			f.usage = append(f.usage, c)
		}
		switch {
		case f.escaped:
			f.escaped = false
		case f.inString:
			if f.inString, f.escaped = c != '"', c == '\\'; f.inString && len(f.key) < maxKeyBytes {
				f.key = append(f.key, c)
			}
		case c == '"':
			f.inString, f.key = true, f.key[:0]
		case c == ':' && f.depth == 1:
			f.member()
		case c == '{':
			f.open()
		case c == '}' && f.depth > 0:
			if f.depth == f.usageDepth {
				f.usageDepth = 0
				f.report(found)
			}
			f.depth, f.key = f.depth-1, f.key[:0]
		case c == ',' || c == '[':
			f.key = f.key[:0]
		}
	}
}

func (f *finder) report(found func(rawjson.Value)) {
	if v, err := rawjson.Parse(string(f.usage)); err == nil {
		found(v)
	}
}

// member is called before the value of each member at the top of the reply.
func (f *finder) member() {
	switch string(f.key) {
	case "prompt_eval_count", "prompt_eval_cached_count", "eval_count":
		f.usage, f.inCount = append(append(append(f.usage[:0], `{"`...), f.key...), `":`...), true
	}
}

// open is called at the start of each object.
func (f *finder) open() {
	f.depth++
	envelope := false
	switch string(f.key) {
	case "message", "response", "x_groq":
		envelope = true
	case "usage", "usageMetadata", "usage_metadata", "context_management":
		if f.usageDepth == 0 && (f.depth == 2 || f.depth == 3 && f.enveloped) {
			f.usageDepth, f.usage = f.depth, append(f.usage[:0], '{')
		}
	}
	if f.key = f.key[:0]; f.depth == 2 {
		f.enveloped = envelope
	}
}
