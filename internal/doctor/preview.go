package doctor

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/terminal"
)

// Text shows the patch and its consequences.
func (c *Change) Text() string {
	var out strings.Builder
	if c.file == nil {
		out.WriteString(paragraph("", fmt.Sprintf("Configset %s needs no patch, but some cores have yet to load it.", c.Name)))
	} else {
		shown := func(text string) string { return terminal.Printable(strings.ReplaceAll(text, "\r\n", "\n")) }
		out.WriteString(paragraph("", "Configset "+c.Name+":") + "\n")
		out.WriteString(udiff.Unified(shown("a/"+c.file.name), shown("b/"+c.file.name), shown(c.file.text), shown(c.patched)))
	}
	out.WriteString("\n")
	for _, consequence := range c.consequences() {
		out.WriteString(paragraph("  - ", consequence))
	}
	if c.ByHand != "" {
		out.WriteString("\n" + paragraph("", c.ByHand))
	}
	return out.String()
}

func (c *Change) consequences() []string {
	all := []string{
		fmt.Sprintf("It is used by %s: %s.", count(len(c.collections), "collection"), namesOf(c.collections)),
		fmt.Sprintf("To be reloaded, one at a time: %s. A reload empties caches, and brings in any other edit to the configset "+
			"that is waiting. Nothing needs indexing again.", namesOf(c.reloads)),
	}
	if c.including != nil {
		all = append(all, solrconfig+" has to be stored again as it is, or Solr would not notice the change to a file that it includes.")
	}
	if c.mayUseZooKeeper && c.file != nil {
		all = append(all, "If Solr takes no upload into this configset, the file is stored straight in ZooKeeper.")
	}
	if c.direction == Undo {
		return append(all, "Scores and the order of hits go back to what they were before the fix, and the gateway marks them inexact again.")
	}
	all = append(all, "Scores change, and with them the order of hits. Check anything that compares a score with a fixed number.")
	if c.loaded[""] {
		all = append(all, "Searches that stay on Solr's aggregator, whether delegated or sent around the gateway, make a further round "+
			"of requests to the shards, for statistics. They can opt out with distrib.statsCache=false.")
	} else {
		all = append(all, "Searches that stay on Solr's aggregator, whether delegated or sent around the gateway, make a round "+
			"of requests for statistics each time, since ExactStatsCache remembers none.")
	}
	if c.Name == "_default" {
		all = append(all, "Collections that are made later without a configset of their own start from this one.")
	}
	return append(all, "If the configset is deployed from elsewhere, make the change there too, or the next deployment takes it back.")
}

// namesOf names every one, since each is affected.
func namesOf(collections []*cluster.Collection) string {
	names := make([]string, len(collections))
	for i, collection := range collections {
		names[i] = collection.Name
	}
	return strings.Join(names, ", ")
}
