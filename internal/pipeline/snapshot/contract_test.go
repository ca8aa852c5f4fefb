package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

var contract = map[string]func(*fixture){
	"merges keep numbers and text as written":  mergesExactly,
	"children follow their parent":             nestsChildren,
	"a redelivered record changes nothing":     ignoresRedelivery,
	"a refusal leaves all as it was":           refusesAsAWhole,
	"a reader's copy equals the model":         matchesAModel,
	"a reader misses nothing of many writers":  ordersWriters,
	"pages are bounded by bytes":               boundsPages,
	"a pause waits for turns and stops all":    pausesEverywhere,
	"a pause and a turn die with their holder": lapses,
	"positions stay with collections":          tracksTargets,
	"tombstones go once all have them":         prunes,
	"the format is checked":                    checksFormat,
}

func mergesExactly(x *fixture) {
	f := x.open()
	x.apply(f, put("a", `{"id":"a","big":9007199254740993,"gone":1,"none":null}`), put("é'?", `{"t":"\u0000😀"}`), put("c", `{}`))
	x.apply(f, merge("a", `{"gone":null,"x":0.10000000000000000001}`), merge("a", `{"l":[1e400]}`), remove("c"), remove("never"))
	a, odd := `{"id":"a","big":9007199254740993,"x":0.10000000000000000001,"l":[1e400]}`, `{"t":"\u0000😀"}`
	x.gives(f.Since(0), odd, a, "-c", "-never")
	all, err := f.All(x.Context())
	must(x, err)
	x.gives(all, odd, a)
	x.apply(f, remove("a"), Change{Op: Touch, ID: "é'?"}, Change{Op: Touch, ID: "c"}, Change{Op: Touch, ID: "unknown"})
	x.gives(all, "-a", odd, "-c")
	if count, err := f.Count(x.Context()); count != 1 {
		x.Errorf("counted %d: %v", count, err)
	}
	x.gives(f.store.Feed("other").Since(0))
}

func nestsChildren(x *fixture) {
	f := x.open()
	r := f.Since(0)
	x.apply(f, put("s2", `{"n":2}`).under("stock", "a"), put("s1", `{"n":1}`).under("stock", "a"), put("s1", `{"r":5}`).under("reviews", "a"))
	x.gives(r)
	x.apply(f, put("a", `{"id":"a"}`), put("b", `{}`))
	x.gives(r, `{"id":"a","reviews":[{"r":5}],"stock":[{"n":1},{"n":2}]}`, `{}`)
	x.apply(f, merge("s1", `{"m":1}`).under("stock", "b"))
	x.gives(r, `{"id":"a","reviews":[{"r":5}],"stock":[{"n":2}]}`, `{"stock":[{"n":1,"m":1}]}`)
	x.apply(f, remove("a"), merge("s2", `{"n":3}`).under("stock", ""), remove("s1").under("stock", ""))
	x.gives(r, "-a", `{}`)
	x.apply(f, put("a", `{}`), remove("unknown").under("stock", "b"))
	x.gives(r, `{"reviews":[{"r":5}],"stock":[{"n":3}]}`)
}

func ignoresRedelivery(x *fixture) {
	f, other := x.open(), x.open()
	log := []Change{put("a", `{"n":0}`).at(0), merge("a", `{"n":1}`).at(1), merge("a", `{"n":2}`).at(5), merge("a", `{"m":1}`).at(6)}
	x.apply(f, log[:3]...)
	x.apply(other, log[:2]...)
	x.apply(other, log[1], log[3])
	x.gives(f.Since(0), `{"n":2,"m":1}`)
	if offsets, err := f.Offsets(x.Context()); offsets[Partition{"t", 0}].Offset != 7 {
		x.Errorf("offsets %v: %v", offsets, err)
	}

	replaced := remove("a").at(0)
	replaced.Origin.TopicID = "second"
	if err := f.Apply(x.Context(), []Change{replaced}); !errors.As(err, new(*TopicReplacedError)) {
		x.Errorf("a record of a new topic gave %v", err)
	}
	must(x, f.ForgetOffsets(x.Context(), []Partition{{"t", 0}}))
	late := put("b", `{}`).at(7)
	late.Origin.Follows = 7
	x.is(other.Apply(x.Context(), []Change{late}), ErrRewound)
	x.apply(f, replaced)
	x.gives(f.Since(0), "-a")
}

