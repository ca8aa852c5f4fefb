package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"text/tabwriter"
)

const (
	comparedWords = "dark night"
	comparedRows  = 5
)

// compareScores prints one query's top hits from sharded Solr, from the gateway
// over the same shards, and from one index. Both arguments end in /solr.
func compareScores(ctx context.Context, solr, gateway string) error {
	query := fmt.Sprintf("/select?q=%s&df=name&fl=name,score&sort=score+desc,id+asc&rows=%d", strings.ReplaceAll(comparedWords, " ", "+"), comparedRows)
	var lines [comparedRows][]string
	// The parameter makes Solr score as it does on its default config.
	for _, url := range []string{solr + "/films" + query + "&distrib.statsCache=false", gateway + "/films" + query, solr + "/films_one" + query} {
		hits, err := topFilms(ctx, url)
		if err != nil {
			return err
		}
		for rank, hit := range hits {
			lines[rank] = append(lines[rank], fmt.Sprintf("%.4f %s", hit.Score, hit.Name))
		}
	}
	fmt.Printf("\nThe best films for %q, three ways:\n", comparedWords)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "  Sharded Solr, by default\tThe gateway, same shards\tOne index")
	for _, cells := range lines {
		fmt.Fprintln(table, "  "+strings.Join(cells, "\t"))
	}
	return table.Flush()
}

type film struct {
	Name  string
	Score float64
}

func topFilms(ctx context.Context, url string) ([]film, error) {
	var reply struct{ Response struct{ Docs []film } }
	body, status, err := fetch(ctx, http.DefaultClient, url)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s: HTTP %d", url, status)
	}
	if err == nil {
		err = json.Unmarshal(body, &reply)
	}
	return reply.Response.Docs, err
}
