package wire

import (
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// These types are assumed for media whose type the request does not give.
const (
	anyImage    = "image/*"
	anyDocument = "application/pdf"
)

func textPart(v rawjson.Value) winnow.Part { return winnow.Part{Kind: winnow.KindText, Text: v.Text()} }

func mediaPart(m winnow.Media) winnow.Part {
	return winnow.Part{Kind: winnow.KindMedia, Media: []winnow.Media{m}}
}

// arguments returns a string's text as the model wrote it. It returns any other value as canonical
// JSON, so that spacing and the order of keys make no difference.
func arguments(v rawjson.Value) string {
	if v.IsString() || !v.Present() {
		return v.Text()
	}
	return v.Canonical(nil)
}

// unmarked is a filter that leaves out cache marks, because harnesses move them at every call.
func unmarked(_ rawjson.Value, key string, _ rawjson.Value) bool {
	return key != cacheKey && key != breakpointKey
}

// opaquePart reads a block of no known kind. Its text is the block's JSON, except that encrypted
// content goes to Signature and base64 goes to Media, from any depth. Providers do not charge for
// either of those as text.
func opaquePart(name string, v rawjson.Value) winnow.Part {
	p := winnow.Part{Kind: winnow.KindOpaque, Name: name}
	var seals []string
	p.Text = v.Canonical(func(parent rawjson.Value, key string, value rawjson.Value) bool {
		if !value.IsString() {
			return unmarked(parent, key, value)
		}
		var inline winnow.Media
		switch key {
		case "signature", "thoughtSignature", "thought_signature", "fingerprint":
			if parent != v {
				return true // Deeper in the block, such as in a tool's arguments, these keys mean something else.
			}
			fallthrough
		case "encrypted_content", "encrypted_index", "encrypted_stdout":
			seals = append(seals, value.Text())
			return false
		case "data":
			inline = winnow.Media{MIME: parent.Get("media_type", "mimeType", "mime_type").Text(), Data: value.Text()}
			if inline.MIME == "" || parent.Get("type").Is("text") {
				return true
			}
		case "bytes":
			if name != "guardContent" {
				return true
			}
			inline = winnow.Media{MIME: anyImage, Data: value.Text()}
		case "result":
			if parent != v || name != "image_generation_call" {
				return true
			}
			inline = winnow.Media{MIME: anyImage, Data: value.Text()}
		default:
			if !strings.HasPrefix(value.Raw(), `"data:`) {
				return true
			}
			if inline = mediaAt(value.Text(), ""); inline.Data == "" {
				return true
			}
		}
		p.Media = append(p.Media, inline)
		return false
	})
	p.Signature = strings.Join(seals, "\n")
	return p
}

// mediaAt reads a data URL, an address or a file id.
func mediaAt(url, assumed string) winnow.Media {
	if rest, ok := strings.CutPrefix(url, "data:"); ok {
		if mime, data, ok := strings.Cut(rest, ";base64,"); ok && !strings.ContainsAny(mime, " \n") {
			return winnow.Media{MIME: mime, Data: data}
		}
	}
	return winnow.Media{MIME: assumed, URL: url}
}

// urlOf is the inverse of mediaAt.
func urlOf(m winnow.Media) string {
	if m.Data == "" {
		return m.URL
	}
	return "data:" + m.MIME + ";base64," + m.Data
}

func isImage(m winnow.Media) bool { return m.MIME == "" || strings.HasPrefix(m.MIME, "image/") }

// isFileID reports whether m refers to an uploaded file by its id.
func isFileID(m winnow.Media) bool { return m.Data == "" && !strings.Contains(m.URL, ":") }

// dialect is how a format writes the blocks inside a message or a result.
type dialect struct {
	read func(rawjson.Value) winnow.Part
	// textType is the type of a text block. It is empty for Bedrock, whose blocks have no
	// type, and whose content is never a string.
	textType string
	media    func(winnow.Media) *rawjson.Object
}

// flatten returns the text and the media of a result's content or of a system prompt. Either may be
// a string or a list of blocks.
func (d dialect) flatten(content rawjson.Value) (text string, media []winnow.Media) {
	if !content.IsArray() {
		return arguments(content), nil
	}
	var texts []string
	for v := range content.Elements() {
		p := d.inner(v)
		if media = append(media, p.Media...); p.Kind != winnow.KindMedia {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n"), media
}

// inner reads a block inside a result. Any block that is neither text nor media is opaque there.
func (d dialect) inner(v rawjson.Value) winnow.Part {
	if v.IsString() {
		return textPart(v)
	}
	if p := d.read(v); p.Kind == winnow.KindText || p.Kind == winnow.KindMedia {
		return p
	}
	return opaquePart("", v)
}

// setOutput writes a result's text and media under key. Blocks that are unchanged keep their bytes,
// and new text goes into the first text block.
func (d dialect) setOutput(o *rawjson.Object, key string, p piece) {
	if p.sameOutput() {
		return
	}
	content := p.base.Get(key)
	if d.textType != "" && len(p.Media) == 0 && (!content.IsArray() || blank(p.Text)) {
		o.SetText(key, p.Text)
		return
	}
	var old []rawjson.Value
	if content.IsArray() {
		old = slices.Collect(content.Elements())
	}
	var blocks []string
	media, written := p.Media, p.Text == ""
	keepText := p.Text == p.was.Text && len(old) > 0 && !slices.ContainsFunc(old, func(v rawjson.Value) bool {
		q := d.inner(v)
		return q.Kind == winnow.KindOpaque && q.Media != nil
	})
	for _, v := range old {
		switch q := d.inner(v); {
		case q.Kind == winnow.KindMedia:
			if len(media) > 0 && media[0] == q.Media[0] {
				blocks, media = append(blocks, v.Raw()), media[1:]
			}
		case keepText:
			blocks, written = append(blocks, v.Raw()), true
		case q.Kind == winnow.KindText && !written:
			blocks, written = append(blocks, d.text(v, p.Text).String()), true
		}
	}
	if !written {
		blocks = slices.Insert(blocks, 0, d.text(rawjson.Value{}, p.Text).String())
	}
	for _, m := range media {
		blocks = append(blocks, d.media(m).String())
	}
	o.Set(key, rawjson.List(blocks...))
}

// text returns a text block that keeps the other members of base. That may also be absent, or a
// string.
func (d dialect) text(base rawjson.Value, text string) *rawjson.Object {
	o := base.Edit()
	switch {
	case d.textType == "" && !base.Get("text").Present():
		o = rawjson.New() // The block held its text in another form, such as JSON.
	case !base.IsObject():
		o.SetText("type", d.textType)
	}
	if base.Is(text) {
		return o.Set("text", base.Raw())
	}
	return o.SetText("text", text)
}

// blocks returns the JSON of the blocks for a text, a media or an opaque part.
func (d dialect) blocks(p piece) []string {
	switch {
	case p.intact && p.base.IsObject():
		return []string{p.base.Raw()}
	case p.Kind == winnow.KindMedia:
		return p.mediaBlocks(d.media)
	case p.Kind == winnow.KindOpaque && isObject(p.Text):
		return []string{p.Text}
	case p.Kind == winnow.KindText:
		return []string{d.text(p.base, p.Text).String()}
	}
	return []string{d.text(rawjson.Value{}, p.Text).String()}
}

// setContent writes the content of a message in one of OpenAI's formats. A single text is written
// as a string, which every compatible server accepts, unless it came in a list.
func (d dialect) setContent(o *rawjson.Object, base rawjson.Value, parts []piece) {
	if p := parts[0]; len(parts) == 1 && p.Kind == winnow.KindText && !p.base.IsObject() && !base.Get(contentKey).IsArray() {
		o.SetText(contentKey, p.Text)
		return
	}
	var blocks []string
	for _, p := range parts {
		blocks = append(blocks, d.blocks(p)...)
	}
	o.Set(contentKey, rawjson.List(blocks...))
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func isObject(text string) bool {
	v, _ := rawjson.Parse(text) // The value is absent after an error.
	return v.IsObject()
}

func typed(name string) *rawjson.Object { return rawjson.New().SetText("type", name) }

// extra joins the values that are present, for [winnow.Prompt.Extra].
func extra(values ...rawjson.Value) string {
	var texts []string
	for _, v := range values {
		if v.Present() {
			texts = append(texts, v.Canonical(nil))
		}
	}
	return strings.Join(texts, "\n")
}
