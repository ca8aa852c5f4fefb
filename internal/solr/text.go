package solr

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"time"
)

// AppendText appends a scalar value as Solr spells it in text. Containers
// append nothing.
func AppendText(dst []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return append(dst, v...)
	case bool:
		return strconv.AppendBool(dst, v)
	case int8:
		return strconv.AppendInt(dst, int64(v), 10)
	case int16:
		return strconv.AppendInt(dst, int64(v), 10)
	case int32:
		return strconv.AppendInt(dst, int64(v), 10)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case float32:
		return appendJavaFloat(dst, float64(v), 32)
	case float64:
		return appendJavaFloat(dst, v, 64)
	case time.Time:
		return appendInstant(dst, v)
	case []byte:
		return base64.StdEncoding.AppendEncode(dst, v)
	case Enum:
		return append(dst, v.Label...)
	}
	return dst
}

// Text is AppendText as a string.
func Text(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	return string(AppendText(nil, value))
}

// TypeName returns the name of a value's type: its element in XML, and its
// "type" under json.nl=arrntv.
func TypeName(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "bool"
	case int8, int16, int32:
		return "int"
	case int64:
		return "long"
	case float32:
		return "float"
	case float64:
		return "double"
	case time.Time:
		return "date"
	case []any:
		return "arr"
	case Object, NamedList, Map:
		return "lst"
	case *Document:
		return "doc"
	case *DocumentList:
		return "result"
	case Raw:
		return "raw"
	}
	return "str"
}

// appendJavaFloat matches Float.toString and Double.toString. Clients with
// loose typing tell a float from an integer by its decimal point.
func appendJavaFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	var scratch [32]byte
	if abs := math.Abs(f); abs == 0 || abs >= 1e-3 && abs < 1e7 {
		if f == math.Trunc(f) {
			return strconv.AppendFloat(dst, f, 'f', 1, bits)
		}
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	digits := strconv.AppendFloat(scratch[:0], f, 'e', -1, bits)
	if bytes.IndexByte(digits, '.') < 0 {
		// Java writes two digits at least, and the second is not always 0.
		digits = strconv.AppendFloat(scratch[:0], f, 'e', 1, bits)
	}
	mantissa, exponent, _ := bytes.Cut(digits, []byte("e"))
	dst = append(append(dst, mantissa...), 'E')
	if exponent[0] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(exponent[1:], "0")...)
}

// appendInstant matches Instant.toString at Solr's millisecond precision.
func appendInstant(dst []byte, t time.Time) []byte {
	t = t.UTC()
	if t.Year() > 9999 {
		dst = append(dst, '+')
	}
	if t.Nanosecond() == 0 {
		return t.AppendFormat(dst, "2006-01-02T15:04:05Z")
	}
	return t.AppendFormat(dst, "2006-01-02T15:04:05.000Z")
}
