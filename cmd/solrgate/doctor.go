package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/solrgate/solrgate/internal/config"
	"github.com/solrgate/solrgate/internal/doctor"
	"github.com/solrgate/solrgate/internal/terminal"
)

type doctorCommand struct {
	Collections []string `arg:"" optional:"" name:"collection" help:"Collections or aliases (default: all)."`

	JSON bool   `name:"json" xor:"mode" help:"Print the report as JSON."`
	Fix  bool   `xor:"mode" help:"Switch exact scores on: show the patch to each configset, ask, apply it and reload."`
	Undo bool   `xor:"mode" help:"Take back what --fix did, in the same way."`
	Yes  bool   `xor:"consent" help:"With --fix or --undo: do not ask."`
	Save string `xor:"consent" placeholder:"DIR" help:"With --fix or --undo: write the patched files to DIR, and leave Solr as it is."`
	clusterFlags
}

func (doctorCommand) Help() string {
	return `The exit status is 0 if all is well, 1 if there are warnings or a change was shown but not made, and 2 on failure.

Examples:

  solrgate doctor --solr http://127.0.0.1:8983/solr
  solrgate doctor --solr http://127.0.0.1:8983/solr --fix films`
}

func (c *doctorCommand) Validate() error {
	if (c.Yes || c.Save != "") && !c.Fix && !c.Undo {
		return errors.New("--yes and --save need --fix or --undo")
	}
	return nil
}

func (c *doctorCommand) Run(ctx context.Context) error {
	settled, err := c.run(ctx)
	switch {
	case err != nil:
		return failure{cause: err, keepsLines: true}
	case !settled:
		os.Exit(exitFindings) // What was printed says why, and is no error.
	}
	return nil
}

func (c *doctorCommand) run(ctx context.Context) (settled bool, err error) {
	settings, err := c.settings(config.Flags{})
	if err != nil {
		return false, err
	}
	examiner, err := newDoctor(ctx, settings)
	if err != nil {
		return false, err
	}
	examiner.ZooKeeper = settings.ZK
	switch {
	case c.Fix:
		return c.changeAll(ctx, examiner, doctor.Fix)
	case c.Undo:
		return c.changeAll(ctx, examiner, doctor.Undo)
	}
	dedup := settings.Dedup
	report, err := examiner.Examine(ctx, c.Collections, doctor.Dedup{Enabled: dedup.Enabled, Collections: dedup.Collections, MaxDocuments: dedup.MaxDocuments})
	if err != nil {
		return false, err
	}
	text := report.Text()
	if c.JSON {
		if text, err = report.JSON(); err != nil {
			return false, err
		}
	}
	_, err = fmt.Print(text)
	return report.Warnings == 0, err
}

func newDoctor(ctx context.Context, settings config.Settings) (*doctor.Doctor, error) {
	// One look is enough. A gateway's pace would poll every collection twice a second.
	settings.RefreshInterval = 24 * time.Hour
	// The doctor says what is wrong with Solr itself, but cannot ask ZooKeeper.
	level := slog.LevelError
	if settings.ZK != "" {
		level = slog.LevelWarn
	}
	routes, err := connect(ctx, &settings, level)
	if err != nil {
		return nil, err
	}
	return doctor.New(ctx, routes)
}

// changeAll goes on after a failure, since configsets are independent.
func (c *doctorCommand) changeAll(ctx context.Context, examiner *doctor.Doctor, direction doctor.Direction) (settled bool, failures error) {
	configsets, err := examiner.Configsets(c.Collections, direction)
	if err != nil {
		return false, err
	}
	if len(configsets) == 0 {
		fmt.Println("No collection needs a change.")
	}
	settled = true
	for _, configset := range configsets {
		done, err := c.change(ctx, examiner, configset, direction)
		settled = settled && done
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("configset %s: %w", configset.Name, err))
			if ctx.Err() != nil {
				break
			}
		}
	}
	return settled, failures
}

func (c *doctorCommand) change(ctx context.Context, examiner *doctor.Doctor, configset doctor.Configset, direction doctor.Direction) (done bool, err error) {
	change, err := examiner.Plan(ctx, configset, direction)
	if err != nil {
		return false, err
	}
	if change.IsEmpty() {
		fmt.Printf("Configset %s: nothing to do.\n", terminal.Printable(configset.Name))
		return true, nil
	}
	fmt.Println(change.Text())
	defer fmt.Println()
	switch {
	case c.Save != "":
		saved, err := change.Save(c.Save)
		if saved != "" && err == nil {
			fmt.Printf("Wrote %s. Solr is unchanged.\n", terminal.Printable(saved))
		}
		return false, err
	case change.ByHand != "":
		return false, nil
	case c.Yes:
	case !term.IsTerminal(int(os.Stdin.Fd())):
		fmt.Println("Not applied, since there is no terminal to ask on. Add --yes to apply it.")
		return false, nil
	case !confirm(ctx, "Apply this change?"):
		fmt.Println("Not applied.")
		return false, context.Cause(ctx)
	}
	err = examiner.Apply(ctx, change, os.Stdout)
	return err == nil, err
}

// confirm takes an interruption for a no. The process then ends, and with it
// the read.
func confirm(ctx context.Context, question string) bool {
	fmt.Print(question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
