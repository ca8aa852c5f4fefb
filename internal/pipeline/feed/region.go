package feed

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/pipeline"
	"github.com/solrgate/solrgate/internal/pipeline/snapshot"
	"github.com/solrgate/solrgate/router"
)

const trackEvery = time.Minute

// region follows the two aliases in one cluster.
type region struct {
	*feed
	name   string
	router *router.Router

	mu sync.Mutex
	// tracked is what the store was last told, at trackedAt.
	tracked   [2]string
	trackedAt time.Time
}

var (
	errNoShadow     = errors.New("there is no shadow")
	errDisconnected = errors.New("its topology cannot be read")
)

// view returns that of the collection which now has the role. The store knows
// of it by then.
func (r *region) view(ctx context.Context, role snapshot.Role) (*router.View, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	view := r.router.View(ctx, "", nil, router.Caller{}).AsGateway()
	if !view.Map.Connected {
		if role == snapshot.Shadow {
			return nil, errNoShadow // Once is enough to say so.
		}
		return nil, errDisconnected
	}
	live, shadow := view.Map.Resolve(r.Alias), view.Map.Resolve(r.Alias+pipeline.ShadowSuffix)
	if names := [2]string{onlyName(live), onlyName(shadow)}; names != r.tracked || time.Since(r.trackedAt) > trackEvery {
		if err := r.store.Track(ctx, r.name, names[0], names[1]); err != nil {
			return nil, err
		}
		r.tracked, r.trackedAt = names, time.Now()
	}
	alias := r.Alias
	if view.Collections = live; role == snapshot.Shadow {
		if len(shadow) == 0 || len(shadow) == 1 && onlyName(shadow) == onlyName(live) {
			return nil, errNoShadow
		}
		alias, view.Collections = alias+pipeline.ShadowSuffix, shadow
	}
	if len(view.Collections) != 1 {
		return nil, fmt.Errorf("%s stands for %d collections there, and must for one", alias, len(view.Collections))
	}
	return view, nil
}

func onlyName(collections []*cluster.Collection) string {
	if len(collections) != 1 {
		return ""
	}
	return collections[0].Name
}
