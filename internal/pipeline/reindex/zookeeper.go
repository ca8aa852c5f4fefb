package reindex

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/solrgate/solrgate/internal/pipeline"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// zooKeeperAPI is where Solr's server sends /api/cluster/zookeeper.
const zooKeeperAPI = "/____v2/cluster/zookeeper"

func (s *site) readZooKeeper(ctx context.Context, kind, path string) ([]byte, error) {
	message := router.Message{Path: zooKeeperAPI + kind + (&url.URL{Path: path}).EscapedPath()}
	text, err := s.sendToCluster(ctx, message)
	// A listing fails if a child goes while it is made.
	for retries := 3; retries > 0 && solr.StatusOf(err) == http.StatusInternalServerError && pipeline.Sleep(ctx, pollInterval) == nil; retries-- {
		text, err = s.sendToCluster(ctx, message)
	}
	if solr.IsDenied(err) {
		err = fmt.Errorf("the account needs Solr's permission zk-read: %w", err)
	}
	return text, err
}

// znode returns nil for one that does not exist.
func (s *site) znode(ctx context.Context, path string) ([]byte, error) {
	text, err := s.readZooKeeper(ctx, "/data", path)
	if solr.StatusOf(err) == http.StatusNotFound {
		return nil, nil
	}
	return text, err
}

func (s *site) znodeJSON(ctx context.Context, path string, into any) error {
	text, err := s.znode(ctx, path)
	if err != nil || len(text) == 0 {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

type znodeStat struct{ Children, DataLength int }

func (s *site) znodeChildren(ctx context.Context, path string) (children map[string]znodeStat, err error) {
	text, err := s.readZooKeeper(ctx, "/children", path)
	if err != nil {
		return nil, err
	}
	// Some versions of Solr wrap the list.
	var reply, wrapped map[string]json.RawMessage
	if json.Unmarshal(text, &reply) == nil && json.Unmarshal(reply["unknownFields"], &wrapped) == nil && wrapped[path] != nil {
		reply = wrapped
	}
	if err := json.Unmarshal(reply[path], &children); err != nil {
		return nil, fmt.Errorf("listing %s: %w", path, err)
	}
	return children, nil
}

func (s *site) znodeNames(ctx context.Context, path string) ([]string, error) {
	children, err := s.znodeChildren(ctx, path)
	return slices.Sorted(maps.Keys(children)), err
}

func (s *site) properties(ctx context.Context, collection string) (properties map[string]string, err error) {
	err = s.znodeJSON(ctx, "/collections/"+collection+"/collectionprops.json", &properties)
	return properties, err
}

// setProperty removes one whose value is "".
func (s *site) setProperty(ctx context.Context, collection, name, value string) error {
	params := solr.Params{"action": {"COLLECTIONPROP"}, "name": {collection}, "propertyName": {name}}
	if value != "" {
		params.Set("propertyValue", value)
	}
	return s.admin(ctx, params)
}