func refusesAsAWhole(x *fixture) {
	f := x.open()
	x.apply(f, put("gone", `{}`), remove("gone"))
	half := `"` + strings.Repeat("x", MaxDocument/2) + `"}`
	err := f.Apply(x.Context(), []Change{
		put("a", `{"x":`+half).at(0), merge("a", `{"y":`+half), merge("gone", `{}`), merge("nul\x00", `{}`), put("\xff", `{}`),
		put(strings.Repeat("x", MaxID+1), `{}`), put("b", `[]`), put("c", `{}`).under("stock", ""), put("c", `{}`).under("stock", "\x00"),
	})
	if refused, _ := errors.AsType[RefusedError](err); len(refused) != 8 || refused[0] != nil {
		x.Errorf("refused: %v", err)
	}
	x.gives(f.Since(0), "-gone")
	if offsets, err := f.Offsets(x.Context()); err != nil || len(offsets) > 0 {
		x.Errorf("offsets %v: %v", offsets, err)
	}
}

// model is what the store should hold, kept in the plainest way.
type model struct {
	documents, children map[string]map[string]int
	parents             map[string]string
}

func (m *model) change(r *rand.Rand) Change {
	name, value := fmt.Sprint("f", r.IntN(3)), r.IntN(1000)
	c, in := put(fmt.Sprint("d", r.IntN(150)), fmt.Sprintf(`{%q:%d}`, name, value)), m.documents
	if r.IntN(2) == 0 {
		c.ID, c.Under, c.Parent, in = fmt.Sprint("c", r.IntN(300)), "stock", c.ID, m.children
		m.parents[c.ID] = c.Parent
	}
	switch choice := r.IntN(5); {
	case choice == 0:
		c.Op = Delete
		delete(in, c.ID)
	case choice < 3 && in[c.ID] != nil:
		c.Op, in[c.ID][name] = Merge, value
	default:
		in[c.ID] = map[string]int{name: value}
	}
	return c
}

func (m *model) wholes() map[string]string {
	stock := map[string][]map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(m.children)) {
		stock[m.parents[id]] = append(stock[m.parents[id]], m.children[id])
	}
	wholes := map[string]string{}
	for id, fields := range m.documents {
		whole := map[string]any{}
		for name, value := range fields {
			whole[name] = value
		}
		if stock[id] != nil {
			whole["stock"] = stock[id]
		}
		wholes[id] = fmt.Sprint(whole)
	}
	return wholes
}

// follow brings a copy on by one page.
func (x *fixture) follow(r *Reader, copied map[string]string) (more bool) {
	page, err := r.Next(x.Context(), 40)
	must(x, err)
	for _, d := range page {
		var whole map[string]any
		if delete(copied, d.ID); d.Body != nil {
			must(x, json.Unmarshal(d.Body, &whole))
			copied[d.ID] = fmt.Sprint(whole)
		}
	}
	return len(page) > 0
}

func matchesAModel(x *fixture) {
	f, random := x.open(), rand.New(rand.NewPCG(7, 7))
	m := model{map[string]map[string]int{}, map[string]map[string]int{}, map[string]string{}}
	r, copied := f.Since(0), map[string]string{}
	var log []Change
	for round := range 40 {
		// Each batch repeats some of the last.
		from := max(0, len(log)-random.IntN(50))
		for range 1 + random.IntN(1<<(round%10)) {
			log = append(log, m.change(random).at(int64(len(log))))
		}
		x.apply(f, log[from:]...)
		for x.follow(r, copied) && round%3 == 0 {
			continue
		}
		if round%3 == 0 && !maps.Equal(copied, m.wholes()) {
			x.Fatalf("after round %d the copy is\n%v\nwant\n%v", round, copied, m.wholes())
		}
	}
}

