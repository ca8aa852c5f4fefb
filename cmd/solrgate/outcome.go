package main

import (
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/solrgate/solrgate/internal/terminal"
)

// The exit statuses of the commands that check something.
const (
	exitFindings = 1
	exitFailed   = 2
)

// failure has a status of its own, so that a script cannot take a check that was
// not made for one with findings.
type failure struct {
	cause error
	// keepsLines is for errors laid out as instructions. Others may quote a user's
	// text, which must not pass for a line of the command's own.
	keepsLines bool
}

func (f failure) Error() string {
	if f.keepsLines {
		return terminal.Printable(f.cause.Error())
	}
	return terminal.Line(strings.ReplaceAll(f.cause.Error(), "\n", "; "))
}

func (failure) ExitCode() int { return exitFailed }

// progressTerminal returns where a progress bar goes, or nil if nobody watches.
func progressTerminal() io.Writer {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return os.Stderr
	}
	return nil
}
