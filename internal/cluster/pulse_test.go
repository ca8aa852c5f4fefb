package cluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solrgate/solrgate/internal/transport"
)

// slowClient answers after an hour.
type slowClient struct{ transport.Client }

func (slowClient) Stream(ctx context.Context, _ transport.Exchange) (*http.Response, error) {
	select {
	case <-time.After(time.Hour):
		return &http.Response{Body: http.NoBody}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func TestACallWithoutADeadlineLastsWhileItsNodeAnswers(t *testing.T) {
	for name, test := range map[string]struct {
		// The node leaves a probe unanswered between these two times.
		pausesAt, resumesAt time.Duration
		wantErr             error
		wantEnd             time.Duration
	}{
		"a long commit":       {2 * time.Hour, 3 * time.Hour, nil, time.Hour},
		"a pause":             {2 * time.Minute, 6 * time.Minute, nil, time.Hour},
		"a node that is hung": {7 * time.Minute, 3 * time.Hour, errDead, 12 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := &pulse{born: time.Now()}
			defer time.AfterFunc(test.pausesAt, p.probeSent).Stop()
			defer time.AfterFunc(test.resumesAt, func() { p.probeEnded(0) }).Stop()
			response, err := listening{slowClient{}, p}.Stream(t.Context(), transport.Exchange{})
			if err == nil {
				err = response.Body.Close()
			}
			if took := time.Since(p.born); !errors.Is(err, test.wantErr) || took != test.wantEnd {
				t.Errorf("%s: %v after %v", name, err, took)
			}
		})
	}
}

// tricklingClient gives a reply of so many bytes, one at a time, that never ends.
type tricklingClient struct {
	transport.Client
	bytes int
	gap   time.Duration
}

func (c tricklingClient) Stream(ctx context.Context, _ transport.Exchange) (*http.Response, error) {
	body, feed := io.Pipe()
	context.AfterFunc(ctx, func() { _ = feed.CloseWithError(context.Cause(ctx)) })
	go func() {
		for range c.bytes {
			time.Sleep(c.gap)
			_, _ = feed.Write([]byte{0})
		}
	}()
	return &http.Response{Body: body}, nil
}

func TestAReplyThatFlowsOutlastsItsNodesSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const bytes, gap = 10, 70 * time.Second
		p := &pulse{born: time.Now()}
		response, err := listening{tricklingClient{bytes: bytes, gap: gap}, p}.Stream(t.Context(), transport.Exchange{})
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		p.probeSent()
		got, err := io.ReadAll(response.Body)
		if took := time.Since(p.born); len(got) != bytes || !errors.Is(err, errDead) || took != bytes*gap+deadAfter {
			t.Errorf("%d bytes, and %v after %v", len(got), err, took)
		}
	})
}
