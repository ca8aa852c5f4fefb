package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

const (
	probeTimeout = 5 * time.Second
	readTimeout  = 30 * time.Second
	// writeTimeout outlasts the three minutes that Solr allows itself for a reload.
	writeTimeout = 4 * time.Minute
	// maxQueryLength leaves room for headers under Solr's 8 KiB limit.
	maxQueryLength = 4096
)

// read makes a request that changes nothing. A reply that has a choice is JSON.
func (d *Doctor) read(ctx context.Context, node *cluster.Node, path string, params solr.Params) ([]byte, error) {
	message := router.Message{Path: path, Query: "wt=json&json.nl=map&indent=false&expandMacros=false"}
	if encoded := params.Encode(); len(encoded) > maxQueryLength {
		message.ContentType, message.Body = solr.FormType, encoded
	} else {
		message.Query += "&" + encoded
	}
	return d.reads.Send(ctx, node, message)
}

func (d *Doctor) readJSON(ctx context.Context, node *cluster.Node, path string, params solr.Params, into any) error {
	body, err := d.read(ctx, node, path, params)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("%s%s: %w", node.URL, path, err)
	}
	return nil
}

func (d *Doctor) readCore(ctx context.Context, replica *cluster.Replica, handler string, params solr.Params, into any) error {
	return d.readJSON(ctx, replica.Node, "/"+replica.Core+handler, params, into)
}

// loadFailures returns, by core, why a node could not load or reload it.
func (d *Doctor) loadFailures(ctx context.Context, node *cluster.Node) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var reply struct{ InitFailures map[string]string }
	err := d.readJSON(ctx, node, "/admin/cores", solr.Params{"action": {"STATUS"}, "indexInfo": {"false"}}, &reply)
	return reply.InitFailures, err
}

// statsCaches asks each of a collection's cores which statsCache it has
// loaded, and returns their names by its class. "" is Solr's default.
func (d *Doctor) statsCaches(ctx context.Context, collection *cluster.Collection) (map[string][]string, error) {
	cores := map[string][]string{}
	for _, replica := range healthyReplicas(collection.ActiveShards()...) {
		var reply struct {
			Config struct{ StatsCache struct{ Class string } }
		}
		if err := d.readCore(ctx, replica, "/config/statsCache", nil, &reply); err != nil {
			return nil, err
		}
		class := cluster.StatsCacheClass(reply.Config.StatsCache.Class)
		cores[class] = append(cores[class], replica.Core)
	}
	return cores, nil
}

// inexactCores picks from what statsCaches returned.
func inexactCores(caches map[string][]string) (cores []string) {
	for class, names := range caches {
		if class != cluster.ExactStatsCache {
			cores = append(cores, names...)
		}
	}
	return cores
}
