package compare

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"iter"
	"os"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLineBytes is far above the 10 KiB at which Solr cuts its own lines.
const maxLineBytes = 1 << 20

// Log is the files to replay, read once and a line at a time.
type Log struct {
	names []string
	stdin io.Reader
	// size is -1 if it is not known, and read is how much of it is behind.
	size int64
	read atomic.Int64
}

// Open checks that the files are there. The name "-" stands for stdin.
func Open(names []string, stdin io.Reader) (*Log, error) {
	log := &Log{names: names, stdin: stdin}
	isSized := true
	for _, name := range names {
		if name == "-" {
			isSized = false
			continue
		}
		info, err := os.Stat(name)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			return nil, fmt.Errorf("%s is a folder: name the logs in it", name)
		}
		log.size += info.Size()
		isSized = isSized && info.Mode().IsRegular()
	}
	if !isSized {
		log.size = -1
	}
	return log, nil
}

// place is where a request was read.
type place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// entry is a line, with its request or why it has none.
type entry struct {
	place
	request
	skip skip
}

// entries ends after an error.
func (l *Log) entries() iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		for _, name := range l.names {
			goesOn := true
			err := l.readFile(name, func(e entry) bool {
				goesOn = yield(e, nil)
				return goesOn
			})
			if err != nil && goesOn {
				yield(entry{}, fmt.Errorf("%s: %w", name, err))
			}
			if err != nil || !goesOn {
				return
			}
		}
	}
}

func (l *Log) readFile(name string, yield func(entry) bool) error {
	source := l.stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	text, err := decode(countingReader{source, &l.read})
	if err != nil {
		return err
	}
	var splitter lineSplitter
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(splitter.split)
	var p parser
	for number := 1; lines.Scan(); number++ {
		// What a failed read leaves is half a line, and so half a query.
		if lines.Err() != nil && splitter.wasUnended {
			break
		}
		e := entry{place: place{name, number}, skip: skipCutShort}
		if !splitter.wasTooLong {
			e.request, e.skip = p.parse(lines.Text())
		}
		if e.skip != skipBlank && !yield(e) {
			return nil
		}
	}
	return lines.Err()
}

// decode undoes gzip, and follows a byte order mark.
func decode(source io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(source)
	source = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if source, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop)), nil
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}

// lineSplitter takes LF, CRLF or CR for a line's end, and passes over the start
// of a line that does not fit the buffer.
type lineSplitter struct {
	// wasTooLong and wasUnended describe the last line.
	wasTooLong, wasUnended bool
	isDropping, isAfterCR  bool
}

func (s *lineSplitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	if s.isAfterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	length := bytes.IndexAny(data[start:], "\r\n")
	switch {
	case length >= 0:
		end := start + length
		*s = lineSplitter{wasTooLong: s.isDropping, isAfterCR: data[end] == '\r'}
		return end + 1, data[start:end], nil
	case atEOF && len(data) > start:
		*s = lineSplitter{wasTooLong: s.isDropping, wasUnended: true}
		return len(data), data[start:], nil
	case len(data) >= maxLineBytes:
		// One byte stays, so that the line is seen even if the file ends here.
		s.isDropping, s.isAfterCR = true, false
		return len(data) - 1, nil, nil
	}
	return 0, nil, nil
}
