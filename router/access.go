package router

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/solrgate/solrgate/internal/solr"
)

// IsLetIn reports whether some node knows the gateway's account, and replies on
// the callers' connections too. What either may do there is not asked.
func (r *Router) IsLetIn(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	own, anonymous := r.ownView(""), r.View(ctx, "", nil, Caller{})
	var isLetIn atomic.Bool
	var probes sync.WaitGroup
	for _, node := range own.Map.Nodes {
		status := func(v *View) int {
			_, err := v.AskNode(ctx, node, "check", "/admin/cores", "action=STATUS&indexInfo=false&wt=javabin")
			if err != nil {
				return solr.StatusOf(err)
			}
			return http.StatusOK
		}
		probes.Go(func() {
			if got := status(own); got != 0 && got != http.StatusUnauthorized && status(anonymous) != 0 {
				isLetIn.Store(true)
			}
		})
	}
	probes.Wait()
	return isLetIn.Load()
}
