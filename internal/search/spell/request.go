// Package spell works out the spellcheck section that one core would give. The
// shards supply tokens, candidate words and their frequencies, and the checkers'
// rules are applied here to the sums. It does no I/O.
package spell

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// Section is the name of the reply's section, and of the parameter that asks for it.
const Section = "spellcheck"

// Unsupported names the parameter that keeps a search from being merged.
type Unsupported string

func (u Unsupported) Error() string { return "cannot merge " + string(u) }

const (
	errDictionary = Unsupported("spellcheck.dictionary")
	errTooLarge   = Unsupported(Section)
)

// Limits on a request. docs/spellcheck.md lists them.
const (
	maxDictionaries = 8
	maxCount        = 1000
	maxEvaluations  = 100_000
)

// mode says which words get suggestions.
type mode int

const (
	whenAbsent mode = iota
	morePopular
	always
)

// Request is what a caller asks of the spellchecker.
type Request struct {
	// Text is what gets corrected: spellcheck.q, or else q.
	Text string
	// isQuery means that Text is read as a query, with operators.
	isQuery  bool
	checkers []*checker
	// first is the checker that is asked with the top ids.
	first *checker
	mode  mode
	// passed go to the shards as the caller gave them.
	passed solr.Params

	count, alternatives, maxResults   int
	maxCollations, tries, evaluations int
	extended, collate, collateDetails bool
}

// Schema looks fields up.
type Schema interface {
	Field(name string) (cluster.Field, bool)
}

// Parse reads the effective parameters, given the dictionaries' settings by name.
func Parse(params solr.Params, dictionaries map[string]solr.Params, schema Schema) (*Request, error) {
	r := &Request{Text: params.Get("spellcheck.q"), passed: solr.Params{}}
	if r.isQuery = !params.Has("spellcheck.q"); r.isQuery {
		r.Text = params.Get("q")
	}
	for _, name := range []string{"spellcheck.q", "spellcheck.accuracy", "spellcheck.maxResultsForSuggest"} {
		if params.Has(name) {
			r.passed[name] = params[name]
		}
	}
	o := options{params: params, prefix: "spellcheck."}
	r.count, r.alternatives = o.whole("count", 1, 1, maxCount), o.whole("alternativeTermCount", 0, 0, maxCount)
	r.maxCollations, r.tries = o.whole("maxCollations", 1, 1, maxCount), o.whole("maxCollationTries", 0, math.MinInt32, maxCount)
	r.evaluations = o.whole("maxCollationEvaluations", 10_000, 0, maxEvaluations)
	o.whole("collateMaxCollectDocs", 0, math.MinInt32, math.MaxInt32)
	r.extended, r.collate, r.collateDetails = o.flag("extendedResults"), o.flag("collate"), o.flag("collateExtendedResults")
	if o.flag("onlyMorePopular") {
		r.mode = morePopular
	} else if r.alternatives > 0 {
		r.mode = always
	}
	// A fraction is one of the filters' sizes, which no shard reports.
	most := max(0, o.number("maxResultsForSuggest", 0))
	if r.maxResults = int(min(most, 1<<30)); float32(r.maxResults) != most {
		return nil, Unsupported("spellcheck.maxResultsForSuggest")
	}
	if err := r.readDictionaries(params["spellcheck.dictionary"], dictionaries, schema); err != nil {
		return nil, err
	}
	for _, c := range r.checkers {
		c.accuracy = o.number("accuracy", c.accuracy)
	}
	return r, o.err
}

func (r *Request) readDictionaries(names []string, dictionaries map[string]solr.Params, schema Schema) error {
	if len(names) == 0 {
		names = []string{"default"}
	}
	if len(names) > maxDictionaries {
		return errDictionary
	}
	for _, name := range names {
		c, err := newChecker(name, dictionaries[name], schema)
		if err != nil {
			return errDictionary
		}
		r.checkers = append(r.checkers, c)
		if c.class == wordBreak {
			continue
		}
		// Solr refuses to combine checkers that measure differently.
		if r.first = cmp.Or(r.first, c); c.class != r.first.class || c.accuracy != r.first.accuracy {
			return errDictionary
		}
	}
	if r.first == nil {
		return errDictionary
	}
	return nil
}

