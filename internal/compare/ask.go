package compare

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/router"
)

const (
	// maxReplyBytes bounds memory, since a reply's leaves are many times its size.
	maxReplyBytes = 8 << 20
	// maxQueryBytes keeps a GET within Solr's 8 KiB of headers. A longer request
	// was a POST in the first place.
	maxQueryBytes = 6 << 10
)

var (
	// ErrLogin means that Solr answered 401.
	ErrLogin      = errors.New("the cluster wants a login, or refuses the one that it got")
	errNotGateway = errors.New("what answers at the gateway's URL is not solrgate")
	errTooLarge   = errors.New("the reply is too large")
)

// incidental are the leaves that depend on which replica answered, or when.
var incidental = []string{"responseHeader|params*", "shards.info*", `*|\[shard\]`, `*|\[docid\]`, `*|\[core\]`, "result-set|*|RESPONSE_TIME"}

var queryTime = regexp.MustCompile(`QTime\W+(?:i:)?\d+`)

// answer is one side's reply.
type answer struct {
	status        int
	plan, inexact string
	leaves        Leaves
	took          time.Duration
}

// side is Solr or the gateway. It returns when the reply's headers have come.
type side func(ctx context.Context, r request) (*http.Response, error)

func (o *Options) exchange(r request) (x transport.Exchange, body func() io.ReadCloser) {
	x = transport.Exchange{Method: http.MethodGet, Path: r.path, Query: r.params.Encode(), Header: http.Header{}}
	if o.Authorization != "" {
		x.Header.Set("Authorization", o.Authorization)
	}
	form := x.Query
	if name, _ := r.target(); name != "" && len(form) > maxQueryBytes {
		x.Method, x.Query, x.Length = http.MethodPost, "", int64(len(form))
		x.Header.Set("Content-Type", solr.FormType)
	}
	return x, func() io.ReadCloser { return io.NopCloser(strings.NewReader(form)) }
}

func (o *Options) view(ctx context.Context, r request) *router.View {
	name, _ := r.target()
	return o.Solr.View(ctx, name, r.params, router.Caller{Authorization: o.Authorization})
}

// sendToSolr has a node's own aggregator answer.
func (o *Options) sendToSolr(ctx context.Context, r request) (*http.Response, error) {
	d := router.Delegation{Params: r.params, IsRead: true}
	d.Name, d.Handler = r.target()
	d.IsSearch = d.Handler != "/export" && d.Handler != "/stream"
	d.Exchange, d.Body = o.exchange(r)
	response, err := o.view(ctx, r).Forward(ctx, d)
	if err != nil {
		return nil, fmt.Errorf("asking Solr: %w", err)
	}
	if response.StatusCode == http.StatusUnauthorized {
		return nil, errors.Join(ErrLogin, response.Body.Close())
	}
	return response, nil
}

func (o *Options) sendToGateway(ctx context.Context, r request) (*http.Response, error) {
	x, body := o.exchange(r)
	x.Body = body()
	response, err := o.Gateway.Stream(ctx, x)
	if err != nil {
		return nil, fmt.Errorf("asking the gateway: %w", err)
	}
	// A balancer in front of the gateway may give errors of its own.
	if response.StatusCode == http.StatusOK && response.Header.Get("X-Solrgate-Region") == "" {
		return nil, errors.Join(errNotGateway, response.Body.Close())
	}
	return response, nil
}

// ask reads a whole reply, and times it.
func (o *Options) ask(ctx context.Context, send side, r request) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	began := time.Now()
	response, err := send(ctx, r)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if err != nil {
		return answer{}, fmt.Errorf("reading a reply: %w", err)
	}
	if len(body) > maxReplyBytes {
		return answer{}, errTooLarge
	}
	a := answer{status: response.StatusCode, took: time.Since(began)}
	a.plan, a.inexact = response.Header.Get("X-Solrgate-Plan"), response.Header.Get("X-Solrgate-Inexact")
	a.leaves = comparedLeaves(a.status, response.Header.Get("Content-Type"), string(body))
	return a, nil
}

func comparedLeaves(status int, contentType, body string) Leaves {
	if status != http.StatusOK {
		// An error's text names the node that raised it.
		return Leaves{statusLeaf: fmt.Sprint(status)}
	}
	leaves, err := Parse(status, contentType, body)
	if err != nil || leaves["body"] == body {
		// Formats such as wt=ruby are compared as text.
		return Leaves{statusLeaf: fmt.Sprint(status), "body": queryTime.ReplaceAllString(body, "")}
	}
	leaves.drop(incidental)
	return leaves
}
