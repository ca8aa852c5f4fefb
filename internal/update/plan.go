package update

import (
	"cmp"
	"context"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/command"
	"github.com/solrgate/solrgate/internal/solr/javabin"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
	"github.com/solrgate/solrgate/internal/solr/wire"
	"github.com/solrgate/solrgate/internal/solr/xmlwire"
	"github.com/solrgate/solrgate/router"
)

// plan is what a collection's config and a request's parameters mean for routing.
type plan struct {
	// collection is nil unless the view has exactly one that takes the writes.
	collection *cluster.Collection
	// config is nil if it cannot be read.
	config *cluster.Config
	// effective are the parameters as the handler sees them.
	effective solr.Params
	chain     chain
	// opaque says why the body cannot even be taken apart, and whole why Solr must
	// pick the shards.
	opaque, whole Reason
}

var (
	// opaqueWhenPresent change how Solr reads a body or distributes it.
	opaqueWhenPresent = []string{
		"update.distrib", "distrib.from", "commit_end_point", "_stateVer_", "collection", "rollback", "multistream", "tr", "ie",
		"json", "f", "echo", "echoHandler", "stream.body", "stream.url", "stream.file", "stream.contentType",
	}
	// commitParams each make Solr commit after a body.
	commitParams = []string{"commit", "softCommit", "optimize", "prepareCommit"}
	// commitModes also hold for a commit within the body.
	commitModes = []string{"softCommit", "prepareCommit"}
	// ownParams are those that the gateway sets in what it sends.
	ownParams = []string{"wt", "omitHeader", "versions", "failOnVersionConflicts"}
)

func newPlan(ctx context.Context, view *router.View, handler string, params solr.Params) plan {
	p := plan{effective: params}
	p.opaque = p.readConfig(ctx, view, handler)
	p.whole = cmp.Or(p.opaque, p.findCollection(view))
	return p
}

func (p *plan) readConfig(ctx context.Context, view *router.View, path string) Reason {
	switch {
	case len(view.Collections) == 0:
		return reasonUnknownCollection
	case view.Map.Standalone:
		return reasonStandalone
	}
	config, err := view.Config(ctx, view.Collections[0])
	if err != nil {
		return reasonConfigUnreadable
	}
	handler := config.Updates.Handlers[path]
	if p.config = config; handler == nil {
		return reasonHandler
	}
	const maxSets = 100
	if strings.Count(p.effective.Get("useParams"), ",") > maxSets {
		return "useParams"
	}
	layers := config.ParamSets.Apply(p.effective.Get("useParams"), handler.Layers)
	if p.effective = layers.Apply(p.effective); slices.ContainsFunc(ownParams, layers.Invariants.Has) {
		return reasonInvariants
	}
	if config.Schema.UniqueKey == "" {
		return reasonNoUniqueKey
	}
	return p.checkParams()
}

func (p *plan) checkParams() Reason {
	if i := slices.IndexFunc(opaqueWhenPresent, p.effective.Has); i >= 0 {
		return Reason(opaqueWhenPresent[i])
	}
	if p.effective.Has("split") && p.effective.Get("split") != "/" {
		return "split"
	}
	for _, name := range slices.Concat(commitParams, ownParams[1:]) {
		if _, err := p.effective.Bool(name, false); err != nil {
			return ReasonUnparsed
		}
	}
	if p.effective.HasMacro() {
		return "macro"
	}
	return ""
}

func (p *plan) findCollection(view *router.View) Reason {
	// Solr gives these names to the collections of a routed alias, and moves
	// documents between them.
	if len(view.Collections) != 1 || strings.Contains(view.Collections[0].Name, "__TRA__") || strings.Contains(view.Collections[0].Name, "__CRA__") {
		return reasonAlias
	}
	if p.collection = view.Collections[0]; p.opaque != "" {
		return p.opaque
	}
	p.chain = readChain(p.config, p.effective)
	switch {
	case p.collection.Router == "implicit":
		return "" // Whatever the chain does, a steady shard is better than Solr's, which is chance.
	case view.IsAllLeftToSolr():
		return reasonRollout
	case !p.collection.IsHashed():
		return reasonRouter
	case p.chain.mayMoveDocuments:
		return reasonChain
	}
	return ""
}

func (p *plan) isOn(param string) bool {
	on, _ := p.effective.Bool(param, false)
	return on
}

// isNew reports whether the chain would add a field of that name to the schema.
func (p *plan) isNew(name string) bool {
	if !p.chain.addsFields {
		return false
	}
	_, known := p.config.Schema.Field(name)
	return !known
}

// bodyFormat returns nil for a format that is not split. start gives the body's
// first byte that is not blank.
func (p *plan) bodyFormat(handler string, header http.Header, start func() byte) *command.Format {
	contentType := header.Get("Content-Type")
	mediaType, attributes, err := mime.ParseMediaType(contentType)
	charset := cmp.Or(attributes["charset"], "utf-8")
	if err != nil || !strings.HasPrefix(contentType, mediaType) || !strings.EqualFold(charset, "utf-8") ||
		header.Get("Content-Encoding") != "" || strings.HasPrefix(mediaType, "multipart/") {
		return nil
	}
	if mediaType == "application/x-www-form-urlencoded" {
		// curl -d calls everything a form, so Solr looks at what curl really sent.
		if !strings.HasPrefix(header.Get("User-Agent"), "curl/") {
			return nil
		}
		if mediaType = map[byte]string{'{': "text/json", '[': "text/json", '<': "text/xml"}[start()]; mediaType == "" {
			return nil
		}
	}
	switch cmp.Or(p.effective.Get("update.contentType"), mediaType) {
	case "application/json", "text/json":
		if handler == "/update/json/docs" || p.effective.Get("json.command") == "false" {
			return jsonwire.Documents
		}
		return jsonwire.Commands
	case "application/xml", "text/xml":
		return xmlwire.Commands
	case "application/javabin":
		return javabin.Commands
	}
	return nil
}

// replyFormat follows the body's unless wt is given, as in Solr.
func (p *plan) replyFormat(body *command.Format) (format wire.Format, known bool) {
	params := p.effective
	if !params.Has("wt") && body != javabin.Commands {
		params = params.Clone()
		if params.Set("wt", "json"); body == xmlwire.Commands {
			params.Set("wt", "xml")
		}
	}
	format, known = wire.FormatOf(params)
	declared, isDeclared := p.config.Writers[params.Get("wt")]
	if isDeclared && declared.Class == "JSONResponseWriter" && format.Name == "json" {
		format.ContentType = cmp.Or(declared.ContentType, format.ContentType)
		return format, known
	}
	return format, known && !isDeclared
}