// Verifies reports whether collations must be tried as queries.
func (r *Request) Verifies() bool { return r.collate && r.tries > 0 }

// The classes of checker.
const (
	direct     = "DirectSolrSpellChecker"
	indexBased = "IndexBasedSpellChecker"
	wordBreak  = "WordBreakSolrSpellChecker"
)

// checker is a dictionary's settings, with Solr's defaults.
type checker struct {
	name, class, field string

	accuracy, threshold float32
	byFrequency         bool

	maxEdits, minPrefix, maxInspections, minLength, maxLength int
	maxQueryFrequency                                         float32

	breaks, combines, bySum                                    bool
	maxChanges, maxCombined, minPiece, maxSplits, minFrequency int
}

func newChecker(name string, settings solr.Params, schema Schema) (*checker, error) {
	o := options{params: settings}
	whole := func(name string, absent int) int { return int(o.number(name, float32(absent))) }
	positive := func(name string, absent int) int { return cmp.Or(max(0, whole(name, 0)), absent) }
	isOn := func(name string) bool {
		return strings.EqualFold(settings.Get(name), "true") || strings.EqualFold(settings.Get(name), "on")
	}
	order := strings.ToLower(settings.Get("comparatorClass"))
	c := &checker{
		name: name, class: cluster.Class(cmp.Or(settings.Get("classname"), settings.Get("class"), indexBased)), field: settings.Get("field"),
		accuracy: o.number("accuracy", 0.5), threshold: o.number("thresholdTokenFrequency", 0), byFrequency: order == "freq",

		maxEdits: whole("maxEdits", 2), minPrefix: whole("minPrefix", 1), maxInspections: whole("maxInspections", 5),
		minLength: whole("minQueryLength", 4), maxLength: whole("maxQueryLength", 1<<30), maxQueryFrequency: o.number("maxQueryFrequency", 0.01),

		breaks: isOn("breakWords"), combines: isOn("combineWords"), bySum: strings.EqualFold(settings.Get("breakSuggestionTieBreaker"), "SUM_FREQ"),
		maxChanges: positive("maxChanges", 1), maxCombined: positive("maxCombinedLength", 20), minPiece: positive("minBreakLength", 1),
		maxSplits: positive("maxEvaluations", 1000), minFrequency: positive("minSuggestionFreq", 1),
	}
	field, _ := schema.Field(c.field)
	isKnown := settings.Has("field") && slices.Contains([]string{"TextField", "SortableTextField", "StrField"}, field.Class) &&
		(order == "" || order == "score" || c.byFrequency)
	switch distance := settings.Get("distanceMeasure"); c.class {
	case direct:
		isKnown = isKnown && (distance == "" || strings.EqualFold(distance, "internal")) && c.maxInspections > 0 && c.minPrefix >= 0
	case indexBased:
		isKnown = isKnown && (distance == "" || distance == "org.apache.lucene.search.spell.LevenshteinDistance") && !settings.Has("sourceLocation")
	case wordBreak:
	default:
		isKnown = false
	}
	if !isKnown {
		return nil, errDictionary
	}
	return c, o.err
}

// options reads parameters, and keeps the first error.
type options struct {
	params solr.Params
	prefix string
	err    error
}

func (o *options) flag(name string) bool {
	on, err := o.params.Bool(o.prefix+name, false)
	o.err = cmp.Or(o.err, err)
	return on
}

func (o *options) whole(name string, absent, least, most int) int {
	n, err := o.params.Int(o.prefix+name, absent)
	if err == nil && (n < least || n > most) {
		err = Unsupported(o.prefix + name)
	}
	o.err = cmp.Or(o.err, err)
	return n
}

func (o *options) number(name string, absent float32) float32 {
	if !o.params.Has(o.prefix + name) {
		return absent
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(o.params.Get(o.prefix+name)), 32)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		o.err = cmp.Or(o.err, errors.New(o.prefix+name+" is not a number"))
		return absent
	}
	return float32(n)
}
