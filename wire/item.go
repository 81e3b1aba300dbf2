package wire

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/rawjson"
)

// item is a message as it was decoded, and it serves as that message's Data. Callers get copies of
// its values, so a comparison with the item finds every edit, even one that was made in place.
type item struct {
	format *format
	index  int
	value  rawjson.Value
	role   winnow.Role
	// name is the speaker's name, in a format that has a place for one.
	name   string
	blocks []block
	// shared has copies of the parts of the blocks, under [Options.ReadOnly].
	shared []winnow.Part
	// sources are what a reply could cite in it.
	sources []source
	// lifetime is the longest that any of its cache marks asks for, or 0 if it has none.
	lifetime time.Duration
	// rewritten is how it was last written with other texts.
	rewritten atomic.Pointer[rewrite]
	traits    traits
}

// traits is a set of facts about a message. A body has the traits that any of its messages has.
type traits uint8

const (
	// isRemote says that the message refers to something that the server holds.
	isRemote traits = 1 << iota
	// isPassing says that the model sees it only until the user's next message.
	isPassing
	// hasCalls says that it has a call or a result, and hasAction that it is a reply which writes a call as text.
	hasCalls
	hasAction
	hasCitations
	// hasMark says that it has one of Anthropic's or Bedrock's cache marks, and hasBreakpoint one of OpenAI's.
	hasMark
	hasBreakpoint
)

func (t traits) has(trait traits) bool { return t&trait != 0 }

func (t *traits) addIf(holds bool, trait traits) {
	if holds {
		*t |= trait
	}
}

// block is a part as it was decoded, and it serves as that part's Data.
type block struct {
	item  *item
	index int
	value rawjson.Value
	// key is the member of the message that holds the part, or wholeItem.
	key  string
	part winnow.Part
	// marks are the cache marks on the block and inside it. For Bedrock, they are the cache points
	// that follow it.
	marks []rawjson.Value
	// parted says that the value also holds framed texts, which are the blocks after this one.
	// Those have no value of their own.
	parted bool
}

const (
	contentKey = "content"
	// wholeItem is the key of a part that is an entry of the list by itself.
	wholeItem = ""
)

func (it *item) add(key string, v rawjson.Value, p winnow.Part) {
	it.blocks = append(it.blocks, block{item: it, index: len(it.blocks), value: v, key: key, part: p})
}

// addContent adds the parts of content that is a string or a list of blocks.
func (it *item) addContent(key string, read func(rawjson.Value) winnow.Part) error {
	content := it.value.Get(key)
	switch {
	case content.IsString():
		it.addParted(key, content, textPart(content))
	case content.Present() && !content.IsArray() && !content.IsObject():
		return fmt.Errorf("its %q is neither a string nor a list", key)
	}
	it.blocks = slices.Grow(it.blocks, content.Len())
	for v := range content.Elements() {
		if !v.IsObject() {
			return fmt.Errorf("part %d is not an object", len(it.blocks))
		}
		it.addParted(key, v, read(v))
	}
	return nil
}

// setRole reads the role, which must be one of those that the format knows.
func (it *item) setRole(known ...string) error {
	return it.setRoleNamed(it.value.Get("role").Text(), known...)
}

func (it *item) setRoleNamed(name string, known ...string) error {
	if !slices.Contains(known, name) {
		return fmt.Errorf("its role is %.40q, not one of %q", name, known)
	}
	switch name {
	case "system", "developer":
		it.role = winnow.RoleSystem
	case "assistant", "model":
		it.role = winnow.RoleAssistant
	case "tool", "function":
		it.role = winnow.RoleTool
	default:
		it.role = winnow.RoleUser
	}
	return nil
}

// seal finishes an item after it has been read. The item does not change afterwards.
func (it *item) seal() *item {
	it.traits.addIf(it.format.textType != "" && breakpointIn(it.value).Present(), hasBreakpoint)
	if c := it.format.citing; c != nil {
		sources, cites := c.in(it.value)
		it.sources = sources
		it.traits.addIf(cites, hasCitations)
	}
	for i := range it.blocks {
		p := &it.blocks[i].part
		p.Data = &it.blocks[i]
		it.lifetime = max(it.lifetime, lifetimeOf(it.blocks[i].marks...))
		it.traits.addIf(p.Kind == winnow.KindCall || p.Kind == winnow.KindResult, hasCalls)
		if it.role == winnow.RoleAssistant && p.Kind == winnow.KindText && !it.traits.has(hasAction) {
			_, acts := tooluse.ActionIn(p.Text)
			it.traits.addIf(acts, hasAction)
		}
	}
	it.traits.addIf(it.lifetime > 0, hasMark)
	return it
}

// messagesOf returns the items as messages. Unless they may share the items' parts, they get copies.
// The first of them are known already.
func messagesOf(items []*item, known []winnow.Message, share bool) []winnow.Message {
	total := 0
	for i := 0; i < len(items) && !share; i++ {
		total += len(items[i].blocks)
	}
	messages, parts := make([]winnow.Message, len(items)), make([]winnow.Part, 0, total)
	for i := copy(messages, known); i < len(items); i++ {
		m, it := &messages[i], items[i]
		if m.Role, m.Name, m.Data, m.Parts = it.role, it.name, it, it.shared; !share {
			parts = it.appendParts(parts)
			m.Parts, parts = slices.Clip(parts), parts[len(parts):]
		}
	}
	return messages
}

func (it *item) appendParts(parts []winnow.Part) []winnow.Part {
	for i := range it.blocks {
		parts = append(parts, it.blocks[i].part)
		parts[len(parts)-1].Media = slices.Clone(it.blocks[i].part.Media)
	}
	return parts
}

// itemOf returns the item that m was decoded from, or nil if m was not decoded in this format.
func (f *format) itemOf(m *winnow.Message) *item {
	if it, ok := m.Data.(*item); ok && it.format == f {
		return it
	}
	return nil
}

// blockOf returns the block that p was decoded from. It returns nil if p was not decoded in this
// format, or has changed its kind since.
func (f *format) blockOf(p *winnow.Part) *block {
	if b, ok := p.Data.(*block); ok && b.item.format == f && b.part.Kind == p.Kind {
		return b
	}
	return nil
}

// matches reports whether m still says the same as the item, which may be nil.
func (it *item) matches(m *winnow.Message) bool {
	if it == nil || m.Role != it.role || len(m.Parts) != len(it.blocks) {
		return false
	}
	if it.format.speakers && hasSpeaker(it.role) && m.Name != it.name {
		return false
	}
	for i := range m.Parts {
		p, b := &m.Parts[i], &it.blocks[i]
		if from, ok := p.Data.(*block); ok && from != b || !b.matches(p) {
			return false
		}
	}
	return true
}

// matches reports whether p still says the same as the block. It ignores pins and archive
// references, for which a body has no place.
func (b *block) matches(p *winnow.Part) bool {
	q := &b.part
	return p.Kind == q.Kind && p.Text == q.Text && p.ID == q.ID && p.Name == q.Name &&
		p.Signature == q.Signature && p.Error == q.Error && slices.Equal(p.Media, q.Media)
}
