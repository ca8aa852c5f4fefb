package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/alecthomas/kong"

	"github.com/solrgate/solrgate/internal/audit"
	"github.com/solrgate/solrgate/internal/config"
	"github.com/solrgate/solrgate/internal/terminal"
	"github.com/solrgate/solrgate/router"
)

type auditCommand struct {
	Collection string `arg:"" help:"A collection, or an alias whose collections are audited one by one."`
	clusterFlags
	JSON      bool   `help:"Write every finding as a line of JSON."`
	Limit     uint16 `default:"20" placeholder:"N" help:"Findings of each kind to list without --json; 0 lists all (default: 20)."`
	NewestBy  string `placeholder:"FIELD" help:"The field whose highest value marks the newest copy (default: dedup.newest_by, else _version_)."`
	Repair    bool   `help:"Remove the stale copies of duplicate ids. Needs --newest-by."`
	BackupDir string `default:"." placeholder:"DIR" help:"Where --repair saves stale copies before it removes them (default: here)."`
	Commit    bool   `default:"true" negatable:"" help:"Whether a repair that removed anything ends with a commit (default: it does)."`
}

func (auditCommand) Help() string {
	return `The exit status is 0 if nothing is wrong, 1 if something is, and 2 if the audit failed.

Examples:

  solrgate audit films --solr http://127.0.0.1:8983/solr
  solrgate audit films --solr http://127.0.0.1:8983/solr --repair --newest-by _version_`
}

func (c *auditCommand) Run(ctx context.Context, command *kong.Context) error {
	options := terminal.ReportOptions{JSON: c.JSON, Limit: int(c.Limit), Progress: progressTerminal()}
	report := audit.NewReport(os.Stdout, options)
	isClean, err := c.audit(ctx, report)
	if err = errors.Join(err, report.End(err)); err != nil {
		return failure{cause: err}
	}
	if !isClean {
		command.Exit(exitFindings)
	}
	return nil
}

func (c *auditCommand) audit(ctx context.Context, report *audit.Report) (isClean bool, err error) {
	if c.Repair && c.NewestBy == "" {
		return false, errors.New("--repair needs --newest-by: a field such as a date of change, or _version_ for the copy written last")
	}
	settings, err := c.settings(config.Flags{})
	if err != nil {
		return false, err
	}
	routes, err := connect(ctx, &settings, max(settings.LogLevel, slog.LevelWarn))
	if err != nil {
		return false, err
	}
	return audit.Run(ctx, routes.View(ctx, c.Collection, nil, router.Caller{}).AsGateway(), audit.Options{
		NewestBy:  cmp.Or(c.NewestBy, settings.Dedup.NewestBy),
		Repair:    c.Repair,
		BackupDir: cmp.Or(c.BackupDir, "."),
		Commit:    c.Commit,
	}, report)
}