func ordersWriters(x *fixture) {
	const writers, each = 4, 40
	var all errgroup.Group
	ids := make([]string, writers)
	for w := range writers {
		all.Go(func() error {
			// They race to make the store, too.
			store, err := Create(x.Context(), x.place)
			if err != nil {
				return err
			}
			defer store.Close()
			ids[w] = store.ID()
			for n := 0; n < each && err == nil; n++ {
				err = store.Feed("goods").Apply(x.Context(), []Change{put(fmt.Sprint(w, "-", n), `{}`)})
			}
			return err
		})
	}
	r, copied := x.open().Since(0), map[string]string{}
	ended := make(chan error, 1)
	go func() { ended <- all.Wait() }()
	for {
		hasEnded := len(ended) > 0
		if !x.follow(r, copied) && hasEnded {
			break
		}
	}
	must(x, <-ended)
	if len(copied) != writers*each || len(slices.Compact(ids)) != 1 {
		x.Errorf("read %d documents from the stores %v", len(copied), ids)
	}
}

func boundsPages(x *fixture) {
	f, large := x.open(), `{"x":"`+strings.Repeat("x", pageBytes/2)+`"}`
	x.apply(f, put("a", large), put("b", large), put("kid", `{}`).under("stock", "b"), put("c", `{}`))
	r := f.Since(0)
	page, err := r.Next(x.Context(), 10)
	if len(page) != 2 || !bytes.HasSuffix(page[1].Body, []byte(`"stock":[{}]}`)) {
		x.Fatalf("%d documents: %v", len(page), err)
	}
	x.gives(r, `{}`)
}

var east = Target{"east", "one"}

func pausesEverywhere(x *fixture) {
	ctx, f, reindex := x.Context(), x.open(), x.open()
	x.apply(f, put("a", `{}`))
	must(x, f.Track(ctx, "east", "one", ""))
	turn, err := f.TakeTurn(ctx, east)
	must(x, err)
	_, err = reindex.TakeTurn(ctx, east)
	x.is(err, ErrTaken)

	var hasEnded atomic.Bool
	var sending sync.WaitGroup
	sending.Go(func() {
		time.Sleep(200 * time.Millisecond)
		hasEnded.Store(true)
		if err := turn.End(0); err != nil {
			x.Error(err)
		}
	})
	pause, err := reindex.Pause(ctx, "reindex")
	if !hasEnded.Load() {
		x.Error("the pause did not wait for the turn")
	}
	sending.Wait()
	must(x, err)
	must(x, f.PauseUntilLifted(ctx, "operator"))
	if pauses, err := f.Pauses(ctx); len(pauses) != 2 || time.Since(pauses[0].Since).Abs() > time.Minute {
		x.Errorf("pauses %v: %v", pauses, err)
	}
	x.apply(f.store.Feed("other"), put("a", `{}`))
	must(x, pause.Check(ctx))
	for _, lift := range []func() error{pause.Resume, func() error { return f.Lift(ctx) }} {
		x.is(f.Apply(ctx, []Change{put("b", `{}`)}), ErrPaused)
		_, err = f.TakeTurn(ctx, east)
		x.is(err, ErrPaused)
		must(x, lift())
	}
	x.apply(f, put("c", `{}`))
	if ids := x.catchUp(f, east); ids != "ac" {
		x.Errorf("sent %q", ids)
	}
}

func lapses(x *fixture) {
	f := x.open()
	f.store.leaseTime = 3 * time.Second
	x.apply(f, put("a", `{}`))
	must(x, f.Track(x.Context(), "east", "one", ""))
	// A holder whose context has ended renews no more than a dead one.
	life, kill := context.WithCancel(x.Context())
	turn, err := f.TakeTurn(life, east)
	must(x, err)
	kill()

	life, kill = context.WithCancel(x.Context())
	defer kill()
	pause, err := f.Pause(life, "reindex")
	must(x, err)
	x.is(turn.End(1), ErrLapsed)
	time.Sleep(f.store.leaseTime / 4)
	must(x, pause.Check(x.Context()))
	kill()
	time.Sleep(f.store.leaseTime + 50*time.Millisecond)
	x.is(pause.Check(x.Context()), ErrLapsed)
	if ids := x.catchUp(f, east); ids != "a" {
		x.Errorf("sent %q", ids)
	}
}

