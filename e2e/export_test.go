package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/localsolr"
	"github.com/solrgate/solrgate/router"
)

// bareConfigset is a configset with nothing but what a test puts in it.
type bareConfigset struct {
	keyType string
	// docValues is for every field. Without them the key and the version are
	// uninvertible, as in schemas before version 1.7.
	docValues bool
	noRoot    bool
	handlers  string
}

func (b bareConfigset) upload(t *testing.T, name string) {
	t.Helper()
	root := `<field name="_root_" type="key" stored="false" uninvertible="false"/>`
	if b.noRoot {
		root = ""
	}
	must(t, cloud.UploadConfigset(t.Context(), name, localsolr.Additions{Files: map[string]string{
		"solrconfig.xml": `<config><luceneMatchVersion>LATEST</luceneMatchVersion>
			<updateHandler class="solr.DirectUpdateHandler2"><updateLog/></updateHandler>
			<query><filterCache size="64"/><queryResultCache size="64"/></query>` + b.handlers + `</config>`,
		"managed-schema.xml": fmt.Sprintf(`<schema name="bare" version="1.6"><uniqueKey>id</uniqueKey>
			<fieldType name="key" class="solr.%s" docValues="%t" uninvertible="true"/>
			<fieldType name="string" class="solr.StrField" docValues="%[2]t"/>
			<fieldType name="long" class="solr.LongPointField" docValues="%[2]t" uninvertible="true"/>
			<field name="id" type="key"/><field name="_version_" type="long"/>%s
			<dynamicField name="*_s" type="string"/><dynamicField name="*_i" type="long"/></schema>`,
			cmp.Or(b.keyType, "StrField"), b.docValues, root),
	}}))
}

// meddlingSelect has defaults for all that a request can override.
const meddlingSelect = `<requestHandler name="/select" class="solr.SearchHandler"><lst name="defaults">
	<str name="defType">edismax</str><str name="q.op">AND</str><str name="fq">n_i:1</str><str name="fl">n_i</str><str name="wt">xml</str>
	<int name="rows">1</int><int name="start">1</int><str name="facet">on</str><str name="facet.field">nothing</str>
	<str name="group">true</str><str name="group.field">k_s</str><int name="minExactCount">1</int><bool name="omitHeader">true</bool>
	</lst></requestHandler>`

const filteredSelect = `<requestHandler name="/select" class="solr.SearchHandler"><lst name="appends"><str name="fq">n_i:1</str></lst></requestHandler>`

