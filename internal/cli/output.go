package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/fluxverify/kubectl-fluxverify/internal/cli/render"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// outputFlags say how and where a report is written.
type outputFlags struct{ format, file string }

func (o *outputFlags) addFlags(command *cobra.Command) {
	command.Flags().StringVarP(&o.format, "output", "o", render.Text, "the report's format: "+strings.Join(render.Formats(), ", "))
	command.Flags().StringVar(&o.file, "output-file", "", "write the -o report to this file, and the text report to standard output")
	completeList(command, "output", render.Formats)
	groupOutput.add(command.Flags(), "output", "output-file")
}

// validate finds a file that cannot be written before a wait of minutes, not after it.
func (o *outputFlags) validate() error {
	if !slices.Contains(render.Formats(), o.format) {
		return fmt.Errorf("unknown output format %q; the choices are %s", o.format, strings.Join(render.Formats(), ", "))
	}
	if o.file == "" {
		return nil
	}
	return checkWritable(o.file)
}

func checkWritable(path string) error {
	if path == "" {
		return errors.New("the name of the file is empty")
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	probe, err := createBeside(path)
	if err != nil {
		return err
	}
	defer os.Remove(probe.Name())
	// A full disk still takes an empty file, and some keep a few bytes in the inode.
	_, err = probe.Write(make([]byte, os.Getpagesize()))
	if withPath, ok := errors.AsType[*fs.PathError](cmp.Or(err, probe.Sync(), probe.Close())); ok {
		return fmt.Errorf("cannot write %s: %w", path, withPath.Err)
	}
	return nil
}

func (o *outputFlags) print(a *app, result render.Result) error {
	a.verdict = result.Verdict()
	a.interrupted = slices.ContainsFunc(result.Reports, func(r *verify.Report) bool { return r.EndedBy == verify.EndedByInterrupt })

	style := render.Style{Program: a.program, Color: terminalWidth(a.Out) > 0 && os.Getenv("NO_COLOR") == ""}
	if o.file == "" {
		return result.Write(a.Out, o.format, style)
	}
	var content bytes.Buffer
	err := result.Write(&content, o.format, render.Style{Program: a.program})
	if err == nil {
		err = writeWhole(o.file, content.Bytes())
	}
	// The file is the report. A reader of its summary may leave early, as head does.
	if printErr := result.Write(a.Out, render.Text, style); !errors.Is(printErr, syscall.EPIPE) {
		return errors.Join(err, printErr)
	}
	return err
}

// writeWhole leaves the old file in place unless the new one is complete.
func writeWhole(path string, content []byte) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := createBeside(path)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err = cmp.Or(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return os.Rename(file.Name(), path)
}

func createBeside(path string) (*os.File, error) {
	file, err := os.CreateTemp(filepath.Dir(path), ".fluxverify-*")
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %s: %w", path, withPath.Err)
	}
	return file, err
}

// terminalWidth is zero unless w is a terminal that takes escape sequences.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	// Of the consoles on Windows, only Windows Terminal takes them unasked.
	if !ok || os.Getenv("TERM") == "dumb" || (runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "") {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}
