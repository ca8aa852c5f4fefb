package javabin

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
)

// maxDepth is far above any real reply, and keeps garbage off the stack.
const maxDepth = 500

var errTruncated = errors.New("unexpected end")

// Decode reads one value that fills data. Its strings share data's memory.
func Decode(data string) (any, error) {
	d := decoder{data: data, unclaimed: len(data)}
	if d.byte() != version {
		return nil, errors.New("javabin: not version 2 of the format")
	}
	value := d.value()
	if d.err == nil && d.pos < len(data) {
		d.fail(errors.New("data after the end"))
	}
	if d.err != nil {
		return nil, fmt.Errorf("javabin: %w", d.err)
	}
	return value, nil
}

// decoder keeps its first error and reads zeros from then on, so that callers
// check once.
type decoder struct {
	data   string
	pos    int
	depth  int
	shared []string
	// unclaimed is how many more elements containers may announce. Each takes
	// at least a byte, so this ties allocation to the input's size.
	unclaimed int
	err       error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = fmt.Errorf("at byte %d: %w", d.pos, err)
	}
	d.pos, d.unclaimed = len(d.data), 0
}

func (d *decoder) take(n int) string {
	if n > len(d.data)-d.pos {
		d.fail(errTruncated)
		return ""
	}
	d.pos += n
	return d.data[d.pos-n : d.pos]
}

func (d *decoder) byte() byte {
	if d.pos == len(d.data) {
		d.fail(errTruncated)
		return 0
	}
	d.pos++
	return d.data[d.pos-1]
}

func (d *decoder) accept(tag byte) bool {
	if d.pos < len(d.data) && d.data[d.pos] == tag {
		d.pos++
		return true
	}
	return false
}

func (d *decoder) fixed(size int) (n uint64) {
	bytes := d.take(size)
	for i := range len(bytes) {
		n = n<<8 | uint64(bytes[i])
	}
	return n
}