// viewOf returns a collection as a gateway in this process sees it.
func viewOf(t *testing.T, collection string) (*router.View, *cluster.Config) {
	t.Helper()
	watcher, err := cluster.NewWatcher(cluster.Options{Seeds: []string{cloud.Nodes[0].URL}, Interval: time.Second, Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	go watcher.Run(t.Context())
	routes, err := router.New(watcher, router.Options{}, slog.New(slog.DiscardHandler))
	must(t, err)
	view := routes.View(t.Context(), collection, nil, router.Caller{})
	config, err := view.Config(t.Context(), view.Collections[0])
	must(t, err)
	return view, config
}

func firstReplicas(view *router.View) (replicas []*cluster.Replica) {
	for _, shard := range view.Collections[0].Shards {
		replicas = append(replicas, shard.Replicas[0])
	}
	return replicas
}

func idsOf(copies []dedup.Copy) (ids []string) {
	for _, c := range copies {
		ids = append(ids, c.ID)
	}
	return ids
}

// scanned returns the ids in order, and the winning shard of each duplicate.
func scanned(ctx context.Context, reader *dedup.Reader, replicas []*cluster.Replica) (ids []string, winners map[string]string, err error) {
	winners = map[string]string{}
	err = reader.Scan(ctx, replicas, func(copies []dedup.Copy) error {
		if ids = append(ids, copies[0].ID); len(copies) > 1 {
			winners[copies[0].ID] = slices.MaxFunc(copies, dedup.Compare).Replica.Shard.Name
		}
		return nil
	})
	return ids, winners, err
}

var awkwardIDs = slices.Concat(awkward, []string{"A,B", "A", ",~", "x,", "${x}", `\${q}`, " lead", "trail ", "{!lucene}*:*", "*", "OR", "it's", "a}b", "two\nlines"})

func TestExportReadsRootsWhateverTheConfig(t *testing.T) {
	for name, configset := range map[string]*bareConfigset{
		"default":       nil,
		"paged":         {handlers: meddlingSelect},
		"fenced_export": {docValues: true, handlers: meddlingSelect + `<initParams path="/export"><lst name="appends"><str name="fq">n_i:1</str></lst></initParams>`},
		"only_export":   {docValues: true, handlers: filteredSelect},
	} {
		t.Run(name, func(t *testing.T) {
			collection, set := "export_"+name, "plain"
			// Without _nest_path_, Solr takes labelled children all the same.
			family := doc{"id": "parent", "_childDocuments_": []doc{{"id": "A"}}, "parts": []doc{{"id": "part", "parts": []doc{{"id": "3"}}}}}
			if configset != nil {
				set = collection
				configset.upload(t, set)
			}
			createWith(t, collection, set, "router.name=implicit&shards=s1,s2,s3")
			s1 := numbered(1, 1100)
			for _, id := range awkwardIDs {
				s1 = append(s1, doc{"id": id})
			}
			indexOn(t, collection, "s1", s1)
			indexOn(t, collection, "s2", []doc{{"id": "1", "n_i": 0}, {"id": "2", "n_i": 2}, {"id": "4"}, family})
			view, config := viewOf(t, collection)
			replicas := firstReplicas(view)
			reader, err := dedup.NewReader(view, config, "n_i")
			must(t, err)

			want := []string{"parent"}
			for _, d := range s1 {
				want = append(want, d["id"].(string))
			}
			slices.Sort(want)
			ids, winners, err := scanned(t.Context(), reader, replicas)
			must(t, err)
			if !slices.Equal(ids, want) || fmt.Sprint(winners) != "map[1:s1 2:s2 4:s1]" {
				t.Errorf("scanned %d ids, want %d; winners %v", len(ids), len(want), winners)
			}

			for _, lookup := range []struct {
				shard       int
				asked, want []string
			}{
				{0, awkwardIDs, awkwardIDs},
				{0, []string{" lead", "absent", "trail "}, []string{" lead", "trail "}},
				{1, slices.Concat(want, want, []string{"part"}), []string{"1", "2", "4", "parent"}},
				{2, want, nil},
			} {
				copies, err := reader.Lookup(t.Context(), replicas[lookup.shard], lookup.asked)
				must(t, err)
				if got := slices.Sorted(slices.Values(idsOf(copies))); !slices.Equal(got, slices.Sorted(slices.Values(lookup.want))) {
					t.Errorf("looked up %q, want %q", got, lookup.want)
				}
			}

			wantTotal := int64(2)
			if name == "paged" {
				wantTotal += 3 // The children.
			}
			checkNewest(t, reader, replicas[1], wantTotal)
			if name == "default" && cloud.Major() == 9 { // Solr 10 has no mbeans. The one entry is from the look for children.
				get(t, replicas[0].URL+"/admin/mbeans?stats=true&cat=CACHE").says(`filterCache.inserts":1,`).says(`queryResultCache.inserts":0`)
			}
		})
	}
}

func checkNewest(t *testing.T, reader *dedup.Reader, replica *cluster.Replica, wantTotal int64) {
	all, _, err := reader.Newest(t.Context(), replica, 0, 100)
	must(t, err)
	if got := strings.Join(idsOf(all), " "); got != "parent 4 2 1" {
		t.Fatalf("the newest are %s", got)
	}
	top, total, err := reader.Newest(t.Context(), replica, all[2].Version, 1)
	must(t, err)
	if !slices.Equal(top, all[:1]) || total != wantTotal {
		t.Errorf("the newest one is %v of %d", top, total)
	}
	if none, total, err := reader.Newest(t.Context(), replica, all[0].Version, 5); len(none) > 0 || total > 0 || err != nil {
		t.Errorf("above the highest version: %v, %d, %v", none, total, err)
	}
}

func TestExportOrdersANumericKeyByValue(t *testing.T) {
	bareConfigset{keyType: "TrieLongField", docValues: true}.upload(t, "export_numeric")
	createWith(t, "export_numeric", "export_numeric", "numShards=2")
	docs := append(numbered(-12, 12), doc{"id": "9007199254740993", "_childDocuments_": []doc{{"id": "50"}}})
	index(t, "export_numeric", docs)
	view, config := viewOf(t, "export_numeric")
	reader, err := dedup.NewReader(view, config, "")
	must(t, err)
	ids, _, err := scanned(t.Context(), reader, firstReplicas(view))
	must(t, err)
	var want []string
	for n := -12; n <= 12; n++ {
		want = append(want, strconv.Itoa(n))
	}
	if !slices.Equal(ids, append(want, "9007199254740993")) {
		t.Errorf("scanned %v", ids)
	}
}

func TestExportRefusesWhenEveryHandlerFilters(t *testing.T) {
	bareConfigset{docValues: true, handlers: `<requestHandler name="/select" class="solr.SearchHandler"/>
		<initParams path="/**"><lst name="appends"><str name="fq">n_i:1</str></lst></initParams>`}.upload(t, "export_fenced")
	createWith(t, "export_fenced", "export_fenced", "numShards=1")
	view, config := viewOf(t, "export_fenced")
	if _, err := dedup.NewReader(view, config, ""); !errors.Is(err, export.ErrNoPlainHandler) {
		t.Errorf("got %v", err)
	}
}

func TestExportTakesNoErrorForAnEmptyResult(t *testing.T) {
	view, config := viewOf(t, "things")
	source, err := export.NewSource(view, &cluster.Config{Schema: config.Schema, Export: config.Export})
	must(t, err)
	// Without a sort, /export gives HTTP 200 and numFound 0.
	_, _, err = source.Top(t.Context(), firstReplicas(view)[0], export.Selection{"{!lucene}*:*"}, "", 10)
	if !strings.Contains(fmt.Sprint(err), "No sort criteria") {
		t.Errorf("got %v", err)
	}
}
