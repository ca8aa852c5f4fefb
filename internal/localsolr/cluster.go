package localsolr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 3 * time.Minute
	// Solr takes a node's port plus this for ZooKeeper, and minus this for its
	// stop port.
	portOffset = 1000
)

// ClusterOptions shape a local cluster.
type ClusterOptions struct {
	Nodes int
	// Standalone runs the nodes without ZooKeeper.
	Standalone bool
	// Heap is each node's, 512m by default.
	Heap string
	// JavaOptions returns further JVM arguments for a node, counted from 0.
	JavaOptions func(node int) string
}

// Cluster is a set of running nodes, whose data goes when they stop.
type Cluster struct {
	*Distribution
	// Nodes are sorted by URL. The first runs ZooKeeper.
	Nodes []*Node
	// ZooKeeper is its host:port, or "" for standalone nodes.
	ZooKeeper string

	dir string
}

// Node is one Solr process.
type Node struct {
	// URL is its base, such as http://127.0.0.1:8983/solr.
	URL string
	// Name is what SolrCloud calls it.
	Name string
	// Home holds its cores.
	Home string

	cluster *Cluster
	args    []string
	env     []string
	process *os.Process
	exited  chan struct{}
}

// Start runs a cluster on free loopback ports and waits until it is ready.
func (d *Distribution) Start(ctx context.Context, options ClusterOptions) (*Cluster, error) {
	firstPort, err := freePorts(ctx, options.Nodes)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Distribution: d}
	if c.dir, err = os.MkdirTemp("", "solrgate-solr-"); err != nil {
		return nil, err
	}
	if !options.Standalone {
		c.ZooKeeper = net.JoinHostPort(loopback, strconv.Itoa(firstPort+portOffset))
	}
	for i := range options.Nodes {
		c.Nodes = append(c.Nodes, c.newNode(i, firstPort, options))
	}
	for _, step := range []func(*Node, context.Context) error{(*Node).launch, (*Node).awaitReady} {
		for _, node := range c.Nodes {
			if err := step(node, ctx); err != nil {
				return nil, errors.Join(err, c.Stop())
			}
		}
	}
	return c, nil
}

// Stop ends every node and removes the cluster's data.
func (c *Cluster) Stop() error {
	for _, node := range c.Nodes {
		node.Kill()
	}
	return os.RemoveAll(c.dir)
}

func (c *Cluster) newNode(index, firstPort int, options ClusterOptions) *Node {
	port := strconv.Itoa(firstPort + index)
	n := &Node{
		URL:     "http://" + net.JoinHostPort(loopback, port) + "/solr",
		Name:    net.JoinHostPort(loopback, port) + "_solr",
		Home:    filepath.Join(c.dir, "node"+strconv.Itoa(index+1)),
		cluster: c,
	}
	n.args = []string{"start", "-f", "-p", port, "--host", loopback, "--solr-home", n.Home}
	switch {
	case options.Standalone && c.Major() >= 10:
		n.args = append(n.args, "--user-managed")
	case options.Standalone:
	case index > 0:
		n.args = append(n.args, "-z", c.ZooKeeper)
	case c.Major() < 10:
		n.args = append(n.args, "-c")
	}
	if os.Geteuid() == 0 {
		n.args = append(n.args, "--force")
	}

	var javaOptions string
	if options.JavaOptions != nil {
		javaOptions = options.JavaOptions(index)
	}
	if options.Standalone {
		// Such nodes must be told of each other before they take a shards parameter.
		var peers []string
		for i := range options.Nodes {
			peers = append(peers, net.JoinHostPort(loopback, strconv.Itoa(firstPort+i)))
		}
		javaOptions += fmt.Sprintf(" -Dsolr.allowUrls=%s -Dsolr.security.allow.urls=%[1]s", strings.Join(peers, ","))
	}
	// Settings for the user's own Solr could join these nodes to a real cluster.
	n.env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "SOLR_") || strings.HasPrefix(variable, "ZK_")
	}),
		"SOLR_INCLUDE="+os.DevNull,
		"SOLR_JAVA_HOME="+filepath.Dir(filepath.Dir(c.Java)),
		"SOLR_HEAP="+cmp.Or(options.Heap, "512m"),
		"SOLR_LOGS_DIR="+filepath.Join(n.Home, "logs"),
		"SOLR_PID_DIR="+n.Home,
		"SOLR_LOG_LEVEL=WARN",
		"SOLR_REQUESTLOG_ENABLED=false",
		"SOLR_LOGS_REQUESTLOG_ENABLED=false",
		"SOLR_SECURITY_MANAGER_ENABLED=false",
		"SOLR_ULIMIT_CHECKS=false",
		"SOLR_OPTS="+javaOptions,
	)
	return n
}

