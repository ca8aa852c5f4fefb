package doctor

import (
	"context"
	"fmt"
	"math"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// Skew says how far the shards' own statistics stray from the global ones.
type Skew struct {
	// Verdict is slight, moderate or large.
	Verdict string `json:"verdict"`
	// Mean is the relative error of a term's idf in the average document that
	// has the term, averaged over the sampled terms.
	Mean   float64  `json:"mean"`
	Terms  int      `json:"terms"`
	Fields []string `json:"fields"`
	Shards int      `json:"shards"`
	Worst  Stray    `json:"worst"`
}

// Stray is one term's weight on one shard, beside that in one index.
type Stray struct {
	Field     string  `json:"field"`
	Term      string  `json:"term"`
	Shard     string  `json:"shard"`
	IDF       float64 `json:"idf"`
	GlobalIDF float64 `json:"globalIdf"`
}

// The least Mean for each verdict.
const (
	moderateSkew = 0.03
	largeSkew    = 0.08
)

func (d *Doctor) skewFinding(ctx context.Context, s subject, config *cluster.Config) Finding {
	sample, err := d.sampleTerms(ctx, s, config)
	switch {
	case solr.IsDenied(err):
		return checkSkew.finding(Note, "How far the shards differ was not measured, which takes the permission read: %v", err)
	case err != nil:
		return checkSkew.failed(err)
	case len(sample.terms) == 0:
		return checkSkew.finding(Note, "There is too little indexed text to measure how far the shards differ.")
	}
	skew := sample.skew()
	var meaning string
	switch {
	case skew.Mean >= largeSkew:
		skew.Verdict, meaning = "large", "The shards differ widely, so where a document lives can count for more than how well it matches."
	case skew.Mean >= moderateSkew:
		skew.Verdict, meaning = "moderate", "The shards differ somewhat, so hits with close scores change places."
	default:
		skew.Verdict, meaning = "slight", "The shards barely differ, so only hits with nearly equal scores change places."
	}
	shards := count(skew.Shards, "shard")
	if all := len(activeShards(s.collections...)); all > skew.Shards {
		shards = fmt.Sprintf("%d of %d shards", skew.Shards, all)
	}
	finding := checkSkew.finding(Note, "%s A term's weight (BM25's idf) is off by %.1f%% on average, over %s of %s on %s. "+
		"The worst is %s:%q, which weighs %.2f on %s and %.2f in one index.",
		meaning, 100*skew.Mean, count(skew.Terms, "term"), list(skew.Fields), shards,
		skew.Worst.Field, skew.Worst.Term, skew.Worst.IDF, skew.Worst.Shard, skew.Worst.GlobalIDF)
	finding.Skew = &skew
	return finding
}

// skew needs a sample with a term.
func (s *sample) skew() Skew {
	skew := Skew{Terms: len(s.terms), Fields: s.fields, Shards: len(s.shards)}
	worst := -1.0
	for _, t := range s.terms {
		var docFreq, docCount int64
		for _, shard := range s.shards {
			docFreq += shard.docFreqs[t.field][t.text]
			docCount += shard.docCounts[t.field]
		}
		global := idf(docFreq, docCount)
		for _, shard := range s.shards {
			held := shard.docFreqs[t.field][t.text]
			if held == 0 {
				continue // No document there is scored by the term.
			}
			local := idf(held, shard.docCounts[t.field])
			// A term in most documents weighs next to nothing, even when doubled.
			stray := math.Abs(local-global) / max(global, 1)
			skew.Mean += stray * float64(held) / float64(docFreq) / float64(len(s.terms))
			if stray > worst {
				worst, skew.Worst = stray, Stray{Field: t.field, Term: t.text, Shard: shard.name, IDF: local, GlobalIDF: global}
			}
		}
	}
	return skew
}

func idf(docFreq, docCount int64) float64 {
	// The two were read apart, and a commit can come between.
	docCount = max(docCount, docFreq)
	return math.Log1p((float64(docCount-docFreq) + 0.5) / (float64(docFreq) + 0.5))
}
