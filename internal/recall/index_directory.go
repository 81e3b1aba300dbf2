package recall

import (
	"fmt"
	"hash/crc32"
	"math"
	"strconv"
	"strings"

	"github.com/winnow/winnow/internal/archive"
)

// This file is the stored form of a directory.
//
// Its reference is the digit of its kind, the digit of the format, two digits for its generation,
// and then a hash. So a list of references shows which directories this release can read, and in
// which order to read them so as to skip those that have been replaced.

// directoryPrefix ends in the version of the format, which covers all that the packages terms,
// passage and postings decide too. Notes of any other version are ignored.
const directoryPrefix = string(archive.Directory) + "1"

func isDirectory(ref string) bool {
	return archive.Directory.Owns(ref) && strings.HasPrefix(ref, directoryPrefix)
}

func directoryRef(text string, replaces []string) string {
	generation := uint64(0)
	for _, ref := range replaces {
		earlier, _ := strconv.ParseUint(ref[len(directoryPrefix):][:2], 16, 8)
		generation = max(generation, min(earlier+1, math.MaxUint8))
	}
	head := fmt.Sprintf("%s%02x", directoryPrefix, generation)
	return head + archive.Directory.Ref(text)[len(head):]
}

// id is the reference of a removed text, as a number.
type id uint64

func idOf(ref string) (id, bool) {
	n, err := strconv.ParseUint(ref, 16, 64)
	return id(n), err == nil && archive.IsRef(ref)
}

func (i id) ref() string { return fmt.Sprintf("%0*x", archive.RefLen, uint64(i)) }

const idBytes, sumBytes = archive.RefLen / 2, 4

// encode returns the directory: its lists, each after its length, and then a checksum.
func (s *segment) encode() string {
	var e encoder
	e.number(s.inherited)
	e.number(len(s.replaces))
	for _, ref := range s.replaces {
		e.text(ref)
	}
	e.lengths(s.lengths)
	e.number(len(s.texts))
	for _, r := range s.texts {
		e.fixed(uint64(r.id), idBytes)
		e.number(int(r.end - r.first))
	}
	e.number(s.shape.Buckets)
	e.number(len(s.sheets))
	for _, sheet := range s.sheets {
		e.number(sheet.end)
		e.number(sheet.size)
		e.fixed(uint64(sheet.sum), sumBytes)
	}
	e.pages(s.pages)
	e.fixed(uint64(crc32.ChecksumIEEE(e.data)), sumBytes)
	return string(e.data)
}

func decodeSegment(ref, text string) (*segment, error) {
	body := text[:max(len(text)-sumBytes, 0)]
	if end := (decoder{rest: text[len(body):]}); uint32(end.fixed(sumBytes)) != crc32.ChecksumIEEE([]byte(body)) {
		return nil, errDamaged
	}
	d := decoder{rest: body}
	s := &segment{ref: ref, inherited: d.number()}
	s.replaces = make([]string, d.count())
	for i := range s.replaces {
		if s.replaces[i] = d.text(); !isDirectory(s.replaces[i]) {
			return nil, errDamaged
		}
	}
	s.lengths = d.lengths()
	s.texts = make([]row, d.count())
	first := 0
	for i := range s.texts {
		text, passages := id(d.fixed(idBytes)), d.number()
		if passages > len(s.lengths)-first {
			return nil, errDamaged
		}
		size := 0
		for _, length := range s.lengths[first : first+passages] {
			size += int(length)
		}
		s.texts[i] = row{text, int32(first), int32(first + passages), s.textBytes, size}
		first, s.textBytes = first+passages, s.textBytes+size
	}
	s.shape.Buckets, s.shape.Passages = d.number(), len(s.lengths)
	s.sheets = make([]sheet, d.count())
	for i := range s.sheets {
		s.sheets[i] = sheet{end: d.number(), size: d.number(), sum: uint32(d.fixed(sumBytes))}
	}
	if s.pages = d.pages(); d.failed || !s.shape.Valid() {
		return nil, errDamaged
	}
	s.measure(text)
	return s, nil
}

// pages writes each origin once, and then the pages, whose entries give their origin by its number.
func (e *encoder) pages(pages []page) {
	var origins, body encoder
	numbers := map[Origin]int{}
	body.number(len(pages))
	for _, p := range pages {
		body.text(p.ref)
		body.text(p.parent)
		body.number(len(p.entries))
		for _, entry := range p.entries {
			if _, ok := numbers[*entry.origin]; !ok {
				numbers[*entry.origin] = len(numbers)
				origins.text(string(entry.origin.Source))
				origins.text(entry.origin.Name)
			}
			body.fixed(uint64(entry.id), idBytes)
			body.number(numbers[*entry.origin])
			body.number(entry.step)
		}
	}
	e.number(len(numbers))
	e.data = append(append(e.data, origins.data...), body.data...)
}

func (d *decoder) pages() []page {
	origins := make([]Origin, d.count())
	for i := range origins {
		origins[i] = Origin{archive.Source(d.text()), d.text()}
	}
	pages := make([]page, d.count())
	for i := range pages {
		p := page{ref: d.text(), parent: d.text(), entries: make([]scopeEntry, d.count())}
		for j := range p.entries {
			text, origin, step := id(d.fixed(idBytes)), d.number(), d.number()
			if origin >= len(origins) {
				d.fail()
				return nil
			}
			p.entries[j] = scopeEntry{text, &origins[origin], step}
		}
		pages[i] = p
	}
	return pages
}
