package cluster

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

// zkSessionTimeout also sets how soon a silent server is given up on: after
// two thirds of it.
const zkSessionTimeout = 6 * time.Second

// zkSource reads the topology from ZooKeeper. It keeps each znode until its
// watch fires, so a read costs one round trip plus one for each change.
type zkSource struct {
	conn   *zk.Conn
	chroot string
	// kept holds the znodes of the last read, and seen those of this one.
	kept, seen map[znodeKey]znode
}

type znodeKey struct {
	path     string
	children bool
}

type znode struct {
	value any
	watch <-chan zk.Event
}

// newZKSource connects to "host:port,host:port/chroot" in the background, and
// calls changed whenever there may be something new to read.
func newZKSource(address string, changed func(), log *slog.Logger) (*zkSource, error) {
	hosts, chroot, _ := strings.Cut(address, "/")
	conn, _, err := zk.Connect(strings.Split(hosts, ","), zkSessionTimeout,
		zk.WithHostProvider(&hostRing{}),
		zk.WithEventCallback(func(event zk.Event) {
			if event.Type != zk.EventSession || event.State == zk.StateHasSession {
				changed()
			}
		}),
		zk.WithLogger(slog.NewLogLogger(log.Handler(), slog.LevelDebug)))
	if err != nil {
		return nil, fmt.Errorf("ZooKeeper %s: %w", address, err)
	}
	return &zkSource{conn: conn, chroot: path.Join("/", chroot)}, nil
}

func (s *zkSource) close() { s.conn.Close() }

func (s *zkSource) read(context.Context, []*Node) (*state, error) {
	// After a sync, every watch for an earlier change has fired.
	if _, err := s.conn.Sync(s.chroot); err != nil {
		return nil, fmt.Errorf("ZooKeeper: %w", err)
	}
	s.seen = make(map[znodeKey]znode, len(s.kept))
	all, err := s.walk()
	s.kept = s.seen
	return all, err
}

func (s *zkSource) walk() (*state, error) {
	liveNodes, liveErr := s.children("live_nodes")
	names, namesErr := s.children("collections")
	aliases, aliasesErr := s.document[struct{ Collection map[string]string }]("aliases.json")
	properties, propertiesErr := s.document[clusterProperties]("clusterprops.json")
	if err := errors.Join(liveErr, namesErr, aliasesErr, propertiesErr); err != nil {
		return nil, err
	}
	all := &state{
		LiveNodes:   liveNodes,
		Aliases:     aliases.Collection,
		Properties:  properties,
		Collections: make(map[string]collectionState, len(names)),
	}
	for _, name := range names {
		statePath := path.Join("collections", name, "state.json")
		states, err := s.document[map[string]collectionState](statePath)
		if err != nil {
			return nil, err
		}
		collection, exists := states[name]
		if isTrue(collection.PerReplicaState) {
			collection.PRS.States, err = s.children(statePath)
			exists = err == nil
			if err != nil && !errors.Is(err, zk.ErrNoNode) {
				return nil, err
			}
		}
		if exists {
			all.Collections[name] = collection
		}
	}
	return all, nil
}

// watched returns what load gave for the znode, loading it again only when
// its watch has fired.
func (s *zkSource) watched[T any](key znodeKey, load func(path string) (T, <-chan zk.Event, error)) (T, error) {
	if kept, found := s.kept[key]; found {
		select {
		case <-kept.watch:
		default:
			s.seen[key] = kept
			value, _ := kept.value.(T)
			return value, nil
		}
	}
	fullPath := path.Join(s.chroot, key.path)
	value, watch, err := load(fullPath)
	if err != nil {
		return value, fmt.Errorf("ZooKeeper %s: %w", fullPath, err)
	}
	s.seen[key] = znode{value, watch}
	return value, nil
}

func (s *zkSource) children(parent string) ([]string, error) {
	return s.watched(znodeKey{path: parent, children: true}, func(path string) ([]string, <-chan zk.Event, error) {
		names, _, watch, err := s.conn.ChildrenW(path)
		return names, watch, err
	})
}

// document returns a JSON znode, or the zero value while it does not exist.
func (s *zkSource) document[T any](name string) (T, error) {
	return s.watched(znodeKey{path: name}, func(path string) (value T, watch <-chan zk.Event, err error) {
		// Only this call can watch for a znode to appear.
		exists, _, watch, err := s.conn.ExistsW(path)
		if err != nil || !exists {
			return value, watch, err
		}
		data, _, err := s.conn.Get(path)
		if errors.Is(err, zk.ErrNoNode) || err == nil && len(data) == 0 {
			return value, watch, nil
		}
		if err == nil {
			err = decodeZnode(data, &value)
		}
		return value, watch, err
	})
}

// decodeZnode reads JSON, which Solr compresses once it passes a set size.
func decodeZnode(data []byte, into any) error {
	var text io.Reader = bytes.NewReader(data)
	if inflated, err := zlib.NewReader(bytes.NewReader(data)); err == nil {
		text = inflated
	}
	return json.NewDecoder(text).Decode(into)
}

// hostRing hands out the servers by name. The library's own provider resolves
// them once, and so loses an ensemble whose addresses change.
type hostRing struct {
	hosts []string
	next  int
	// failed counts the attempts since the last connection.
	failed int
}

func (r *hostRing) Init(hosts []string) error {
	r.hosts = hosts
	return nil
}

func (r *hostRing) Next() (host string, allTried bool) {
	allTried = r.failed > 0 && r.failed%len(r.hosts) == 0
	r.failed++
	r.next++
	return r.hosts[r.next%len(r.hosts)], allTried
}

func (r *hostRing) Connected() { r.failed = 0 }

func (r *hostRing) Len() int { return len(r.hosts) }
