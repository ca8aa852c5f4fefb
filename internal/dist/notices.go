package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// linked prints the module and folder of each package from elsewhere. Go's own count as one module.
const linked = `{{if .Standard}}Go	{{.Root}}	{{.Dir}}
{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}	{{.Module.Dir}}	{{.Dir}}
{{end}}`

var noticeName = regexp.MustCompile(`(?i)licen[cs]e|^(copying|copyright|notice|patents)`)

// notices gathers the licences of all the code that is linked into a program. A
// package may have one of its own, so each folder up to its module's is looked at.
func notices(ctx context.Context, env []string, program string) ([]byte, error) {
	packages, err := output(ctx, env, "go", "list", "-deps", "-f", linked, program)
	if err != nil {
		return nil, err
	}
	files := map[string]string{} // By title.
	for line := range strings.Lines(packages) {
		module, folders, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		root, dir, _ := strings.Cut(folders, "\t")
		found, err := noticesAbove(dir, root)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", module, err)
		}
		for _, file := range found {
			files[module+": "+filepath.ToSlash(file[len(root)+1:])] = file
		}
	}
	all := []byte("solrgate includes the following software, under these terms.\n" +
		"The source of each is the Go module of the path and version shown.\n")
	for _, title := range slices.Sorted(maps.Keys(files)) {
		text, err := os.ReadFile(files[title])
		if err != nil {
			return nil, err
		}
		all = fmt.Appendf(all, "\n======== %s ========\n\n%s", title, text)
	}
	return all, nil
}

func noticesAbove(dir, root string) (files []string, err error) {
	for ; len(dir) >= len(root) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if name := entry.Name(); !entry.IsDir() && noticeName.MatchString(name) && filepath.Ext(name) != ".go" {
				files = append(files, filepath.Join(dir, name))
			}
		}
	}
	if files == nil {
		return nil, fmt.Errorf("no licence in %s", root)
	}
	return files, nil
}