func tracksTargets(x *fixture) {
	ctx, f := x.Context(), x.open()
	f.store.settlingTime = 0
	lacks := func(target Target, want string) {
		x.Helper()
		if got := x.catchUp(f, target); got != want {
			x.Errorf("%s lacked %q, want %q", target, got, want)
		}
		_, err := f.TakeTurn(ctx, target)
		x.is(err, ErrUpToDate)
	}
	for _, id := range []string{"a", "b", "c"} {
		must(x, f.Track(ctx, "east", "one", ""))
		x.apply(f, put(id, `{}`))
		lacks(east, id)
	}
	// The swap is seen late, after b and c have gone only to the old collection.
	must(x, f.Track(ctx, "east", "two", "one"))
	lacks(Target{"east", "two"}, "bc")
	x.apply(f, remove("a"))
	lacks(east, "a")
	must(x, f.Track(ctx, "east", "one", "two"))
	must(x, f.Track(ctx, "west", "one", "one"))
	targets, err := f.Targets(ctx)
	must(x, err)
	var got []string
	for _, p := range targets {
		got = append(got, fmt.Sprintf("%s %s %d", p.Target, p.Role, p.Behind))
	}
	if want := []string{"east/one live 0", "east/two shadow 1", "west/one live 4"}; !slices.Equal(got, want) {
		x.Errorf("targets %q, want %q", got, want)
	}
	lacks(Target{"west", "one"}, "bca")
}

func prunes(x *fixture) {
	ctx, f := x.Context(), x.open()
	f.store.settlingTime = 0
	changes := []Change{put("a", `{}`)}
	for n := range pruneAtOnce + 5 {
		changes = append(changes, remove(fmt.Sprint(n)))
	}
	x.apply(f, changes...)
	leaves := func(want int, keep time.Duration, regions ...string) {
		x.Helper()
		must(x, f.Prune(ctx, regions, keep))
		var rows int
		if err := f.read(ctx).row(`SELECT COUNT(*) FROM solrgate_documents`).Scan(&rows); rows != want {
			x.Fatalf("%d rows, want %d: %v", rows, want, err)
		}
	}
	must(x, f.Track(ctx, "east", "one", ""))
	x.catchUp(f, east)
	must(x, errors.Join(f.Track(ctx, "east", "one", ""), f.Track(ctx, "east", "one", "")))
	leaves(len(changes), time.Hour, "east")
	leaves(len(changes), 0, "east", "west")
	must(x, f.Track(ctx, "west", "one", ""))
	leaves(len(changes), 0, "east", "west")
	leaves(1, 0, "east")

	_, err := f.Since(1).Next(ctx, 10)
	x.is(err, ErrPruned)
	all, err := f.All(ctx)
	must(x, err)
	x.gives(all, `{}`)
	// A new region gets past the deletes that are no more.
	north := Target{"north", "one"}
	must(x, f.Track(ctx, "north", "one", ""))
	if ids := x.catchUp(f, north) + x.catchUp(f, north); ids != "a" {
		x.Errorf("sent %q", ids)
	}
	_, err = f.TakeTurn(ctx, north)
	x.is(err, ErrUpToDate)
}

func checksFormat(x *fixture) {
	_, err := Open(x.Context(), x.place)
	x.is(err, ErrNoStore)
	must(x, x.open().read(x.Context()).exec(`UPDATE solrgate_format SET version = version + 1`))
	for _, open := range []func(context.Context, string) (*Store, error){Open, Create} {
		if _, err := open(x.Context(), x.place); err == nil || !strings.Contains(err.Error(), "it has format 2, and this solrgate knows only format 1") {
			x.Errorf("a newer store gave %v", err)
		}
	}
}

func TestABadPlaceIsNamedWithoutItsPassword(t *testing.T) {
	text := filepath.Join(t.TempDir(), "notes.txt")
	must(t, os.WriteFile(text, []byte(strings.Repeat("not a database\n", 100)), 0o600))
	for place, want := range map[string]string{
		"postgres://u:hunter2@127.0.0.1:port/db": "the URL is not like",
		"mysql://u:hunter2@127.0.0.1/db":         "a file's path or a postgres:// URL",
		"user=u password=hunter2":                "a file's path or a postgres:// URL",
		text:                                     "not a database",
	} {
		if _, err := Create(t.Context(), place); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", place, err)
		}
	}
}
