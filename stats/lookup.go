package stats

import (
	"context"

	"github.com/solrgate/solrgate/cache"
)

// Counts of zero are remembered too. They are known only of what a shard was asked
// for by name: of a query's own terms, it leaves out those that do not score.

func (termCounts) Bytes() int { return 0 }

func (fieldCounts) Bytes() int { return 0 }

// lookup finds each shard's counts for some terms and their fields.
type lookup struct {
	*gathering
	// base starts the key of each entry.
	base  cache.Key
	terms []term
	// termEntries is nil until a field has no vocabulary.
	termEntries []cache.Entry[termCounts]
	fields      []countedField
}

type countedField struct {
	name       string
	counts     cache.Entry[fieldCounts]
	vocabulary cache.Entry[*vocabulary]
	// first and end are the places of its terms.
	first, end int
}

// lookUp takes sorted terms, and gives each shard its counts for them and their fields:
// those that are remembered if it has them all, and otherwise new ones.
func (g *gathering) lookUp(ctx context.Context, terms []term) (taken bool) {
	l := lookup{gathering: g, terms: terms}
	l.base = cache.NewKey(make([]byte, 0, 128), g.view).Text(g.collection().Name)
	// The uniqueKey is there so that only an empty shard has nothing to say.
	l.addField(g.schema().UniqueKey, 0, 0)
	for first, end := 0, 1; first < len(terms); end++ {
		if end == len(terms) || terms[end].field != terms[first].field {
			l.addField(terms[first].field, first, end)
			first = end
		}
	}

	hits := 0
	for place := range g.shards {
		s := &g.shards[place]
		if s.err == nil && g.Proof.Recall(ctx, place, g.source.staleness, func(mark cache.Mark) bool { return l.recall(mark, &s.counts) }) {
			s.replica, s.recalled = s.target.Replicas[0], true
			hits++
		} else {
			s.counts = counts{}
		}
	}
	g.source.termLookups.Count(ctx, hits, len(g.shards))
	return hits == len(g.shards) || l.ask(ctx)
}

func (l *lookup) addField(name string, first, end int) {
	f := countedField{name: name, counts: l.source.fields.Look(l.base.Text(name)), first: first, end: end}
	if end > first {
		f.vocabulary = l.source.vocabularies.Look(l.base.Text(name))
	}
	l.fields = append(l.fields, f)
}

func (l *lookup) termEntry(i int) *cache.Entry[termCounts] {
	if l.termEntries == nil {
		for _, t := range l.terms {
			l.termEntries = append(l.termEntries, l.source.terms.Look(l.base.Text(t.field).Text(t.text)))
		}
	}
	return &l.termEntries[i]
}

// recall leaves out the counts that are zero, as a shard does.
func (l *lookup) recall(mark cache.Mark, into *counts) bool {
	*into = newCounts()
	for i := range l.fields {
		f := &l.fields[i]
		numbers, found := f.counts.Peek(mark)
		if !found {
			return false
		}
		if numbers == (fieldCounts{}) {
			continue
		}
		into.fields[f.name] = numbers
		listed, _ := f.vocabulary.Peek(mark)
		for at := f.first; at < f.end; at++ {
			var known termCounts
			if listed.isListed() {
				known = listed.countsOf(l.terms[at].text)
			} else if known, found = l.termEntry(at).Peek(mark); !found {
				return false
			}
			if known.docs > 0 {
				into.terms[l.terms[at]] = known
			}
		}
	}
	return true
}

// ask is the round for the shards that were not recalled.
func (l *lookup) ask(ctx context.Context) (taken bool) {
	var termNames, fieldNames []string
	for _, t := range l.terms {
		termNames = append(termNames, t.encode())
	}
	for _, f := range l.fields {
		fieldNames = append(fieldNames, f.name)
	}
	params, marks := l.namesParams(l.collection(), termNames, fieldNames), l.marks(ctx)
	if !l.round(ctx, func(*shardState) string { return params }) || l.isBeyondEveryShard() {
		return false
	}
	for place := range l.shards {
		if l.shards[place].isWorthKeeping() && marks[place].Known() {
			l.fill(&l.shards[place], marks[place])
		}
	}
	for i := range l.termEntries {
		l.termEntries[i].Keep()
	}
	for i := range l.fields {
		l.fields[i].counts.Keep()
		l.fields[i].vocabulary.Keep()
	}
	return true
}

func (l *lookup) fill(s *shardState, mark cache.Mark) {
	for i := range l.fields {
		f := &l.fields[i]
		if _, found := f.counts.Peek(mark); !found {
			f.counts.Fill(mark, s.counts.fields[f.name])
		}
		if listed, _ := f.vocabulary.Peek(mark); listed.isListed() {
			continue
		}
		for at := f.first; at < f.end; at++ {
			l.termEntry(at).Fill(mark, s.counts.terms[l.terms[at]])
		}
		// Other types list their terms in another form than they index them.
		if field, _ := l.schema().Field(f.name); f.end > f.first && (field.HasWords || field.Class == "StrField") {
			l.source.missed(&f.vocabulary, listing{l.view, s.replica, mark, f.name, s.counts.fields[f.name]})
		}
	}
}
