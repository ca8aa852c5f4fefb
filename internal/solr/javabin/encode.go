package javabin

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
)

// Append appends the encoding of a value of package solr.
func Append(dst []byte, value any) []byte {
	e := encoder{out: append(dst, version), shared: map[string]int{}}
	e.value(value)
	return e.out
}

type encoder struct {
	out    []byte
	shared map[string]int
}

func (e *encoder) value(value any) {
	switch v := value.(type) {
	case nil:
		e.out = append(e.out, tagNull)
	case bool:
		if v {
			e.out = append(e.out, tagTrue)
		} else {
			e.out = append(e.out, tagFalse)
		}
	case string:
		e.string(v)
	case int8:
		e.out = append(e.out, tagByte, byte(v))
	case int16:
		e.out = binary.BigEndian.AppendUint16(append(e.out, tagShort), uint16(v))
	case int32:
		if v >= 0 {
			e.smallNumber(tagSmallInt, uint64(v))
		} else {
			e.out = binary.BigEndian.AppendUint32(append(e.out, tagInt), uint32(v))
		}
	case int64:
		if uint64(v)>>56 == 0 {
			e.smallNumber(tagSmallLong, uint64(v))
		} else {
			e.out = binary.BigEndian.AppendUint64(append(e.out, tagLong), uint64(v))
		}
	case float32:
		e.out = binary.BigEndian.AppendUint32(append(e.out, tagFloat), math.Float32bits(v))
	case float64:
		e.out = binary.BigEndian.AppendUint64(append(e.out, tagDouble), math.Float64bits(v))
	case time.Time:
		e.out = binary.BigEndian.AppendUint64(append(e.out, tagDate), uint64(v.UnixMilli()))
	case []byte:
		e.out = append(binary.AppendUvarint(append(e.out, tagBytes), uint64(len(v))), v...)
	case []any:
		e.sized(tagArray, len(v))
		for _, item := range v {
			e.value(item)
		}
	case solr.Object:
		e.sized(tagObject, len(v))
		e.entries(v)
	case solr.NamedList:
		e.sized(tagNamedList, len(v))
		e.entries(v)
	case solr.Map:
		e.out = binary.AppendUvarint(append(e.out, tagMap), uint64(len(v)))
		e.entries(v)
	case solr.Enum:
		e.out = append(e.out, tagEnum)
		e.value(v.Ordinal)
		e.string(v.Label)
	case *solr.Document:
		e.document(v)
	case *solr.DocumentList:
		e.documentList(v)
	default:
		panic(fmt.Sprintf("javabin: %T is not a Solr value", value))
	}
}

func (e *encoder) sized(tag byte, size int) {
	if size < sizeMask {
		e.out = append(e.out, tag|byte(size))
		return
	}
	e.out = binary.AppendUvarint(append(e.out, tag|sizeMask), uint64(size-sizeMask))
}

func (e *encoder) smallNumber(tag byte, n uint64) {
	if n <= numberMask {
		e.out = append(e.out, tag|byte(n))
		return
	}
	e.out = binary.AppendUvarint(append(e.out, tag|numberMore|byte(n&numberMask)), n>>4)
}

func (e *encoder) string(s string) {
	e.sized(tagString, len(s))
	e.out = append(e.out, s...)
}

func (e *encoder) entries(entries []solr.Entry) {
	for _, entry := range entries {
		e.name(entry.Name)
		e.value(entry.Value)
	}
}

func (e *encoder) name(name string) {
	if name == solr.NoName {
		e.value(nil)
		return
	}
	number := e.shared[name]
	e.sized(tagSharedString, number)
	if number == 0 {
		e.string(name)
		e.shared[name] = len(e.shared) + 1
	}
}

func (e *encoder) document(doc *solr.Document) {
	e.out = append(e.out, tagDocument)
	e.sized(tagObject, len(doc.Fields)+len(doc.Children))
	e.entries(doc.Fields)
	for _, child := range doc.Children {
		e.document(child)
	}
}

func (e *encoder) documentList(list *solr.DocumentList) {
	var maxScore any
	if list.MaxScore != nil {
		maxScore = *list.MaxScore
	}
	e.out = append(e.out, tagDocumentList)
	e.value([]any{list.NumFound, list.Start, maxScore, list.NumFoundExact})
	e.sized(tagArray, len(list.Docs))
	for _, doc := range list.Docs {
		e.document(doc)
	}
}
