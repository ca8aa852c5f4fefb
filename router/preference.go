package router

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// maxRules is far more than there are kinds of rule and places to prefer.
const maxRules = 100

// replicaOrder is a request's shards.preference. It sorts and never excludes.
type replicaOrder struct {
	// rules are in falling order of weight. A replica that meets one comes
	// before a replica that does not.
	rules []func(*cluster.Replica) bool
	// session orders replicas of equal preference by rendezvous hashing, so
	// every gateway makes the same choice, and losing a replica moves only the
	// sessions that were on it.
	session uint64
	// dividend, unless negative, rotates them instead.
	dividend int
	// standing overrules all of that.
	standing func(replica *cluster.Replica, lot float64) standing
}

func (v *View) replicaOrder(params solr.Params) (replicaOrder, error) {
	order := replicaOrder{session: v.session(params), dividend: -1, standing: v.standing}
	rules := solr.SplitList(v.preference(params), ',')
	if len(rules) > maxRules {
		return order, errors.New("shards.preference has too many rules")
	}
	for i, text := range rules {
		name, value, _ := strings.Cut(strings.TrimSpace(text), ":")
		if name == "replica.base" && i == len(rules)-1 {
			return order, order.setBase(value, params)
		}
		rule := v.options.rule(name, value)
		if rule == nil {
			return order, errors.New("shards.preference has an unknown rule")
		}
		order.rules = append(order.rules, rule)
	}
	return order, nil
}

func (v *View) preference(params solr.Params) string {
	if params.Has("shards.preference") {
		return params.Get("shards.preference")
	}
	return v.Map.DefaultPreference
}

func (o *Options) rule(name, value string) func(*cluster.Replica) bool {
	switch {
	case value == "":
		return nil
	case name == "replica.type":
		return func(replica *cluster.Replica) bool { return strings.EqualFold(replica.Type, value) }
	case name == "replica.leader":
		return func(replica *cluster.Replica) bool { return replica.Leader == strings.EqualFold(value, "true") }
	case name == "replica.location" && (value == "local" || value == "host"):
		return func(replica *cluster.Replica) bool { return strings.EqualFold(replica.Node.Host, o.Host) }
	case name == "replica.location":
		return func(replica *cluster.Replica) bool { return strings.HasPrefix(replica.URL, value) }
	case name == "node.sysprop":
		property := strings.TrimPrefix(value, "sysprop.")
		return func(replica *cluster.Replica) bool {
			theirs, known := replica.Node.SysProp(property)
			return known && theirs == o.SysProps[property]
		}
	}
	return nil
}

// setBase reads random, or stable[:hash|:dividend[:PARAM]]. When the named
// parameter is absent, the usual session applies.
func (o *replicaOrder) setBase(spec string, params solr.Params) error {
	base, rest, _ := strings.Cut(spec, ":")
	method, param, _ := strings.Cut(rest, ":")
	switch {
	case base == "random":
		o.session = rand.Uint64()
	case base == "stable" && method == "dividend":
		var err error
		if o.dividend, err = params.Int(param, -1); err != nil {
			return errors.New("shards.preference names a dividend that is not an integer")
		}
	case base == "stable" && (method == "hash" || method == ""):
		if value := params.Get(cmp.Or(param, "q")); value != "" {
			o.session = xxhash.Sum64String(value)
		}
	default:
		return errors.New("shards.preference has an unknown replica.base")
	}
	return nil
}

// sort puts replicas in the order in which to try them. Those in trouble come
// last, and the rest keep their order.
func (o replicaOrder) sort(replicas []*cluster.Replica) {
	if len(replicas) < 2 {
		return
	}
	slices.SortFunc(replicas, func(a, b *cluster.Replica) int {
		if byRule := o.compareByRules(a, b); byRule != 0 {
			return byRule
		}
		if o.dividend >= 0 {
			return strings.Compare(a.URL, b.URL)
		}
		return cmp.Compare(o.weight(b), o.weight(a))
	})
	if o.dividend >= 0 {
		o.rotateEquals(replicas)
	}
	sortByStanding(replicas, o.standingOf)
}

func (o replicaOrder) standingOf(replica *cluster.Replica) standing {
	return o.standing(replica, lot(o.session, lotForReplica))
}

func (o replicaOrder) weight(replica *cluster.Replica) uint64 {
	return mix(o.session, xxhash.Sum64String(replica.URL))
}

func (o replicaOrder) compareByRules(a, b *cluster.Replica) int {
	for _, meets := range o.rules {
		if order := trueFirst(meets(a), meets(b)); order != 0 {
			return order
		}
	}
	return 0
}

// rotateEquals starts each run of equal preference at dividend modulo its
// length, as Solr does.
func (o replicaOrder) rotateEquals(replicas []*cluster.Replica) {
	for len(replicas) > 0 {
		equal := 1
		for equal < len(replicas) && o.compareByRules(replicas[0], replicas[equal]) == 0 {
			equal++
		}
		first := o.dividend % equal
		copy(replicas, slices.Concat(replicas[first:equal], replicas[:first]))
		replicas = replicas[equal:]
	}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
