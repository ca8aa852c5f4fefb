package main

import (
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// parse takes the arguments after the program's name.
func parse(t *testing.T, args []string) (*commands, *kong.Context) {
	t.Helper()
	var all commands
	command, err := newParser(&all).Parse(args)
	if err != nil {
		t.Fatalf("solrgate %s: %v", strings.Join(args, " "), err)
	}
	return &all, command
}

func TestEveryHelpHasAnExampleThatParses(t *testing.T) {
	example := regexp.MustCompile(`(?m)^ +solrgate (.*)$`)
	var walk func(node *kong.Node, path []string)
	walk = func(node *kong.Node, path []string) {
		var help strings.Builder
		// What follows the help, such as a missing argument, would come after the exit.
		_, _ = newParser(&commands{}, kong.Writers(&help, &help), kong.Exit(func(int) {})).Parse(append(path, "--help"))
		hasOwn := false
		for _, line := range example.FindAllStringSubmatch(help.String(), -1) {
			_, command := parse(t, strings.Fields(line[1]))
			for selected := command.Selected(); selected != nil; selected = selected.Parent {
				hasOwn = hasOwn || selected.Name == node.Name
			}
		}
		if !hasOwn {
			t.Errorf("%s has no example of its own:\n%s", node.FullPath(), &help)
		}
		for _, child := range node.Children {
			walk(child, append(path, child.Name))
		}
	}
	walk(newParser(&commands{}).Model.Node, nil)
}

func TestVersionTellsTheBuild(t *testing.T) {
	const built = "build\tGOOS=darwin\nbuild\tGOARCH=arm64\n"
	const cloned = built + "mod\tm\tv1.2.3\t\nbuild\tvcs.revision=abc\nbuild\tvcs.time=2020-02-03T04:05:06Z\n"
	for recorded, want := range map[string]string{
		cloned + "build\tvcs.modified=false\n": "solrgate v1.2.3, built with go1.26.1 for darwin/arm64\ncommit abc of 2020-02-03T04:05:06Z, clean\n",
		cloned + "build\tvcs.modified=true\n":  "solrgate v1.2.3, built with go1.26.1 for darwin/arm64\ncommit abc of 2020-02-03T04:05:06Z, dirty\n",
		built:                                  "solrgate (devel), built with go1.26.1 for darwin/arm64\ncommit unknown",
	} {
		build, err := debug.ParseBuildInfo(recorded)
		must(t, err)
		build.GoVersion = "go1.26.1"
		if got := describeBuild(build); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
