package stream

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// IsForOneCore picks the requests to /export that ask for one core's share.
func IsForOneCore(view *router.View, params solr.Params) bool {
	distributed, _ := params.Bool("distrib", true)
	return !distributed || view.Map.Collections[view.Names()] == nil && view.Map.CoreReplica(view.Names()) != nil
}

// Export answers a request to /export with all shards' documents, or says that
// Solr must. ctx covers the reading of the body too.
func Export(ctx context.Context, request Request) (*Answer, *Delegation) {
	view := request.View.With(ctx, request.Params)
	if len(view.Collections) == 0 {
		return nil, &Delegation{Reason: search.ReasonUnknownCollection}
	}
	if view.IsAllLeftToSolr() {
		return nil, &Delegation{Reason: search.ReasonRollout}
	}
	r := newRun(ctx, request)
	r.View = view
	s, tuples, err := r.export()
	said, _ := errors.AsType[*solr.Error](err)
	reason, isBeyondUs := errors.AsType[search.Reason](err)
	if targets, _ := view.Targets(nil); isBeyondUs && len(targets) == 1 {
		r.close()
		return nil, &Delegation{Reason: reason}
	}
	if err != nil && !solr.IsDenied(err) && (said == nil || said.Status != http.StatusBadRequest) {
		// No core has let the caller in yet.
		if denial := probe(ctx, view, view.Collections[0], "/export", nothing); solr.IsDenied(denial) {
			said, _ = errors.AsType[*solr.Error](denial)
			err, isBeyondUs = denial, false
		}
	}
	switch {
	case said != nil && said.Status == http.StatusUnauthorized && isDeniedAll(ctx, view):
		r.close()
		return nil, &Delegation{Reason: search.ReasonShardRefused} // Only Solr knows its challenge.
	case isBeyondUs:
		// Solr would pass one shard off as the collection.
		said = solr.Errorf(http.StatusBadRequest, "the shards' exports cannot be merged (%s): address a core, or add distrib=false for one core's share", string(reason))
		err = said
	}
	header := exportHeader{}
	if err == nil {
		header.numFound = s.numFound
	} else if header.status = http.StatusServiceUnavailable; said != nil && !isOutage(err) {
		header.status = said.Status
	}
	var format format = exportFormat{exportHeader: header}
	if isJavabin(r.Params) {
		binary := &binaryFormat{exportHeader: header}
		if format = binary; s != nil {
			binary.configs = s.configs
		}
	}
	answer := r.reply(format, tuples, err)
	answer.Status = cmp.Or(header.status, http.StatusOK)
	return answer, nil
}

func (r *run) export() (*source, export.Tuples, error) {
	if !r.OnlyReads || r.Params.Has("expr") {
		return nil, nil, search.Reason("expr")
	}
	s, err := r.newSource(r.View, r.Params, r.Params)
	if err != nil {
		return nil, nil, err
	}
	// The shards get the parameters as they came, macros and JSON included.
	s.effective, _ = search.Effective(r.ctx, r.View, search.Request{Handler: "/export", Params: s.effective})
	sort := parseSort(s.effective.Get("sort"))
	listed := strings.FieldsFunc(s.effective.Get("fl"), func(r rune) bool { return r == ',' || r <= ' ' })
	if s.effective.Get("sort") == "" || len(listed) == 0 {
		// A shard says what is wrong in Solr's words.
		_, err := s.open()
		return nil, nil, cmp.Or[error](err, reasonSort)
	}
	if sort == nil {
		return nil, nil, reasonSort
	}
	if err := s.sortBy(sort); err != nil {
		return nil, nil, err
	}
	for i, name := range listed {
		listed[i] = name[strings.IndexByte(name, ':')+1:] // /export does not rename.
	}
	// The merge needs the sort's fields, which the caller may not want.
	var added []string
	for _, name := range fieldsOf(sort) {
		if f, _ := s.field(name); !slices.Contains(listed, name) && !slices.Contains(added, name) && (!f.MatchesGlobs || !matchesAny(listed, name)) {
			added = append(added, name)
		}
	}
	if added == nil {
		tuples, err := s.open()
		return s, tuples, err
	}
	s.params.Set("fl", s.effective.Get("fl")+","+strings.Join(added, ",")) // /export reads only the first.
	tuples, err := s.open()
	return s, &without{input: tuples, names: added}, err
}

// without takes fields out of tuples.
type without struct {
	input export.Tuples
	names []string
	out   export.Tuple
}

func (w *without) Next() (*export.Tuple, error) {
	t, err := w.input.Next()
	if err != nil {
		return nil, err
	}
	w.out.Reset()
	addMembers(&w.out, t, func(name []byte) bool { return !slices.Contains(w.names, string(name)) })
	return &w.out, nil
}
