package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
)

const (
	// readTimeout bounds one background request for topology or config.
	readTimeout = 5 * time.Second
	// probeTimeout is how long a node may be silent and still count as up.
	probeTimeout = 3 * time.Second
)

// Node is one Solr process. Unlike the rest of a Map it lives on from one map
// to the next, with its connections and what has been learnt about it.
type Node struct {
	// URL is the base address that the node advertises.
	URL  string
	Host string
	// ForCallers carries what callers ask, and ForGateway the gateway's own work.
	// They share no connection, since a certificate vouches for all on one.
	ForCallers, ForGateway transport.Client

	reachedAt string
	account   []transport.Field

	pulse
	probing  atomic.Bool
	cores    atomic.Pointer[loadedCores]
	sysProps atomic.Pointer[map[string]string]
}

// loadedCores is a node's answer to one probe.
type loadedCores struct {
	asked time.Time
	// starts is nil if the node will not say.
	starts map[string]string
}

func newNode(advertised string, options *Options) (*Node, error) {
	base, err := url.Parse(advertised)
	if err != nil {
		return nil, fmt.Errorf("node address: %w", err)
	}
	node := &Node{URL: advertised, Host: base.Hostname()}
	if to, found := options.Rewrite[base.Host]; found {
		base.Host = to
	} else if to, found := options.Rewrite[base.Hostname()]; found {
		base.Host = strings.TrimSuffix(net.JoinHostPort(to, base.Port()), ":")
	}
	node.cores.Store(&loadedCores{})
	node.reachedAt, node.born = base.String(), time.Now()
	connect := options.Connect
	if connect == nil {
		connect = transport.New
	}
	node.ForCallers = listening{connect(base, options.ForCallers), &node.pulse}
	node.ForGateway = listening{connect(base, options.ForGateway), &node.pulse}
	if options.Authorization != "" {
		node.account = []transport.Field{{Name: "Authorization", Value: options.Authorization}}
	}
	return node, nil
}

func (n *Node) close() {
	n.ForCallers.Close()
	n.ForGateway.Close()
}

// Is reports whether a name is the node's URL, its host and port, or its host.
func (n *Node) Is(name string) bool {
	return name == n.Host || n.IsAt(name) || strings.HasPrefix(withoutScheme(n.URL), withoutScheme(name)+"/")
}

// IsAt reports whether a URL, with or without its scheme, is the node's base.
func (n *Node) IsAt(url string) bool { return withoutScheme(url) == withoutScheme(n.URL) }

// Check probes the node now unless it has just been heard from, so that Silence
// soon tells a node that has stopped from a request that is slow.
func (n *Node) Check() {
	if n.now()-time.Duration(n.heard.Load()) > recently && n.probing.CompareAndSwap(false, true) {
		go func() {
			defer n.probing.Store(false)
			n.probe(context.Background(), nil)
		}()
	}
}

// SysProp returns one of the system properties in Options.SysProps.
func (n *Node) SysProp(name string) (value string, known bool) {
	if props := n.sysProps.Load(); props != nil {
		value, known = (*props)[name]
	}
	return value, known
}

// coreStart returns when the core was last loaded, or "" if that is unknown.
func (n *Node) coreStart(core string) string { return n.cores.Load().starts[core] }

func (n *Node) lacks(core string) bool {
	return n.cores.Load().starts != nil && n.coreStart(core) == ""
}

// learn keeps a slow probe from undoing a later one.
func (n *Node) learn(next *loadedCores) {
	for last := n.cores.Load(); last.asked.Before(next.asked) && !n.cores.CompareAndSwap(last, next); {
		last = n.cores.Load()
	}
}

// probe learns whether the node answers, and when its cores were loaded.
func (n *Node) probe(ctx context.Context, sysProps []string) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var reply struct {
		Status map[string]struct{ StartTime string }
	}
	asked := time.Now()
	n.probeSent()
	err := n.read(ctx, "/admin/cores", "action=STATUS&indexInfo=false", &reply)
	timedOut := errors.Is(err, context.DeadlineExceeded)
	if !timedOut {
		n.probeEnded(time.Since(asked))
	}
	var refusal *solr.Error
	switch {
	case timedOut && n.heardSince(asked):
		return // It is only busy.
	case err == nil:
		starts := make(map[string]string, len(reply.Status))
		for core, status := range reply.Status {
			starts[core] = status.StartTime
		}
		n.learn(&loadedCores{asked, starts})
	case errors.As(err, &refusal) && refusal.Status < http.StatusInternalServerError:
		n.learn(&loadedCores{asked: asked})
	default:
		n.MarkUnreachable()
		n.sysProps.Store(nil) // It may come back with others.
		return
	}
	n.unreachable.Store(false)
	if len(sysProps) > 0 && n.sysProps.Load() == nil {
		n.readSysProps(ctx, sysProps)
	}
}

func (n *Node) readSysProps(ctx context.Context, names []string) {
	var reply struct {
		Props map[string]string `json:"system.properties"`
	}
	for _, name := range names {
		if n.read(ctx, "/admin/info/properties", "name="+url.QueryEscape(name), &reply) != nil {
			return // The next probe tries again.
		}
	}
	n.sysProps.Store(&reply.Props)
}

// read is readText for a reply in JSON.
func (n *Node) read(ctx context.Context, path, params string, into any) error {
	text, err := n.readText(ctx, path, params)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // Keeps a number in a handler's defaults as Solr spells it.
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("%s%s: %w", n.reachedAt, path, err)
	}
	return nil
}

// readText asks with the gateway's own account. A reply other than 200 is a
// *solr.Error.
func (n *Node) readText(ctx context.Context, path, params string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	reply, err := n.ForGateway.Query(ctx, transport.Query{Path: path, Params: "wt=json&indent=false&" + params, Header: n.account})
	if err == nil && reply.Status != http.StatusOK {
		err = solr.Errorf(reply.Status, "HTTP %d %s", reply.Status, http.StatusText(reply.Status))
	}
	if err != nil {
		return "", fmt.Errorf("%s%s: %w", n.reachedAt, path, err)
	}
	return reply.Body, nil
}
