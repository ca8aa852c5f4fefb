package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// browser is a headless Chromium.
type browser struct{ ctx context.Context }

func newBrowser(t *testing.T) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(time.Minute),
		chromedp.Flag("disable-lcd-text", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	must(t, chromedp.Do(ctx))
	return browser{ctx}
}

// tab fails its test on anything in the console, and on a request to another origin.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string
	// isOffline excuses requests that fail.
	isOffline bool
}

func (b browser) open(t *testing.T, origin string) *tab {
	t.Helper()
	page := &tab{t: t}
	ctx, stop := chromedp.NewContext(b.ctx, chromedp.WithListener(func(event any) { page.hear(event, origin) }))
	page.ctx = ctx
	t.Cleanup(func() {
		stop()
		page.mu.Lock()
		defer page.mu.Unlock()
		for _, complaint := range page.complaints {
			t.Error(complaint)
		}
	})
	page.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(origin+"/"))
	return page
}

func (p *tab) hear(event any, origin string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		p.complaints = append(p.complaints, fmt.Sprintf("exception: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		p.complaints = append(p.complaints, fmt.Sprintf("console.%s", e.Type))
	case *log.EventEntryAdded:
		if e.Entry.Level != "verbose" && (!p.isOffline || e.Entry.Source != "network") {
			p.complaints = append(p.complaints, fmt.Sprintf("console: %s %s", e.Entry.Text, e.Entry.URL))
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, origin+"/") {
			p.complaints = append(p.complaints, "a request to "+e.Request.URL)
		}
	}
}

func (p *tab) expectOffline() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isOffline = true
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	must(p.t, chromedp.Do(p.ctx, steps...))
}

func (p *tab) evaluate[T any](script string, args ...any) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, args...), chromedp.EvalAwaitPromise))
	must(p.t, err)
	return value
}

func (p *tab) count(selector string) int {
	p.t.Helper()
	return p.evaluate[int]("document.querySelectorAll(%q).length", selector)
}

func (p *tab) text(selector string) string {
	p.t.Helper()
	return p.evaluate[string](`[...document.querySelectorAll(%q)].map(e => e.textContent).join("\n")`, selector)
}

// shows waits until the elements that match have all of the texts.
func (p *tab) shows(selector string, texts ...string) {
	p.t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for _, want := range texts {
		for got := p.text(selector); !strings.Contains(got, want); got = p.text(selector) {
			if time.Now().After(deadline) {
				p.t.Fatalf("%s never showed %q, only %.2000q", selector, want, got)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func (p *tab) fill(id, text string) {
	p.t.Helper()
	p.evaluate[bool](`{ const e = document.getElementById(%q); e.focus(); e.value = %q; e.dispatchEvent(new Event("input")) }`, id, text)
}

func (p *tab) press(selector, key string) {
	p.t.Helper()
	p.evaluate[bool]("document.querySelector(%q).focus(), true", selector)
	p.do(chromedp.KeyEvent(key))
}

// search uses the page's box, and waits for the outcome.
func (p *tab) search(typed string) {
	p.t.Helper()
	p.fill("try", typed)
	p.press("#try", kb.Enter)
	p.shows("#outcome", "HTTP ")
}
