package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// javaWithSolrJ is the start of a command line, to which a source file is added.
func javaWithSolrJ() []string {
	var classpath []string
	for _, dir := range []string{"server/solr-webapp/webapp/WEB-INF/lib", "server/lib", "server/lib/ext"} {
		classpath = append(classpath, filepath.Join(cloud.Dir, dir, "*"))
	}
	return []string{cloud.Java, quickJava, "-Dfile.encoding=UTF-8", "-cp", strings.Join(classpath, ":")}
}

func TestSolrJIndexesAndSearches(t *testing.T) {
	createWith(t, "solrj", "things", "numShards=3")
	java := append(javaWithSolrJ(), "testdata/SolrJCheck.java", gate.URL+"/solr", cloud.Nodes[0].URL, "solrj")
	command := exec.CommandContext(t.Context(), java[0], java[1:]...)
	output, err := command.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "all checks passed") {
		t.Fatalf("%v\n%s", err, output)
	}
	// SolrJ does not show the plan, so count what the gateway merged.
	metrics := get(t, gate.AdminURL+"/metrics")
	metrics.says(`solrgate_request_duration_seconds_count{collection="solrj",plan="two-phase",reason="",status="200"} 4`)
	metrics.says(`solrgate_request_duration_seconds_count{collection="solrj",plan="two-phase",reason="",status="400"} 2`)
}
