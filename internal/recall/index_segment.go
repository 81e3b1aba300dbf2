package recall

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sort"
	"strconv"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

// errDamaged says that a note of the index is missing or cannot be read.
var errDamaged = errors.New("the index is damaged")

// segment is the index of some texts. It is saved as a directory, which every search reads, and as
// sheets, of which a search reads a few. It never changes once it is saved.
type segment struct {
	// ref is the reference of the directory.
	ref string
	// replaces lists the directories that this one makes needless. All are of earlier generations.
	replaces []string
	// inherited is the size in bytes of the notes of the segments that were merged into this one.
	inherited int

	texts []row
	// lengths has the size in bytes of each passage of each text, in order.
	lengths []uint16
	pages   []page

	// The records of a segment are the buckets of its postings, and then those of its filter.
	shape  Shape
	sheets []sheet

	// textBytes and noteBytes are the sizes of the texts and of this segment's own notes.
	textBytes, noteBytes int
}

// row is a text in a segment. Media has a row with no passages, so that it is read only once.
type row struct {
	id id
	// first and end bound the numbers of its passages.
	first, end int32
	// start and size place it among the segment's texts, in bytes.
	start, size int
}

// sheet describes a note that holds a run of records, each after its length.
type sheet struct {
	// end is the number of the record after its last.
	end, size int
	sum       uint32
}

func (s *segment) sheetRef(n int) string { return archive.Postings.Ref(s.ref + strconv.Itoa(n)) }

// builder makes a segment.
type builder struct {
	segment
	splitter plaintext.TermSplitter
	postings postingsBuilder
	filter   filter
}

func (b *builder) add(id id, raw string) {
	if archive.IsMedia(raw) {
		raw = ""
	}
	text, first := plaintext.PassagesOf(raw), len(b.lengths)
	for from, to := range text.All() {
		b.splitter.Each(text.Readable(raw[from:to]), func(term string) { b.postings.Add(termKeyOf(term), len(b.lengths)) })
		b.lengths = append(b.lengths, uint16(to-from))
	}
	b.filter.add(plaintext.Fold(raw))
	b.texts = append(b.texts, row{id, int32(first), int32(len(b.lengths)), b.textBytes, len(raw)})
	b.textBytes += len(raw)
}

// Sheets grow with their segment, between these sizes in bytes. Small ones make a search read
// less, and large ones make a store keep fewer files or keys.
const (
	leastSheet, mostSheet = 2 << 10, 16 << 10
	textPerSheetByte      = 128
)

// finish returns the segment and its notes.
func (b *builder) finish() (*segment, map[string]string) {
	s := b.segment
	var records [][]byte
	s.shape, records = b.postings.Pack(len(s.lengths))
	records = append(records, b.filter.records()...)

	var sheets []string
	var data []byte
	for i, record := range records {
		data = append(binary.AppendUvarint(data, uint64(len(record))), record...)
		if len(data) >= min(max(s.textBytes/textPerSheetByte, leastSheet), mostSheet) || i == len(records)-1 {
			s.sheets = append(s.sheets, sheet{i + 1, len(data), crc32.ChecksumIEEE(data)})
			sheets, data = append(sheets, string(data)), data[:0]
		}
	}
	directory := s.encode()
	s.ref = directoryRef(directory, s.replaces)
	s.measure(directory)
	notes := map[string]string{s.ref: directory}
	for i, text := range sheets {
		notes[s.sheetRef(i)] = text
	}
	return &s, notes
}

// measure sets noteBytes.
func (s *segment) measure(directory string) {
	s.noteBytes = len(s.ref) + len(directory)
	for _, sheet := range s.sheets {
		s.noteBytes += len(s.ref) + sheet.size
	}
}

// probed is a segment with what it holds for one query.
type probed struct {
	*segment
	// lists has a list for each term, with the passages numbered as in the segment.
	lists [][]Posting
	// blocks lists where the exact string may start.
	blocks []int
}

// probe looks a query up in a segment, whose sheets it reads through get.
func (s *segment) probe(ctx context.Context, q indexQuery, get func(context.Context, string) (string, error)) (*probed, error) {
	r := recordReader{segment: s, get: get, read: map[int]string{}}
	p := &probed{segment: s, lists: make([][]Posting, len(q.Terms))}
	for i, term := range q.Terms {
		key := termKeyOf(term)
		bucket, err := r.record(ctx, s.shape.Bucket(key))
		if err != nil {
			return nil, err
		}
		var ok bool
		if p.lists[i], ok = s.shape.Find(bucket, key); !ok {
			return nil, errDamaged
		}
	}
	if q.Exact == "" {
		return p, nil
	}
	var err error
	p.blocks, err = blocksWith(plaintext.Fold(q.Exact), s.textBytes, func(word int) (string, error) { return r.record(ctx, s.shape.Buckets+word) })
	return p, err
}

// recordReader reads the records of a segment, and fetches no sheet twice.
type recordReader struct {
	*segment
	get  func(context.Context, string) (string, error)
	read map[int]string
}

func (r recordReader) record(ctx context.Context, n int) (string, error) {
	at := sort.Search(len(r.sheets), func(i int) bool { return r.sheets[i].end > n })
	if at == len(r.sheets) {
		return "", errDamaged
	}
	text, ok := r.read[at]
	if !ok {
		var err error
		if text, err = r.get(ctx, r.sheetRef(at)); err != nil && !errors.Is(err, archive.ErrNotFound) {
			return "", err
		}
		if err != nil || crc32.ChecksumIEEE([]byte(text)) != r.sheets[at].sum {
			return "", errDamaged
		}
		r.read[at] = text
	}
	if at > 0 {
		n -= r.sheets[at-1].end
	}
	d := decoder{rest: text}
	for ; n > 0 && !d.failed; n-- {
		d.text()
	}
	if record := d.text(); !d.failed {
		return record, nil
	}
	return "", errDamaged
}
