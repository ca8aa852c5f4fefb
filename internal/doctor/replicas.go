package doctor

import (
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
)

func replicaFindings(collection *cluster.Collection) (findings []Finding) {
	var down, single, lastLeft, oneNode []string
	for _, shard := range collection.ActiveShards() {
		healthy := healthyReplicas(shard)
		switch {
		case len(healthy) == 0:
			down = append(down, shard.Name)
		case len(shard.Replicas) == 1:
			single = append(single, shard.Name)
		case len(healthy) == 1:
			lastLeft = append(lastLeft, shard.Name)
		case !slices.ContainsFunc(healthy, func(r *cluster.Replica) bool { return r.Node != healthy[0].Node }):
			oneNode = append(oneNode, shard.Name)
		}
	}
	const (
		noSpare    = "If that node stops or stalls, the gateway has no other to ask, and searches fail."
		addReplica = "Add a replica on another node."
		bringBack  = "Bring the replicas back; their nodes' logs say what is wrong."
	)
	for _, group := range []struct {
		shards          []string
		message, advice string
	}{
		{down, "No replica is active and answering for %s. Searches fail, unless they set shards.tolerant=true.", bringBack},
		{single, "There is only one replica of %s. " + noSpare, addReplica},
		{lastLeft, "Only one of the replicas is active and answering for %s. " + noSpare, bringBack},
		{oneNode, "All working replicas share one node for %s. " + noSpare, addReplica},
	} {
		if group.shards != nil {
			findings = append(findings, checkReplicas.finding(Warning, group.message, list(group.shards)).advise("%s", group.advice))
		}
	}
	if findings == nil {
		findings = append(findings, checkReplicas.finding(OK, "Every shard has replicas on two nodes or more."))
	}
	return findings
}
