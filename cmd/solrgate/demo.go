package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/solrgate/solrgate/internal/config"
	"github.com/solrgate/solrgate/internal/localsolr"
)

type demoCommand struct {
	SolrDir     string `placeholder:"DIR" help:"An unpacked Solr to use, in place of installing one ($$SOLRGATE_SOLR_DIR)."`
	SolrVersion string `placeholder:"X.Y.Z" help:"The Solr to install ($$SOLRGATE_SOLR_VERSION)."`
	listenFlags
}

func (demoCommand) Help() string { return "Example:\n\n  solrgate demo --solr-version 10.0.0" }

const filmsSchema = `
<fieldType name="film_vector" class="solr.DenseVectorField" vectorDimension="10" similarityFunction="cosine"/>
<field name="film_vector" type="film_vector" stored="false"/>
<field name="name" type="text_general" multiValued="false"/>
<field name="directed_by" type="text_general"/>
<field name="genre" type="strings"/>
<field name="initial_release_date" type="pdate"/>
<copyField source="name" dest="_text_"/>
<copyField source="directed_by" dest="_text_"/>
<copyField source="genre" dest="_text_"/>`

const demoGuide = `
The gateway is at %[1]s/solr, in front of %[2]s and %[3]s.

Its status page, which draws the plan of any search:
  http://%[4]s/
A search that the gateway merges itself (see the X-Solrgate-Plan header):
  curl -i '%[1]s/solr/films/select?q=name:batman&fl=name,directed_by,score'
Sorted, with what each shard gave:
  curl '%[1]s/solr/films/select?q=genre:Thriller&sort=initial_release_date+desc&rows=3&shards.info=true'
A JSON request:
  curl %[1]s/solr/films/query -d '{"query":"spielberg","filter":"genre:Drama","fields":"name"}'
With a facet:
  curl '%[1]s/solr/films/select?q=*:*&rows=0&facet=true&facet.field=genre&facet.limit=5'
One that it hands to Solr:
  curl -i '%[1]s/solr/films/select?q=name:batman&fl=name&group=true&group.field=id&group.main=true'
Its health and metrics:
  curl %[1]s/health
  curl -s http://%[4]s/metrics | grep ^solrgate_
What might be wrong with the cluster:
  solrgate doctor --solr %[2]s

Solr's admin UI works through it too: %[1]s/solr/
Ctrl-C stops everything.
`

func (c *demoCommand) Run(ctx context.Context) error {
	// A terminal that is closed must not leave Solr's data behind either.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	err := c.run(ctx)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil // Ctrl-C while starting is no failure.
	}
	return err
}

func (c *demoCommand) run(ctx context.Context) (err error) {
	// The user's variables are meant for a real cluster.
	settings, err := config.Load(config.Flags{Listen: c.Listen, AdminListen: c.AdminListen}, func(string) string { return "" })
	if err != nil {
		return err
	}
	// A port in use should not take half a minute to show.
	ports, err := listen(ctx, &settings)
	if err != nil {
		return err
	}
	defer ports.close()

	fmt.Println("[1/3] Finding Solr")
	distribution, err := localsolr.Find(ctx, c.solrOptions())
	if err != nil {
		return err
	}
	fmt.Printf("[2/3] Starting two nodes of Solr %s\n", distribution.Version)
	solr, err := distribution.Start(ctx, localsolr.ClusterOptions{Nodes: 2})
	if err != nil {
		return err
	}
	defer func() {
		fmt.Println("\nStopping Solr")
		err = errors.Join(err, solr.Stop())
	}()
	fmt.Println("[3/3] Loading Solr's sample films into 4 shards of 2 replicas, and into one index")
	if err := loadFilms(ctx, solr); err != nil {
		return err
	}

	settings.Solr, settings.LogLevel = []string{solr.Nodes[0].URL, solr.Nodes[1].URL}, slog.LevelWarn
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return runGateway(ctx, &settings, ports, nil) })
	running.Go(func() error {
		gateway := "http://" + dialable(ports.main.Addr().String())
		if err := compareScores(ctx, settings.Solr[0], gateway+"/solr"); err != nil {
			return err
		}
		fmt.Printf(demoGuide, gateway, settings.Solr[0], settings.Solr[1], dialable(ports.admin.Addr().String()))
		return nil
	})
	return running.Wait()
}

func (c *demoCommand) solrOptions() localsolr.Options {
	options := localsolr.OptionsFromEnv(os.Stdout)
	if c.SolrDir != "" || c.SolrVersion != "" {
		options.Dir, options.Version = c.SolrDir, c.SolrVersion
	}
	return options
}

func loadFilms(ctx context.Context, solr *localsolr.Cluster) error {
	films, err := os.ReadFile(filepath.Join(solr.Dir, "example/films/films.json"))
	if err != nil {
		return err
	}
	if err := solr.UploadConfigset(ctx, "films", localsolr.Additions{Config: localsolr.ExactStats, Schema: filmsSchema}); err != nil {
		return err
	}
	for name, shards := range map[string]string{"films": "4", "films_one": "1"} {
		// The guide suggests the doctor, which warns of a shard with one replica.
		if err := solr.CreateCollection(ctx, name, "films", "replicationFactor=2&numShards="+shards); err != nil {
			return err
		}
		if err := solr.Index(ctx, name, json.RawMessage(films)); err != nil {
			return err
		}
	}
	return nil
}
