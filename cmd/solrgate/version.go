package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

type versionCommand struct{}

func (versionCommand) Help() string { return "Example:\n\n  solrgate version" }

func (versionCommand) Run() error {
	_, err := fmt.Print(describeBuild(thisBuild()))
	return err
}

// thisBuild is what Go recorded while building, which needs no linker flags and
// so is the same for go install, make dist and the Dockerfile.
func thisBuild() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
}

func version() string { return versionOf(thisBuild()) }

func versionOf(build *debug.BuildInfo) string { return cmp.Or(build.Main.Version, "(devel)") }

// describeBuild gives the commit's date, since the build's own would make every binary differ.
func describeBuild(build *debug.BuildInfo) string {
	setting := map[string]string{}
	for _, s := range build.Settings {
		setting[s.Key] = s.Value
	}
	commit := "unknown: built by go run, outside a git clone, or with -buildvcs=false"
	if revision := setting["vcs.revision"]; revision != "" {
		state := "clean"
		if setting["vcs.modified"] == "true" {
			state = "dirty"
		}
		commit = fmt.Sprintf("%s of %s, %s", revision, setting["vcs.time"], state)
	}
	return fmt.Sprintf("solrgate %s, built with %s for %s/%s\ncommit %s\n", versionOf(build), build.GoVersion, setting["GOOS"], setting["GOARCH"], commit)
}
