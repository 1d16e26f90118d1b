package controlplane

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// startTimeout allows for a machine that is busy with other work.
const startTimeout = 3 * time.Minute

// process is a child that logs to a file and does not outlive the tests.
type process struct {
	name    string
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

func startProcess(dir, name string, args ...string) (*process, error) {
	program, err := findProgram(name)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, name+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = []string{} // proxy settings and ETCD_* variables would change its behaviour
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	p := &process{name: name, logPath: log.Name(), cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // awaitOK reports an early exit, and a later one is kill's doing
		close(p.exited)
	}()
	return p, nil
}

func findProgram(name string) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path, err := exec.LookPath(filepath.Join(assets, name)); err == nil {
			return filepath.Abs(path)
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is neither in KUBEBUILDER_ASSETS nor on PATH; `make test` installs it", name)
	}
	return path, nil
}

// awaitOK waits until url answers 200.
func (p *process) awaitOK(client *http.Client, url string) error {
	err := wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, startTimeout, true,
		func(ctx context.Context) (bool, error) {
			select {
			case <-p.exited:
				return false, errors.New(p.cmd.ProcessState.String())
			default:
				return answersOK(ctx, client, url), nil
			}
		})
	if err != nil {
		return fmt.Errorf("%s did not become ready: %w\n%s", p.name, err, p.logTail())
	}
	return nil
}

func answersOK(ctx context.Context, client *http.Client, url string) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func (p *process) logTail() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-4096):])
}

// kill does nothing if the process never started or has already ended.
func (p *process) kill() {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// freeAddresses picks loopback ports below the range that systems hand to
// clients, so that no connection takes one while its server starts or restarts.
func freeAddresses(count int) ([]string, error) {
	var addresses []string
	for range 100 * count {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(18000)))
		if err != nil {
			continue
		}
		defer listener.Close() // held until all are picked, to keep them distinct
		if addresses = append(addresses, listener.Addr().String()); len(addresses) == count {
			return addresses, nil
		}
	}
	return nil, errors.New("found no free port on loopback")
}
