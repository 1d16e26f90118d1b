//go:build unix

package integration

import (
	"syscall"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

func TestSignalPrintsTheReportSoFar(t *testing.T) {
	t.Parallel()
	c := brokenCluster(t, leaderless)
	for signal, exitCode := range map[syscall.Signal]int{syscall.SIGINT: exitInterrupted, syscall.SIGTERM: exitTerminated} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			running := c.with(t).startVerify()
			running.awaitProgress(leaderless.code)

			must(t, running.cmd.Process.Signal(signal))

			v := running.verdict()
			v.expectExit(exitCode)
			expectMentions(t, "the report", v.stdout, leaderless.code)
			expectEqual(t, "endedBy", v.EndedBy, "interrupt")
		})
	}
}

func TestSignalBeforeAnyAnswer(t *testing.T) {
	t.Parallel()
	p := healthyCluster(t).with(t, link.Rule{Match: link.All, Fault: link.Hang})
	running := p.startVerify()
	running.await("a request", func() bool { return len(p.link.Requests(link.All)) > 0 })

	must(t, running.cmd.Process.Signal(syscall.SIGINT))

	v := running.verdict()
	v.expectExit(exitInterrupted)
	expectEqual(t, "endedBy", v.EndedBy, "interrupt")
}
