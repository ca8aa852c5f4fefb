package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/solrgate/solrgate/internal/localgate"
	"github.com/solrgate/solrgate/internal/localsolr"
)

var (
	thinRate = flag.Float64("thin-rate", 50, "searches a second, over all ten gateways, in the row with sidecars")
	thinTurn = flag.Duration("thin-turn", 5*time.Second, "length of a turn in that row")
)

const (
	sidecars    = 10
	sidecarsRow = "Sidecars"
	// With forwardCredentials Solr's nodes need not sign their requests to each
	// other, which is its cheapest way.
	securityJSON = `{
"authentication": {"class": "solr.BasicAuthPlugin", "blockUnknown": true, "forwardCredentials": true, "credentials": {"caller": %q, "gateway": %q}},
"authorization": {"class": "solr.RuleBasedAuthorizationPlugin", "user-role": {"caller": "user", "gateway": "user"}, "permissions": [{"name": "all", "role": "user"}]}}`
)

// measureSidecars is the caches' worst case: every shard commits each second, Solr
// wants a login, and each of many gateways sees little traffic. No other gateway
// may be running, since all of Solr's CPU counts.
func measureSidecars(ctx context.Context, b *bench, d *dataset) {
	b.row(ctx, d.label+sidecarsRow, func() error {
		m, err := b.sidecarsMatch(ctx, d)
		if err != nil {
			return err
		}
		// Logins and commits are new to the JVM, and thin traffic would not warm them.
		m.length = *prime / 2
		if err := m.play(ctx, 1); err != nil {
			return err
		}
		m.length, m.rate, m.pauses = *thinTurn, *thinRate, true
		did, err := m.playCounting(ctx, *turns)
		if err != nil {
			return err
		}
		commits, err := m.costOfCommits(ctx)
		if err != nil {
			return err
		}
		solrCost, p99 := (*measurement).solrCost, (*measurement).p99
		newTable(fmt.Sprintf("%d gateways, %.0f searches a second", sidecars, m.rate)+
			" | Solr's CPU ms a search, alone / behind gateways | Of that, commits and idling | Gateways' CPU ms a search | Median ms, Solr / gateway | p99 ms, Solr / gateway | Hit rates").
			printf("%s | %.2f / %.2f | %.2f | %.2f | %.2f / %.2f | %.1f / %.1f | %s", m.script.w.name, m.best(solrCost).solrCost(), m.gateway.solrCost(), commits,
				m.gateway.gatewayCost(), m.best((*measurement).median).median(), m.gateway.median(), m.best(p99).p99(), m.gateway.p99(), did.hitRates())
		m.judgeRatio(", Solr's CPU a search", m.gain(solrCost), 1, 1.5)
		m.judgeRatio(", p99", m.gain(p99), 1, 1.5)
		return m.profile(ctx)
	})
}

func (b *bench) sidecarsMatch(ctx context.Context, d *dataset) (*match, error) {
	if err := errors.Join(b.warmAlone(ctx, d), b.loadFrom(ctx, d, changing)); err != nil {
		return nil, err
	}
	account, err := b.secure(ctx)
	if err != nil {
		return nil, err
	}
	gateways, err := b.serveSidecars(ctx, b.solr.Nodes[0].URL, account)
	if err != nil {
		return nil, err
	}
	m, err := b.newMatch(ctx, d, workload{name: sidecarsRow, collection: changing}, gateways...)
	if err != nil {
		return nil, err
	}
	return m, m.addWriters(ctx, *shards, time.Second)
}

func (b *bench) serveSidecars(ctx context.Context, solrURL string, settings []string) (gateways []*localgate.Gateway, err error) {
	for range sidecars {
		gateway, err := b.serveAt(ctx, solrURL, settings)
		if err != nil {
			return nil, err
		}
		gateways = append(gateways, gateway)
	}
	return gateways, nil
}

// costOfCommits returns the part of a search's milliseconds of CPU that Solr
// would spend without any.
func (m *match) costOfCommits(ctx context.Context) (cost float64, err error) {
	err = whilePaused(ctx, m.gateway.gateways, func() error {
		before := m.solrCPU()
		err := m.gateway.writer.during(ctx, m.length, func(ctx context.Context) error { return sleep(ctx, m.length) })
		cost = (m.solrCPU() - before).Seconds() * 1000 / (m.rate * m.length.Seconds())
		return err
	})
	return cost, err
}

// secure has Solr ask for logins until the row ends, and returns the settings of
// a gateway's account.
func (b *bench) secure(ctx context.Context) (settings []string, err error) {
	callers, gateways := rand.Text(), rand.Text()
	b.cleanup(func() error { return b.setSecurity(context.WithoutCancel(ctx), "{}", "") })
	err = b.setSecurity(ctx, fmt.Sprintf(securityJSON, localsolr.Credential(callers), localsolr.Credential(gateways)),
		"Basic "+base64.StdEncoding.EncodeToString([]byte("caller:"+callers)))
	return []string{"SOLRGATE_ACCOUNT_USERNAME=gateway", "SOLRGATE_ACCOUNT_PASSWORD=" + gateways}, err
}

// setSecurity waits until every node turns strangers away, or takes them if there
// is no authorization.
func (b *bench) setSecurity(ctx context.Context, text, authorization string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := b.solr.SetSecurity(ctx, []byte(text)); err != nil {
		return err
	}
	b.solr.Authorization = authorization
	for _, url := range b.liveURLs() {
		for {
			if _, err := fetch(ctx, url+"/admin/collections?action=LIST"); (err == nil) == (authorization == "") {
				break
			}
			if err := sleep(ctx, 50*time.Millisecond); err != nil {
				return fmt.Errorf("waiting for %s to read security.json: %w", url, err)
			}
		}
	}
	return nil
}
