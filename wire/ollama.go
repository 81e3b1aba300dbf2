package wire

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// ollama is the format of Ollama's /api/chat. It resembles Chat Completions, but content is
// always a string, images stand beside it, and calls need no ids.
var ollama = &format{
	name: winnow.Ollama, list: "messages", bare: never,
	header: ollamaHeader, window: ollamaWindow, read: readOllama, write: writeOllama, tool: chatTool, usage: ollamaUsage,
}

const (
	thinkingKey = "thinking"
	imagesKey   = "images"
)

func ollamaWindow(fs fields) int { return fs.get("options").Get("num_ctx").Count() }

func ollamaHeader(fs fields) winnow.Prompt {
	p := winnow.Prompt{
		Tools:   chatTools(fs),
		Reserve: fs.get("options").Get("num_predict").Count(),
		Cache:   winnow.Cache{Lifetime: keepAlive(fs.get("keep_alive"))},
	}
	if window := ollamaWindow(fs); window > 0 {
		// Ollama sets no room aside for the reply, so it accepts a limit that fills the window.
		p.Reserve = min(p.Reserve, window/2)
	}
	return p
}

// keepAlive returns how long the model stays loaded, and its cache with it. The value is a
// duration or a number of seconds, and a negative one means for ever.
func keepAlive(v rawjson.Value) time.Duration {
	if strings.HasPrefix(v.Raw(), "-") || strings.HasPrefix(v.Text(), "-") {
		return forever
	}
	if v.IsString() {
		return duration(v)
	}
	return min(time.Duration(v.Count())*time.Second, forever)
}

func readOllama(it *item) error {
	m := it.value
	if err := it.setRoleNamed(strings.ToLower(m.Get("role").Text()), "system", "user", "assistant", "tool"); err != nil {
		return err
	}
	content, calls := m.Get(contentKey), m.Get(callsKey)
	if content.Present() && !content.IsString() {
		return errors.New(`its "content" is not a string`)
	}
	if it.role == winnow.RoleTool {
		p := winnow.Part{Kind: winnow.KindResult, ID: m.Get("tool_call_id").Text(), Name: m.Get("tool_name").Text(), Text: content.Text()}
		for image := range m.Get(imagesKey).Elements() {
			p.Media = append(p.Media, ollamaImage(image))
		}
		it.add(wholeItem, m, p)
		return nil
	}
	if v := m.Get(thinkingKey); v.Text() != "" {
		it.add(thinkingKey, v, winnow.Part{Kind: winnow.KindReasoning, Text: v.Text()})
	}
	// Images come before the text, as they do for the model. That also leaves a digest last.
	for image := range m.Get(imagesKey).Elements() {
		it.add(imagesKey, image, mediaPart(ollamaImage(image)))
	}
	if content.Text() != "" || len(it.blocks)+calls.Len() == 0 {
		it.addParted(contentKey, content, textPart(content))
	}
	for c := range calls.Elements() {
		f := c.Get("function")
		it.add(callsKey, c, winnow.Call(c.Get("id").Text(), f.Get("name").Text(), arguments(f.Get("arguments"))))
	}
	return nil
}

func ollamaImage(v rawjson.Value) winnow.Media { return winnow.Media{MIME: anyImage, Data: v.Text()} }

func writeOllama(w *writer, d draft) {
	if d = w.writeResults(d, ollamaResult); len(d.parts) == 0 {
		return
	}
	members := map[string][]piece{}
	for _, p := range d.parts {
		key := cmp.Or(ollamaKeys[p.Kind], contentKey)
		members[key] = append(members[key], p)
	}
	o := d.envelope(string(d.role))
	for _, key := range []string{thinkingKey, contentKey, imagesKey, callsKey} {
		switch parts := members[key]; {
		case d.holds(key, parts):
		case key == imagesKey:
			setOllamaImages(w, o, parts...)
		case len(parts) == 0 && key == contentKey:
			o.SetText(key, "")
		case len(parts) == 0:
			o.Delete(key)
		case key == callsKey:
			o.Set(key, ollamaCalls(w, parts))
		default:
			o.SetText(key, join(parts).Text)
		}
	}
	w.add(d.item, o.String())
}

// ollamaKeys gives the member of a message that holds each kind of part, other than content.
var ollamaKeys = map[winnow.Kind]string{winnow.KindReasoning: thinkingKey, winnow.KindMedia: imagesKey, winnow.KindCall: callsKey}

func ollamaCalls(w *writer, parts []piece) string {
	calls := make([]string, len(parts))
	for i, p := range parts {
		function := p.base.Get("function").Edit().SetText("name", p.Name)
		w.setArguments(function, "arguments", p, false)
		calls[i] = p.base.Edit().SetOptional("id", p.ID).Set("function", function.String()).String()
	}
	return rawjson.List(calls...)
}

func ollamaResult(w *writer, p piece) string {
	o, name := p.base.Edit(), p.Name
	if !p.base.Present() {
		// Ids are optional, so a chat template may have only the name to pair the result by.
		call, _ := w.callOf(p)
		o, name = o.SetText("role", "tool"), cmp.Or(name, call.Name)
	}
	if o.SetOptional("tool_name", name).SetOptional("tool_call_id", p.ID); !p.sameOutput() {
		setOllamaImages(w, o.SetText(contentKey, p.Text), p)
	}
	return o.String()
}

// setOllamaImages writes the media of the parts as a message's images.
func setOllamaImages(w *writer, o *rawjson.Object, parts ...piece) {
	var images []string
	for _, p := range parts {
		for _, m := range p.Media {
			if !isImage(m) || m.Data == "" && !p.intact {
				w.fail(p, "Ollama takes no media but images in base64")
			}
			images = append(images, rawjson.Quote(m.Data))
		}
	}
	if images == nil {
		o.Delete(imagesKey)
	} else {
		o.Set(imagesKey, rawjson.List(images...))
	}
}
