package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const (
	watchedChanges = 200
	// idleWindow holds at least one of the readings that keep "before" fresh.
	idleWindow = 5 * time.Minute
)

// watch runs two watchers in turn: one as it is deployed, and one that looks often enough for many changes.
func (s *simulation) watch(ctx context.Context) ([]row, error) {
	if err := s.growTo(ctx, s.scaled(manyTenants)); err != nil {
		return nil, err
	}
	r, err := s.openRoute(link.Options{}, 1)
	if err != nil {
		return nil, err
	}
	defer r.close()

	rate, err := s.idleRate(ctx, r)
	if err != nil {
		return nil, err
	}
	rows := []row{limitRow(fmt.Sprintf("`watch` on %d tenants: its requests while idle", len(s.tenants)), "a second", rate, 1)}
	log.Printf("idle: %.2f requests a second", rate)
	memory, err := s.memoryOverChanges(ctx, r)
	if err != nil {
		return rows, err
	}
	// The first quarter is left to the heap to find its size.
	const quarter = watchedChanges / 4
	early, late := memory[quarter:2*quarter], memory[3*quarter:]
	measure := fmt.Sprintf("Its memory over the last quarter of %d changes", len(memory))
	return append(rows, ratioRow(measure, inMebibytes, median(late), median(early), "the second quarter", 1.1)), nil
}

func (s *simulation) idleRate(ctx context.Context, r *route) (float64, error) {
	w, err := s.startWatcher(ctx, r)
	if err != nil {
		return 0, err
	}
	defer w.stop()
	from := time.Now()
	select {
	case <-time.After(idleWindow):
	case <-ctx.Done():
	}
	requests := r.links[0].Requests(func(r link.Request) bool { return r.Arrived.After(from) })
	return float64(len(requests)) / idleWindow.Seconds(), ctx.Err()
}

// memoryOverChanges returns the resident MiB after each verdict.
func (s *simulation) memoryOverChanges(ctx context.Context, r *route) (memory []float64, _ error) {
	w, err := s.startWatcher(ctx, r, "--interval=200ms", "--state", filepath.Join(s.dir, "state.json"))
	if err != nil {
		return nil, err
	}
	defer w.stop()
	for i := range watchedChanges {
		s.install.Sync.Deliver(fmt.Sprintf("%040x", i+1))
		if err := w.awaitPass(); err != nil {
			return nil, err
		}
		resident, err := w.residentMebibytes()
		if err != nil {
			return nil, err
		}
		if memory = append(memory, resident); len(memory)%10 == 0 {
			log.Printf("%d changes: %.0f MiB", len(memory), resident)
		}
	}
	return memory, nil
}

type watcher struct {
	cmd     *exec.Cmd
	reports *json.Decoder
}

// startWatcher returns after the first report.
func (s *simulation) startWatcher(ctx context.Context, r *route, args ...string) (*watcher, error) {
	cmd := exec.CommandContext(ctx, s.plugin, append([]string{"watch", "--output=json", "--kubeconfig", r.kubeconfig}, args...)...)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w := &watcher{cmd: cmd, reports: json.NewDecoder(bufio.NewReader(stdout))}
	if err := w.awaitPass(); err != nil {
		w.stop()
		return nil, err
	}
	return w, nil
}

func (w *watcher) awaitPass() error {
	var report struct {
		Verdict string
		Causes  []struct{ Summary string }
	}
	if err := w.reports.Decode(&report); err != nil {
		return fmt.Errorf("reading a report: %w", err)
	}
	if report.Verdict != "pass" {
		return fmt.Errorf("the verdict on a healthy estate is %s: %v", report.Verdict, report.Causes)
	}
	return nil
}

func (w *watcher) residentMebibytes() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmRSS:")
	var kibibytes float64
	_, scanErr := fmt.Sscan(rest, &kibibytes)
	return kibibytes / 1024, errors.Join(err, scanErr)
}

func (w *watcher) stop() {
	_ = w.cmd.Process.Kill() // It may have ended already.
	_ = w.cmd.Wait()
}
