package solr

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Scanner reads the tokens that Solr's small languages have in common: local
// parameters, field lists, sorts and lenient JSON.
type Scanner struct {
	Text string
	Pos  int
}

// Rest returns the unread text.
func (s *Scanner) Rest() string { return s.Text[s.Pos:] }

// Done skips white space and reports whether the text has ended.
func (s *Scanner) Done() bool {
	s.While(isSpace)
	return s.Pos == len(s.Text)
}

// Peek skips white space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	if s.Done() {
		return 0
	}
	return s.Text[s.Pos]
}

// Accept skips white space and consumes the token if it comes next.
func (s *Scanner) Accept(token string) bool {
	if s.Done() || !strings.HasPrefix(s.Rest(), token) {
		return false
	}
	s.Pos += len(token)
	return true
}

// While consumes the run of characters that keep holds for.
func (s *Scanner) While(keep func(rune) bool) string {
	start := s.Pos
	for s.Pos < len(s.Text) {
		r, size := utf8.DecodeRuneInString(s.Rest())
		if !keep(r) {
			break
		}
		s.Pos += size
	}
	return s.Text[start:s.Pos]
}

// Until consumes text up to white space or one of the stop characters.
func (s *Scanner) Until(stop string) string {
	return s.While(func(r rune) bool { return !isSpace(r) && !strings.ContainsRune(stop, r) })
}

// AtBoundary reports whether a list item ends here.
func (s *Scanner) AtBoundary() bool {
	next, size := utf8.DecodeRuneInString(s.Rest())
	return size == 0 || next == ',' || isSpace(next)
}

// Identifier skips white space and consumes a Java identifier that may also
// hold the extra characters after its first. It returns "" if there is none.
func (s *Scanner) Identifier(extra string) string {
	if s.Done() {
		return ""
	}
	if first, _ := utf8.DecodeRuneInString(s.Rest()); !unicode.IsLetter(first) && first != '_' {
		return ""
	}
	return s.While(func(r rune) bool { return IsNameChar(r) || strings.ContainsRune(extra, r) })
}

// IsNameChar reports whether r can be part of a Java identifier.
func IsNameChar(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// isSpace is Java's Character.isWhitespace, which leaves out no-break spaces.
func isSpace(r rune) bool {
	if r < utf8.RuneSelf {
		return r == ' ' || r >= '\t' && r <= '\r' || r >= 0x1c && r <= 0x1f
	}
	return unicode.IsSpace(r) && r != 0x85 && r != 0xa0 && r != 0x2007 && r != 0x202f
}

// AtQuote skips white space and reports whether a quoted string comes next.
func (s *Scanner) AtQuote() bool {
	next := s.Peek()
	return next == '"' || next == '\''
}

// Quoted consumes the string that AtQuote found and returns it unescaped.
func (s *Scanner) Quoted() (string, error) {
	quote := s.Text[s.Pos]
	var text []byte
	for s.Pos++; s.Pos < len(s.Text); {
		c := s.Text[s.Pos]
		switch {
		case c == quote:
			s.Pos++
			return string(text), nil
		case strings.HasPrefix(s.Rest(), `\u`):
			r, err := s.unicodeEscape()
			if err != nil {
				return "", err
			}
			text = utf8.AppendRune(text, r)
		case c == '\\' && s.Pos+1 < len(s.Text):
			text = append(text, unescaped(s.Text[s.Pos+1]))
			s.Pos += 2
		default:
			text = append(text, c)
			s.Pos++
		}
	}
	return "", errors.New("a quoted string does not end")
}

// unicodeEscape consumes \uXXXX, or the two that make a surrogate pair.
func (s *Scanner) unicodeEscape() (rune, error) {
	first, err := s.codeUnit()
	if err != nil || !utf16.IsSurrogate(first) {
		return first, err
	}
	second, err := s.codeUnit()
	if r := utf16.DecodeRune(first, second); err == nil && r != utf8.RuneError {
		return r, nil
	}
	return 0, errors.New("half a surrogate pair")
}

func (s *Scanner) codeUnit() (rune, error) {
	if rest := s.Rest(); len(rest) >= 6 && strings.HasPrefix(rest, `\u`) {
		if unit, err := strconv.ParseUint(rest[2:6], 16, 16); err == nil {
			s.Pos += 6
			return rune(unit), nil
		}
	}
	return 0, errors.New(`a bad \u escape`)
}

// Expression consumes a function, a $reference, a constant or a field name
// without interpreting it: up to its closing parenthesis, or to white space or
// a comma outside brackets and quotes.
func (s *Scanner) Expression() (string, error) {
	s.Done()
	start, depth := s.Pos, 0
	for s.Pos < len(s.Text) && (depth > 0 || !s.AtBoundary() && !strings.HasSuffix(s.Text[start:s.Pos], ")")) {
		switch s.Text[s.Pos] {
		case '"', '\'':
			if _, err := s.Quoted(); err != nil {
				return "", err
			}
			continue
		case '(', '{':
			depth++
		case ')', '}':
			depth--
		}
		s.Pos++
	}
	if depth != 0 || s.Pos == start {
		return "", errors.New("an incomplete expression")
	}
	return s.Text[start:s.Pos], nil
}
