package e2e

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/localsolr"
)

// createFixtures makes the configsets plain and exact, and three views of the
// same documents: things in four shards, things_one in one, and the alias halves
// over two collections.
func createFixtures(ctx context.Context) error {
	things := localsolr.Additions{Files: map[string]string{}}
	var err error
	read := func(name string) string {
		text, readErr := os.ReadFile("testdata/things/" + name)
		err = errors.Join(err, readErr)
		return string(text)
	}
	things.Config, things.Schema = read("handlers.xml"), read("fields.xml")
	for _, name := range []string{"params.json", "enums.xml", "currency.xml"} {
		things.Files[name] = read(name)
	}
	call := func(path string) error {
		_, err := cloud.Nodes[0].Call(ctx, path, nil)
		return err
	}
	// Solr breaks ties by URL and the gateway by shard name. With the shards on
	// the nodes in order the two agree, and whole replies can be compared.
	place := func(shard string, node int) error {
		return call("/admin/collections?action=ADDREPLICA&waitForFinalState=true&collection=things&shard=" + shard + "&node=" + cloud.Nodes[node].Name)
	}
	docs := thingDocs()
	return errors.Join(err,
		cloud.UploadConfigset(ctx, "plain", localsolr.Additions{}),
		cloud.UploadConfigset(ctx, "exact", localsolr.Additions{Config: localsolr.ExactStats}),
		cloud.UploadConfigset(ctx, "things", things),
		cloud.CreateCollection(ctx, "things", "things", "numShards=4&createNodeSet=EMPTY"),
		place("shard1", 0), place("shard2", 0), place("shard3", 1), place("shard4", 1),
		cloud.CreateCollection(ctx, "things_one", "things", "numShards=1&createNodeSet="+cloud.Nodes[0].Name),
		cloud.CreateCollection(ctx, "half1", "things", "numShards=1&createNodeSet="+cloud.Nodes[0].Name),
		cloud.CreateCollection(ctx, "half2", "things", "numShards=1&createNodeSet="+cloud.Nodes[1].Name),
		call("/admin/collections?action=CREATEALIAS&name=halves&collections=half1,half2"),
		cloud.Index(ctx, "things", docs),
		cloud.Index(ctx, "things_one", docs),
		cloud.Index(ctx, "half1", docs[:len(docs)/2]),
		cloud.Index(ctx, "half2", docs[len(docs)/2:]),
	)
}

var (
	words = strings.Fields("shark fish whale reef tide coral kelp wave sand pearl crab squid")
	// awkward sorts differently by bytes, by UTF-16 units and by collation, and
	// needs escaping in every format.
	awkward = []string{
		"apple", "Apple", "Äpfel", "zebra", "Zoë", "émile", "日本", "😀", "\uff5e", "a b", "<&>\"'", "tab\there", "ctl\x01", `back\slash`, "\u2028",
	}
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// thingDocs has every kind of field, each missing from a fifth of the documents.
func thingDocs() []doc {
	r := rand.New(rand.NewPCG(1, 2))
	text := func(most int) string {
		var picked []string
		for range 1 + r.IntN(most) {
			picked = append(picked, words[min(r.IntN(len(words)), r.IntN(len(words)))])
		}
		return strings.Join(picked, " ")
	}
	date := func() string {
		return pick(r, "0001-01-01T00:00:00Z", "+12345-01-01T00:00:00Z", "-0044-03-15T12:00:00Z", "1969-12-31T23:59:59.999Z",
			time.UnixMilli(r.Int64N(2e12)).UTC().Format(time.RFC3339Nano), time.Unix(r.Int64N(2e9), 0).UTC().Format(time.RFC3339))
	}
	var docs []doc
	for n := range 400 {
		d := doc{"id": fmt.Sprintf("t%d!%03d", n%23, n), "seq_i": n, "body_t": text(12), "kind_s": "parent"}
		for _, field := range []struct {
			name  string
			value any
		}{
			{"title_t", text(3)}, {"name_t_sort", pick(r, awkward...)}, {"k_s", pick(r, awkward...)},
			{"k_sfirst", pick(r, awkward...)}, {"k_slow", pick(r, awkward...)}, {"k_de", pick(r, awkward...)},
			{"tags_ss", []string{pick(r, awkward...), pick(r, words...)}}, {"nums_is", []int{r.IntN(50) - 25, r.IntN(50)}},
			{"n_i", r.IntN(40) - 20}, {"n_ilast", r.IntN(40) - 20}, {"n_l", r.Int64() - 1<<62},
			{"x_f", pick(r, r.Float32(), 1e10, -1e-5, 0, 1e7, 0.001)}, {"x_ffirst", r.Float32() - 0.5},
			{"x_d", pick[any](r, r.NormFloat64()*1e9, r.Float64(), 1e-300, "-0.0", "0.0", "Infinity", "-Infinity")},
			{"at_dt", date()}, {"on_b", r.IntN(2) == 0}, {"size_enum", pick(r, "small", "medium", "large")},
			{"where_p", fmt.Sprintf("%d,%d", r.IntN(80), r.IntN(80))}, {"shape_srpt", fmt.Sprintf("%d,%d", r.IntN(80), r.IntN(80))},
			{"price_money", fmt.Sprintf("%d.50,%s", r.IntN(90), pick(r, "USD", "EUR"))},
			{"blob_bin", base64.StdEncoding.EncodeToString([]byte{byte(r.IntN(256)), 0xff, 0})},
			{"key_uuid", fmt.Sprintf("%08x-0000-4000-8000-000000000000", r.Uint32())},
			{"raw_json_s", fmt.Sprintf(`{"n":%d}`, n)}, {"raw_xml_s", fmt.Sprintf(`<n v="%d"/>`, n)}, {"odd-name_s", pick(r, words...)},
			{"vector", []float32{r.Float32(), r.Float32(), r.Float32()}},
		} {
			if r.IntN(5) > 0 {
				d[field.name] = field.value
			}
		}
		if n%40 == 0 {
			child := func(suffix string) doc {
				return doc{"id": fmt.Sprint(d["id"], suffix), "kind_s": "child", "k_s": pick(r, words...)}
			}
			d["parts"], d["lid"] = []doc{child("-a"), child("-b")}, child("-c")
		}
		docs = append(docs, d)
	}
	return docs
}
