package spell

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

// maxScanned bounds a shard's answer to a scan.
const maxScanned = 10_000

// Steering are the parameters that the gateway sets on a shard.
var Steering = []string{
	"spellcheck.dictionary", "spellcheck.count", "spellcheck.alternativeTermCount", "spellcheck.onlyMorePopular",
	"spellcheck.extendedResults", "spellcheck.collate",
}

type term struct{ field, text string }

// subject is a token's text as one checker sees it.
type subject struct {
	checker *checker
	text    string
}

// shard is what one shard has told.
type shard struct {
	docs  int64
	freqs map[term]int64
	// holds has terms whose frequency is only known to be above 0.
	holds map[term]bool
	asked map[*checker]bool
	// lists are the shard's own suggestions, best first, or what a scan found.
	lists   map[subject][]string
	scanned map[subject]bool
	// isClosed means that it ran out of time, and is asked nothing more.
	isClosed bool
}

// Question is a follow-up request to one shard.
type Question struct {
	Shard  int
	Params solr.Params
	// NeedsQuery means that the shard must be sent the caller's q.
	NeedsQuery bool
	Read       func(reply solr.Object) error
}

// First returns what the shards are asked with their top ids.
func (r *Request) First() solr.Params {
	params := r.listParams(r.first, r.mode != whenAbsent)
	needsSize := func(c *checker) bool { return c.threshold > 0 || c.class == direct && r.mode != whenAbsent }
	if slices.ContainsFunc(r.checkers, needsSize) {
		maps.Copy(params, solr.Params{"terms": {"true"}, "terms.stats": {"true"}, "terms.fl": {r.first.field}, "terms.list": {"_"}})
	}
	return params
}

// listLength is how many suggestions a shard is asked for. The direct checker finds
// them all in any case, and a list with room to spare shows that none is missing.
func (r *Request) listLength(c *checker) int {
	if c.class == direct {
		return max(r.count, r.alternatives) + 30
	}
	return max(r.count, r.alternatives, leastIndexed) + 5
}

// listParams with forAll has a shard list even the tokens that it holds.
func (r *Request) listParams(c *checker, forAll bool) solr.Params {
	params, length := r.passed.Clone(), strconv.Itoa(r.listLength(c))
	params.Set(Section, "true")
	params.Set("spellcheck.dictionary", c.name)
	params.Set("spellcheck.count", length)
	params.Set("spellcheck.alternativeTermCount", "0")
	if forAll {
		params.Set("spellcheck.alternativeTermCount", length)
	}
	params.Set("spellcheck.onlyMorePopular", strconv.FormatBool(c.class == indexBased && r.mode == morePopular))
	params.Set("spellcheck.extendedResults", "true")
	params.Set("spellcheck.collate", "false")
	return params
}

// Add takes a shard's reply to the first phase. Shards are numbered in this order.
func (m *Merge) Add(reply solr.Object) error {
	s := &shard{
		docs:  integer(solr.Entries(reply.Get("indexstats")).Get("numDocs")),
		freqs: map[term]int64{}, holds: map[term]bool{}, asked: map[*checker]bool{}, lists: map[subject][]string{}, scanned: map[subject]bool{},
	}
	m.shards, m.docs = append(m.shards, s), m.docs+s.docs
	return m.readLists(s, m.first, reply)
}

// Close notes that a shard ran out of time.
func (m *Merge) Close(shard int) { m.shards[shard].isClosed = true }

