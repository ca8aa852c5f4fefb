package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

const (
	lukeHandler = "/admin/luke"
	// matchNothing keeps a trial search cheap on an index of any size.
	matchNothing = "{!lucene}-*:*"

	withoutConfig = "Every search of this collection is delegated."
	withoutScan   = "The gateway cannot scan for duplicates, so it removes them only within a page."
)

var indexSummary = solr.Params{"numTerms": {"0"}, "show": {"index"}}

// gatewayReads are what the gateway asks of a core with its own account. Each
// is tried, since Solr's rules can name single paths.
var gatewayReads = []struct {
	permission, handler string
	params              solr.Params
	loss                string
}{
	{"config-read", "/config/znodeVersion", nil, withoutConfig},
	{"schema-read", "/schema/version", nil, withoutConfig},
	{"read", lukeHandler, indexSummary, "The gateway cannot see commits, so it fetches statistics anew for each search, and removes duplicates only within a page."},
	{"read", "/export", solr.Params{"q": {matchNothing}, "fl": {"_version_"}, "sort": {"_version_ asc"}, "distrib": {"false"}}, withoutScan},
	{"read", "/select", solr.Params{"q": {matchNothing}, "defType": {"lucene"}, "rows": {"0"}, "distrib": {"false"}}, withoutScan},
}

func (d *Doctor) permissionFindings(ctx context.Context, collection *cluster.Collection) (findings []Finding) {
	replica, err := anyReplica(collection.ActiveShards()...)
	if err != nil {
		return []Finding{checkPermissions.failed(err)}
	}
	type denial struct {
		handlers []string
		loss     string
	}
	var permissions []string
	denials := map[string]*denial{}
	for _, read := range gatewayReads {
		_, err := d.read(ctx, replica.Node, "/"+replica.Core+read.handler, read.params)
		switch {
		case solr.IsDenied(err):
			if denials[read.permission] == nil {
				// The first loss of a permission includes the later ones.
				denials[read.permission] = &denial{loss: read.loss}
				permissions = append(permissions, read.permission)
			}
			denials[read.permission].handlers = append(denials[read.permission].handlers, read.handler)
		case err != nil && solr.StatusOf(err) == 0:
			// Any other error from Solr itself comes after the rules have let us in.
			return []Finding{checkPermissions.failed(err)}
		}
	}
	for _, permission := range permissions {
		findings = append(findings, lacking(Warning, permission, list(denials[permission].handlers), denials[permission].loss))
	}
	return findings
}

// optionalFindings are about the permissions that only save requests.
func (d *Doctor) optionalFindings(ctx context.Context) (findings []Finding) {
	i := slices.IndexFunc(d.view.Map.Nodes, (*cluster.Node).Reachable)
	if i < 0 {
		return nil
	}
	node := d.view.Map.Nodes[i]
	if _, err := d.read(ctx, node, "/admin/authorization", nil); solr.IsDenied(err) {
		finding := lacking(Note, "security-read", "/admin/authorization",
			"The gateway cannot tell who may see a cached answer, so a repeated search costs one shard request.")
		findings = append(findings, finding.advise("It is optional, and also shows the password hashes. %s", finding.Advice))
	}
	if _, err := d.read(ctx, node, "/admin/metrics", solr.Params{"key": {"solr.jvm:os.name"}}); solr.IsDenied(err) && d.runsSolr9(ctx, node) {
		findings = append(findings, lacking(Note, "metrics-read", "/admin/metrics",
			"The gateway asks each core for its index version, where one request would do for a node."))
	}
	return findings
}

// runsSolr9 is false if the node will not say.
func (d *Doctor) runsSolr9(ctx context.Context, node *cluster.Node) bool {
	var reply struct{ Lucene map[string]any }
	err := d.readJSON(ctx, node, "/admin/info/system", nil, &reply)
	return err == nil && strings.HasPrefix(solr.Text(reply.Lucene["solr-spec-version"]), "9.")
}

func lacking(severity Severity, permission, paths, loss string) Finding {
	finding := checkPermissions.finding(severity, "The gateway's account lacks %s: Solr refuses it %s. %s", permission, paths, loss)
	finding.Permission = permission
	return finding.advise("Grant %s to a role of that account in security.json.", permission)
}
