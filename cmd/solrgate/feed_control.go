package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/config"
	"github.com/solrgate/solrgate/internal/pipeline/snapshot"
	"github.com/solrgate/solrgate/internal/terminal"
)

// feedControl is shared by the commands that need only the store.
type feedControl struct {
	feedFlags
	configFlag
}

// run makes a change, and shows the feed as it then is.
func (c *feedControl) run(ctx context.Context, change func(*snapshot.Feed) error) error {
	settings, err := config.Load(config.Flags{File: c.Config}, os.Getenv)
	if err != nil {
		return err
	}
	if err := c.applyTo(&settings); err != nil {
		return err
	}
	store, err := snapshot.Open(ctx, settings.Snapshot)
	if err != nil {
		return err
	}
	defer store.Close()
	fed := store.Feed(settings.Feed.Alias)
	// A misspelt alias must not pass for a feed that has been paused.
	if exists, err := fed.Exists(ctx); err != nil || !exists {
		return cmp.Or(err, fmt.Errorf("%s has no feed for %s", store, settings.Feed.Alias))
	}
	if err := change(fed); err != nil {
		return err
	}
	return printFeed(ctx, fed)
}

type feedStatusCommand struct{ feedControl }

func (feedStatusCommand) Help() string { return "Example:\n\n  solrgate feed status --alias films" }

func (c *feedStatusCommand) Run(ctx context.Context) error {
	return c.run(ctx, func(*snapshot.Feed) error { return nil })
}

type feedPauseCommand struct{ feedControl }

func (feedPauseCommand) Help() string { return "Example:\n\n  solrgate feed pause --alias films" }

func (c *feedPauseCommand) Run(ctx context.Context) error {
	return c.run(ctx, func(fed *snapshot.Feed) error { return fed.PauseUntilLifted(ctx, "solrgate feed pause") })
}

type feedResumeCommand struct{ feedControl }

func (feedResumeCommand) Help() string { return "Example:\n\n  solrgate feed resume --alias films" }

func (c *feedResumeCommand) Run(ctx context.Context) error {
	return c.run(ctx, func(fed *snapshot.Feed) error { return fed.Lift(ctx) })
}

func printFeed(ctx context.Context, fed *snapshot.Feed) error {
	pauses, pausesErr := fed.Pauses(ctx)
	count, countErr := fed.Count(ctx)
	offsets, offsetsErr := fed.Offsets(ctx)
	targets, targetsErr := fed.Targets(ctx)
	if err := cmp.Or(pausesErr, countErr, offsetsErr, targetsErr); err != nil {
		return err
	}
	if len(pauses) == 0 {
		fmt.Println("not paused")
	}
	for _, pause := range pauses {
		fmt.Printf("paused since %s by %s\n", pause.Since.UTC().Format(time.RFC3339), terminal.Line(pause.Reason))
	}
	fmt.Printf("documents in the store: %d\n", count)
	for _, next := range slices.SortedFunc(maps.Values(offsets), func(a, b snapshot.Origin) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
	}) {
		fmt.Printf("topic %s partition %d: next offset %d\n", terminal.Line(next.Topic), next.Number, next.Offset)
	}
	for _, target := range targets {
		fmt.Printf("%s (%s): %d behind\n", terminal.Line(target.String()), target.Role, target.Behind)
	}
	return nil
}
