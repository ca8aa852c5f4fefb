package e2e

import (
	"bytes"
	"flag"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

var (
	pictureFile = flag.String("picture", "", "write a picture of the status page to this file")
	pictureTime = flag.Duration("picture-time", 100*time.Second, "how long the traffic before the picture lasts")
)

// TestStatusPicture makes docs/status.png. The traffic is real, and a tap holds
// up one call of the last search so that it is hedged.
func TestStatusPicture(t *testing.T) {
	if *pictureFile == "" {
		t.Skip("-picture names no file")
	}
	r := rand.New(rand.NewPCG(1, 1))
	docs := numbered(1, 5000)
	for _, d := range docs {
		d["body_t"], d["kind_s"] = pick(r, words...)+" "+pick(r, words...)+" "+pick(r, words...), pick(r, words...)
	}
	for name, shards := range map[string]int{"catalog": 4, "catalog_fr": 3, "catalog_reviews": 2} {
		createWith(t, name, "exact", "replicationFactor=2&numShards="+strconv.Itoa(shards))
		index(t, name, docs)
	}
	gateway, taps := tappedGateway(t, "region: east")
	page := newBrowser(t).open(t, gateway.AdminURL)

	for began := time.Now(); time.Since(began) < *pictureTime; {
		query := "/select?q=body_t:" + pick(r, words...) + " body_t:" + pick(r, words...) + "&fq=n_i:[" + strconv.Itoa(r.IntN(1+r.IntN(40))) + " TO *]"
		switch r.IntN(20) {
		case 0:
			query += "&group=true&group.field=kind_s"
		case 1:
			query += "&wt=csv"
		case 2:
			query = `/select?q=body_t:"kelp ` + pick(r, words...) + `"&start=` + strconv.Itoa(r.IntN(50))
		case 3, 4, 5, 6:
			query = "/select?q=*:*&facet=true&facet.field=kind_s&fq=kind_s:" + pick(r, words...)
		}
		get(t, gateway.URL+"/solr/"+pick(r, "catalog", "catalog", "catalog", "catalog_fr", "catalog_reviews")+query)
		time.Sleep(time.Duration(float64(time.Millisecond) * (24 + 14*math.Sin(time.Since(began).Seconds()/12))))
	}

	const topIDs = 4
	var isHeld atomic.Bool
	taps.intercept(func(call tapped) bool {
		purpose, _ := strconv.Atoi(call.params.Get("shards.purpose"))
		return call.isFor("shard2") && purpose&topIDs != 0 && isHeld.CompareAndSwap(false, true) && stall(call)
	})
	page.fill("filter", "catalog")
	page.search(`catalog_fr/select?q=body_t:"coral reef"&fl=id,score,kind_s&rows=20`)
	page.evaluate[bool]("document.activeElement.blur(), scrollTo(0, 0), true")
	picture, err := chromedp.Run(page.ctx, chromedp.FullScreenshot(100))
	must(t, err)
	must(t, os.WriteFile(*pictureFile, withFewColours(t, picture), 0o600))
}

// withFewColours makes a PNG a third of its size, by keeping its commonest colours,
// and of the rare ones those that are unlike any other.
func withFewColours(t *testing.T, picture []byte) []byte {
	whole, err := png.Decode(bytes.NewReader(picture))
	must(t, err)
	bounds, uses := whole.Bounds(), map[color.Color]int{}
	for i := range bounds.Dx() * bounds.Dy() {
		uses[whole.At(i%bounds.Dx(), i/bounds.Dx())]++
	}
	var kept color.Palette
	isKept := map[[3]uint32]bool{}
	for _, c := range slices.SortedFunc(maps.Keys(uses), func(a, b color.Color) int { return uses[b] - uses[a] }) {
		r, g, b, _ := c.RGBA()
		if rough := [3]uint32{r >> 12, g >> 12, b >> 12}; len(kept) < 32 || len(kept) < 256 && !isKept[rough] {
			kept, isKept[rough] = append(kept, c), true
		}
	}
	reduced := image.NewPaletted(bounds, kept)
	draw.Draw(reduced, bounds, whole, image.Point{}, draw.Src)
	var out bytes.Buffer
	must(t, png.Encode(&out, reduced))
	return out.Bytes()
}