// Restart runs a node again after Kill, and waits until it answers.
func (n *Node) Restart(ctx context.Context) error {
	if err := n.launch(ctx); err != nil {
		return err
	}
	return n.awaitReady(ctx)
}

// Kill ends the node at once, as a crash would.
func (n *Node) Kill() {
	if n.process != nil {
		_ = n.process.Kill() // It may have ended by itself.
		<-n.exited
	}
}

func (n *Node) consoleLog() string { return filepath.Join(n.Home, "console.log") }

func (n *Node) launch(ctx context.Context) error {
	if err := os.MkdirAll(n.Home, 0o750); err != nil {
		return err
	}
	console, err := os.Create(n.consoleLog())
	if err != nil {
		return err
	}
	defer console.Close()
	// In the foreground the script becomes the JVM, so this is the only process.
	// It lives until Kill, and not merely as long as the call that started it.
	command := exec.CommandContext(context.WithoutCancel(ctx), filepath.Join(n.cluster.Dir, "bin", "solr"), n.args...)
	command.Env, command.Stdout, command.Stderr = n.env, console, console
	TieToParent(command)
	if err := command.Start(); err != nil {
		return fmt.Errorf("starting Solr: %w", err)
	}
	exited := make(chan struct{})
	n.process, n.exited = command.Process, exited
	go func() {
		_ = command.Wait() // The console log says more than the status would.
		close(exited)
	}()
	return nil
}

func (n *Node) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !n.isReady(ctx) {
		select {
		case <-n.exited:
			return fmt.Errorf("the Solr node %s ended:\n%s", n.URL, n.lastWords())
		case <-ctx.Done():
			return fmt.Errorf("waiting for the Solr node %s: %w\n%s", n.URL, ctx.Err(), n.lastWords())
		case <-time.After(200 * time.Millisecond):
		}
	}
	return nil
}

func (n *Node) isReady(ctx context.Context) bool {
	if n.cluster.ZooKeeper == "" {
		_, err := n.Call(ctx, "/admin/cores?action=STATUS", nil)
		return err == nil
	}
	status, err := n.Call(ctx, "/admin/collections?action=CLUSTERSTATUS&includeAll=false&liveNodes=true", nil)
	return err == nil && strings.Contains(string(status), n.Name)
}

func (n *Node) lastWords() []byte {
	text, _ := os.ReadFile(n.consoleLog())
	return text[max(0, len(text)-2000):]
}

// freePorts finds consecutive ports for the nodes, with those that Solr derives
// from them, below the range that the system hands out to clients.
func freePorts(ctx context.Context, nodes int) (first int, err error) {
	for range 100 {
		first, err = 20000+rand.IntN(9000), nil
		for i := range nodes {
			for _, port := range []int{first + i - portOffset, first + i, first + i + portOffset} {
				listener, listenErr := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, strconv.Itoa(port)))
				if listenErr == nil {
					listenErr = listener.Close()
				}
				err = errors.Join(err, listenErr)
			}
		}
		if err == nil {
			return first, nil
		}
	}
	return 0, fmt.Errorf("no free ports for Solr: %w", err)
}