func (m *Merge) readLists(s *shard, c *checker, reply solr.Object) error {
	s.asked[c] = true
	section := solr.Entries(reply.Get(Section))
	if section == nil {
		return nil // The text has no tokens, or the shard had no time.
	}
	texts, _ := section.Get("originalTerms").([]any)
	if m.tokens == nil {
		for _, text := range texts {
			m.tokens = append(m.tokens, &token{text: solr.Text(text), start: unlocated})
		}
	}
	if len(texts) == 0 || !slices.EqualFunc(texts, m.tokens, func(text any, t *token) bool { return text == t.text }) {
		return errDictionary
	}
	if m.hasEnoughHits() {
		return nil
	}
	entries := solr.Entries(section.Get("suggestions"))
	for _, t := range m.tokens {
		if len(entries) == 0 || entries[0].Name != t.text {
			s.holds[term{c.field, t.text}] = true
			continue
		}
		entry := solr.Entries(entries[0].Value)
		entries = entries[1:]
		t.start, t.end = int(integer(entry.Get("startOffset"))), int(integer(entry.Get("endOffset")))
		s.freqs[term{c.field, t.text}] = integer(entry.Get("origFreq"))
		suggestions, _ := entry.Get("suggestion").([]any)
		list := make([]string, len(suggestions))
		for i, suggestion := range suggestions {
			list[i], _ = solr.Entries(suggestion).Get("word").(string)
			s.freqs[term{c.field, list[i]}] = integer(solr.Entries(suggestion).Get("freq"))
		}
		s.lists[subject{c, t.text}] = list
	}
	return nil
}

func integer(value any) int64 {
	if n, is := value.(int32); is {
		return int64(n)
	}
	n, _ := value.(int64)
	return n
}

func (m *Merge) listQuestion(i int, c *checker, forAll bool) Question {
	return Question{Shard: i, Params: m.listParams(c, forAll), NeedsQuery: m.isQuery, Read: func(reply solr.Object) error {
		return m.readLists(m.shards[i], c, reply)
	}}
}

// lookUp asks for the frequencies of terms.
func (m *Merge) lookUp(i int, terms map[term]bool) Question {
	fields, texts := map[string]bool{}, map[string]bool{}
	for t := range terms {
		fields[t.field], texts[t.text] = true, true
	}
	params := solr.Params{
		"terms": {"true"}, "terms.fl": slices.Sorted(maps.Keys(fields)), "terms.list": {solr.JoinList(slices.Sorted(maps.Keys(texts)))},
	}
	return Question{Shard: i, Params: params, Read: func(reply solr.Object) error {
		for t := range terms {
			m.shards[i].freqs[t] = 0
		}
		_, err := m.shards[i].readTerms(reply)
		return err
	}}
}

// scan asks for the terms that a shard's direct checker may have kept to itself:
// those of about the word's length, with few letters that the word lacks.
func (m *Merge) scan(i int, of subject) Question {
	c, letters := of.checker, []rune(of.text)
	var set strings.Builder
	for _, letter := range letters {
		fmt.Fprintf(&set, `\x{%x}`, letter)
	}
	pattern := fmt.Sprintf(`(?s)(?=.{%d,%d}\z)[%[3]s]*+(?:.[%[3]s]*+){0,%[4]d}`,
		max(0, len(letters)-c.maxEdits), len(letters)+c.maxEdits, set.String(), c.maxEdits)
	params := solr.Params{
		"terms": {"true"}, "terms.fl": {c.field}, "terms.prefix": {string(letters[:min(c.minPrefix, len(letters))])},
		"terms.regex": {pattern}, "terms.sort": {"index"}, "terms.limit": {strconv.Itoa(maxScanned)},
	}
	return Question{Shard: i, Params: params, Read: func(reply solr.Object) (err error) {
		s := m.shards[i]
		s.scanned[of] = true
		if s.lists[of], err = s.readTerms(reply); len(s.lists[of]) == maxScanned {
			return errTooLarge
		}
		return err
	}}
}

func (s *shard) readTerms(reply solr.Object) (texts []string, err error) {
	if reply.Get("terms") == nil {
		return nil, errDictionary
	}
	for _, field := range solr.Entries(reply.Get("terms")) {
		for _, entry := range solr.Entries(field.Value) {
			s.freqs[term{field.Name, entry.Name}] = integer(entry.Value)
			texts = append(texts, entry.Name)
		}
	}
	return texts, nil
}
