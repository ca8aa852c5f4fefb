package localsolr

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Process is a server that can be stopped, paused and run again.
type Process struct {
	// Home holds its data.
	Home string
	// PID is that of its latest run.
	PID int

	args, env []string
	// files are written into Home before it starts.
	files map[string]string
	// prepare, if set, has the last word on how it is started.
	prepare func(*exec.Cmd)
	process *os.Process
	exited  chan struct{}
}

// Launch starts the server and does not wait for it.
func (p *Process) Launch(ctx context.Context) error {
	if err := os.MkdirAll(p.Home, 0o750); err != nil {
		return err
	}
	for name, text := range p.files {
		if err := os.WriteFile(filepath.Join(p.Home, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	console, err := os.Create(p.consoleLog())
	if err != nil {
		return err
	}
	defer console.Close()
	// It lives until Kill, and not merely as long as the call that started it.
	command := exec.CommandContext(context.WithoutCancel(ctx), p.args[0], p.args[1:]...)
	command.Env, command.Stdout, command.Stderr = p.env, console, console
	TieToParent(command)
	if p.prepare != nil {
		p.prepare(command)
	}
	if err := command.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", p.args[0], err)
	}
	exited := make(chan struct{})
	p.process, p.PID, p.exited = command.Process, command.Process.Pid, exited
	go func() {
		_ = command.Wait() // The console log says more than the status would.
		close(exited)
	}()
	return nil
}

func (p *Process) await(ctx context.Context, name string, every time.Duration, isReady func(context.Context) bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !isReady(ctx) {
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended:\n%s", name, p.lastWords())
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w\n%s", name, ctx.Err(), p.lastWords())
		case <-time.After(every):
		}
	}
	return nil
}

// Kill ends the server at once, as a crash would.
func (p *Process) Kill() { p.End(os.Kill) }

// End sends a signal, and waits for the server to exit.
func (p *Process) End(signal os.Signal) {
	if p.process != nil {
		_ = p.Signal(signal) // It may have ended by itself.
		<-p.exited
	}
}

// Signal sends the server a signal, such as one that pauses it.
func (p *Process) Signal(signal os.Signal) error { return p.process.Signal(signal) }

func (p *Process) consoleLog() string { return filepath.Join(p.Home, "console.log") }

func (p *Process) lastWords() []byte {
	text, _ := os.ReadFile(p.consoleLog())
	return text[max(0, len(text)-2000):]
}