func (d *decoder) varint() (n uint64) {
	for shift := 0; shift < 64; shift += 7 {
		b := d.byte()
		n |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
	d.fail(errors.New("a number is too long"))
	return 0
}

func (d *decoder) length() int {
	n := d.varint()
	if n > uint64(len(d.data)) {
		d.fail(errTruncated)
		return 0
	}
	return int(n)
}

func (d *decoder) size(tag byte) int {
	if tag&sizeMask < sizeMask {
		return int(tag & sizeMask)
	}
	return sizeMask + d.length()
}

func (d *decoder) claim(elements int) int {
	if elements > d.unclaimed {
		d.fail(errTruncated)
		return 0
	}
	d.unclaimed -= elements
	return elements
}

func (d *decoder) smallNumber(tag byte) uint64 {
	n := uint64(tag & numberMask)
	if tag&numberMore != 0 {
		n |= d.varint() << 4
	}
	return n
}

func (d *decoder) value() any {
	if d.depth++; d.depth > maxDepth {
		d.fail(errors.New("nested too deeply"))
		return nil
	}
	value := d.tagged(d.byte())
	d.depth--
	return value
}

func (d *decoder) tagged(tag byte) any {
	switch tag & kindMask {
	case tagString:
		return d.take(d.size(tag))
	case tagSharedString:
		return d.sharedString(tag)
	case tagSmallInt:
		return int32(d.smallNumber(tag))
	case tagSmallLong:
		return int64(d.smallNumber(tag))
	case tagArray:
		return d.array(d.size(tag), d.value)
	case tagObject:
		return d.entries(d.size(tag))
	case tagNamedList:
		return solr.NamedList(d.entries(d.size(tag)))
	}
	switch tag {
	case tagNull:
		return nil
	case tagTrue, tagFalse:
		return tag == tagTrue
	case tagDate:
		return time.UnixMilli(int64(d.fixed(8))).UTC()
	case tagBytes:
		return []byte(d.take(d.length()))
	case tagMap:
		return solr.Map(d.entries(d.length()))
	case tagMapEntry:
		return solr.Map(d.entries(1))
	case tagMapIterator:
		entries := solr.Map{}
		for d.err == nil && !d.accept(tagEnd) {
			entries = append(entries, solr.Entry{Name: d.name(), Value: d.value()})
		}
		return entries
	case tagIterator:
		items := []any{}
		for d.err == nil && !d.accept(tagEnd) {
			items = append(items, d.value())
		}
		return items
	case tagPrimitiveArray:
		element := d.byte()
		return d.array(d.length(), func() any { return d.number(element) })
	case tagEnum:
		return solr.Enum{Ordinal: d.expect[int32](d.value()), Label: solr.Text(d.value())}
	case tagDocument:
		return d.document()
	case tagDocumentList:
		return d.documentList()
	}
	return d.number(tag)
}

func (d *decoder) number(tag byte) any {
	switch tag {
	case tagByte:
		return int8(d.fixed(1))
	case tagShort:
		return int16(d.fixed(2))
	case tagInt:
		return int32(d.fixed(4))
	case tagLong:
		return int64(d.fixed(8))
	case tagFloat:
		return math.Float32frombits(uint32(d.fixed(4)))
	case tagDouble:
		return math.Float64frombits(d.fixed(8))
	}
	d.fail(fmt.Errorf("unknown tag %d", tag))
	return nil
}

// name reads the name of an entry, which is nearly always a shared string.
func (d *decoder) name() string {
	if d.pos < len(d.data) && d.data[d.pos]&kindMask == tagSharedString {
		return d.sharedString(d.byte())
	}
	if d.accept(tagNull) {
		return solr.NoName
	}
	return solr.Text(d.value())
}

// sharedString reads a string that is spelt out once and numbered after that.
func (d *decoder) sharedString(tag byte) string {
	number := d.size(tag)
	if number > len(d.shared) {
		d.fail(errors.New("a reference to an unknown string"))
		return ""
	}
	if number > 0 {
		return d.shared[number-1]
	}
	if tag = d.byte(); tag&kindMask != tagString {
		d.fail(errors.New("a shared string is not a string"))
	}
	text := d.take(d.size(tag))
	if d.shared == nil {
		d.shared = make([]string, 0, 12) // Enough for most replies.
	}
	d.shared = append(d.shared, text)
	return text
}

func (d *decoder) array(size int, element func() any) []any {
	items := make([]any, d.claim(size))
	for i := range items {
		items[i] = element()
	}
	return items
}

func (d *decoder) entries(size int) solr.Object {
	entries := make(solr.Object, d.claim(size))
	for i := range entries {
		entries[i] = solr.Entry{Name: d.name(), Value: d.value()}
	}
	return entries
}

func (d *decoder) document() *solr.Document {
	size := d.claim(d.size(d.byte()))
	doc := &solr.Document{Fields: make(solr.Object, 0, size)}
	for range size {
		if d.pos < len(d.data) && d.data[d.pos] == tagDocument {
			doc.Children = append(doc.Children, d.expect[*solr.Document](d.value()))
		} else {
			doc.Fields = append(doc.Fields, solr.Entry{Name: d.name(), Value: d.value()})
		}
	}
	return doc
}

func (d *decoder) documentList() *solr.DocumentList {
	head := d.expect[[]any](d.value())
	if len(head) < 4 {
		d.fail(errors.New("a document list lacks its counts"))
		return nil
	}
	list := &solr.DocumentList{
		NumFound:      d.expect[int64](head[0]),
		Start:         d.expect[int64](head[1]),
		NumFoundExact: head[3] != false,
	}
	if maxScore, ok := head[2].(float32); ok {
		list.MaxScore = &maxScore
	}
	docs := d.expect[[]any](d.value())
	list.Docs = make([]*solr.Document, len(docs))
	for i, doc := range docs {
		list.Docs[i] = d.expect[*solr.Document](doc)
	}
	return list
}

func (d *decoder) expect[T any](value any) T {
	typed, ok := value.(T)
	if !ok {
		d.fail(fmt.Errorf("found %T in place of %T", value, typed))
	}
	return typed
}
