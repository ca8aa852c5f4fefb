package stats

import (
	"context"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
)

// Counts of zero are remembered too. They are known only of what a shard was asked
// for by name: of a query's own terms, it leaves out those that do not score.

func (termCounts) Bytes() int { return 0 }

func (fieldCounts) Bytes() int { return 0 }

// counting is what is remembered of some terms and their fields.
type counting struct {
	*gathering
	collection *cluster.Collection
	base       cache.Key
	terms      []term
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

// count takes sorted terms, and gives each shard its counts for them and their fields:
// those that are remembered if it has them all, and otherwise new ones.
func (g *gathering) count(ctx context.Context, terms []term) (taken bool) {
	c := counting{gathering: g, terms: terms}
	for collection := range g.Schemas {
		c.collection = collection
	}
	c.base = cache.NewKey(make([]byte, 0, 128), g.view).Text(c.collection.Name)
	// The uniqueKey is there so that only an empty shard has nothing to say.
	c.addField(g.schema().UniqueKey, 0, 0)
	for first, end := 0, 1; first < len(terms); end++ {
		if end == len(terms) || terms[end].field != terms[first].field {
			c.addField(terms[first].field, first, end)
			first = end
		}
	}

	hits := 0
	for place := range g.shards {
		s := &g.shards[place]
		if s.err == nil && g.Proof.Recall(ctx, place, g.source.staleness, func(mark cache.Mark) bool { return c.recall(mark, &s.counts) }) {
			s.replica, s.recalled = s.target.Replicas[0], true
			hits++
		} else {
			s.counts = counts{}
		}
	}
	g.source.termLookups.Count(ctx, hits, len(g.shards))
	return hits == len(g.shards) || c.ask(ctx)
}

func (c *counting) addField(name string, first, end int) {
	f := countedField{name: name, counts: c.source.fields.Look(c.base.Text(name)), first: first, end: end}
	if end > first {
		f.vocabulary = c.source.vocabularies.Look(c.base.Text(name))
	}
	c.fields = append(c.fields, f)
}

func (c *counting) termEntry(i int) *cache.Entry[termCounts] {
	if c.termEntries == nil {
		for _, t := range c.terms {
			c.termEntries = append(c.termEntries, c.source.terms.Look(c.base.Text(t.field).Text(t.text)))
		}
	}
	return &c.termEntries[i]
}

// recall leaves out the counts that are zero, as a shard does.
func (c *counting) recall(mark cache.Mark, into *counts) bool {
	*into = newCounts()
	for i := range c.fields {
		f := &c.fields[i]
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
				known = listed.countsOf(c.terms[at].text)
			} else if known, found = c.termEntry(at).Peek(mark); !found {
				return false
			}
			if known.docs > 0 {
				into.terms[c.terms[at]] = known
			}
		}
	}
	return true
}

// ask is the round for the shards that were not recalled.
func (c *counting) ask(ctx context.Context) (taken bool) {
	var termNames, fieldNames []string
	for _, t := range c.terms {
		termNames = append(termNames, t.encode())
	}
	for _, f := range c.fields {
		fieldNames = append(fieldNames, f.name)
	}
	params, marks := c.naming(c.collection, termNames, fieldNames), c.marks(ctx)
	if !c.round(ctx, func(*shardState) string { return params }) || c.isBeyondEveryShard() {
		return false
	}
	for place := range c.shards {
		if c.shards[place].isWorthKeeping() && marks[place].Known() {
			c.fill(&c.shards[place], marks[place])
		}
	}
	for i := range c.termEntries {
		c.termEntries[i].Keep()
	}
	for i := range c.fields {
		c.fields[i].counts.Keep()
		c.fields[i].vocabulary.Keep()
	}
	return true
}

func (c *counting) fill(s *shardState, mark cache.Mark) {
	for i := range c.fields {
		f := &c.fields[i]
		if _, found := f.counts.Peek(mark); !found {
			f.counts.Fill(mark, s.counts.fields[f.name])
		}
		if listed, _ := f.vocabulary.Peek(mark); listed.isListed() {
			continue
		}
		for at := f.first; at < f.end; at++ {
			c.termEntry(at).Fill(mark, s.counts.terms[c.terms[at]])
		}
		// Other types list their terms in another form than they index them.
		if field, _ := c.schema().Field(f.name); f.end > f.first && (field.HasWords || field.Class == "StrField") {
			c.source.missed(&f.vocabulary, listing{c.view, s.replica, mark, f.name, s.counts.fields[f.name]})
		}
	}
}
