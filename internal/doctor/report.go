package doctor

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/solrgate/solrgate/internal/terminal"
)

// Report is the result of examining a cluster.
type Report struct {
	// Cluster holds the findings that belong to no one collection.
	Cluster     []Finding `json:"cluster"`
	Collections []Section `json:"collections"`
	Warnings    int       `json:"warnings"`
}

// Section holds the findings about one collection or alias.
type Section struct {
	Name string `json:"name"`
	// AliasOf lists an alias's collections.
	AliasOf   []string  `json:"aliasOf,omitempty"`
	Configset string    `json:"configset,omitempty"`
	Shards    int       `json:"shards"`
	Findings  []Finding `json:"findings"`
}

// Severity says whether a finding needs attention.
type Severity string

// Only a Warning needs attention. A check that could not be made is one too.
const (
	OK      Severity = "ok"
	Note    Severity = "note"
	Warning Severity = "warning"
)

// Check names what a finding is about.
type Check string

const (
	checkNodes       Check = "nodes"
	checkAlias       Check = "alias"
	checkReplicas    Check = "replicas"
	checkPermissions Check = "permissions"
	checkConfig      Check = "config"
	checkStatistics  Check = "statistics"
	checkSkew        Check = "skew"
	checkDuplicates  Check = "duplicates"
	checkHandlers    Check = "handlers"
)

// Finding is one fact, with what it means and what to do.
type Finding struct {
	Check    Check    `json:"check"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Advice   string   `json:"advice,omitempty"`

	// Permission is Solr's name for one that is lacking.
	Permission string `json:"permission,omitempty"`
	Handler    string `json:"handler,omitempty"`
	// Reason is what X-Solrgate-Plan gives for a delegated handler.
	Reason string `json:"reason,omitempty"`
	Skew   *Skew  `json:"skew,omitempty"`
}

func (c Check) finding(severity Severity, format string, args ...any) Finding {
	return Finding{Check: c, Severity: severity, Message: fmt.Sprintf(format, args...)}
}

func (c Check) failed(err error) Finding {
	return c.finding(Warning, "This could not be checked: %v", err)
}

func (f Finding) advise(format string, args ...any) Finding {
	f.Advice = fmt.Sprintf(format, args...)
	return f
}

func countWarnings(findings []Finding) (n int) {
	for _, finding := range findings {
		if finding.Severity == Warning {
			n++
		}
	}
	return n
}

// JSON returns the report for a program.
func (r *Report) JSON() (string, error) {
	text, err := json.MarshalIndent(r, "", "  ")
	return terminal.Printable(string(text)) + "\n", err
}

// Text returns the report for a person.
func (r *Report) Text() string {
	var out strings.Builder
	write := func(title string, findings []Finding) {
		out.WriteString(paragraph("", title))
		for _, finding := range findings {
			label := fmt.Sprintf("  %-8s %-12s ", finding.Severity, finding.Check)
			out.WriteString(paragraph(label, finding.Message))
			if finding.Advice != "" {
				out.WriteString(paragraph(fmt.Sprintf("%*s", len(label), "-> "), finding.Advice))
			}
		}
		out.WriteString("\n")
	}
	write("Cluster", r.Cluster)
	for _, section := range r.Collections {
		write(section.title(), section.Findings)
	}
	fmt.Fprintf(&out, "%s.\n", count(r.Warnings, "warning"))
	return out.String()
}

func (s Section) title() string {
	title := s.Name + ": " + count(s.Shards, "shard")
	if s.AliasOf != nil {
		title += ", alias of " + list(s.AliasOf)
	}
	if s.Configset != "" {
		title += ", configset " + s.Configset
	}
	return title
}
