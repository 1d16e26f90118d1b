package integration

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

// The exit codes of the contract.
const (
	exitPass         = 0
	exitFail         = 1
	exitInconclusive = 2
	exitUsage        = 64
	exitInterrupted  = 130
	exitTerminated   = 143
)

// outcome is all that a script gets from a run.
type outcome struct {
	t              *testing.T
	exitCode       int
	stdout, stderr string
}

func (o outcome) expectExit(code int) outcome {
	o.t.Helper()
	if o.exitCode != code {
		o.t.Fatalf("exit code %d, want %d", o.exitCode, code)
	}
	return o
}

// expectUsageError wants no report, and a short message that has every one of words.
func (o outcome) expectUsageError(words ...string) {
	o.t.Helper()
	o.expectExit(exitUsage)
	expectEqual(o.t, "standard output", o.stdout, "")
	expectMentions(o.t, "the message", o.stderr, words...)
	if lines := strings.Count(o.stderr, "\n"); lines > 2 {
		o.t.Errorf("the message has %d lines, want a sentence and at most a hint", lines)
	}
}

// verdict is an outcome whose standard output is a JSON report.
type verdict struct {
	outcome
	verify.Report
	recording string
}

// verdict decodes the report, and holds it to the exit code.
func (o outcome) verdict() verdict {
	o.t.Helper()
	v := verdict{outcome: o, Report: decode[verify.Report](o.t, o.stdout)}
	byExitCode := map[int]verify.Verdict{
		exitPass: "pass", exitFail: "fail", exitInconclusive: "inconclusive",
		exitInterrupted: "inconclusive", exitTerminated: "inconclusive",
	}
	if v.Verdict == "" || v.Verdict != byExitCode[o.exitCode] {
		o.t.Fatalf("exit code %d with the verdict %q", o.exitCode, v.Verdict)
	}
	return v
}

// expectPass wants exactly the given warnings.
func (v verdict) expectPass(warnings ...string) verdict {
	v.t.Helper()
	v.expectExit(exitPass)
	expectEqual(v.t, "causes", codes(v.Causes), nil)
	expectEqual(v.t, "warnings", codes(v.Warnings), warnings)
	return v
}

// expectFail wants one root cause, and returns it.
func (v verdict) expectFail(code string) cause {
	v.t.Helper()
	v.expectExit(exitFail)
	return v.onlyCause(code)
}

// expectInconclusive wants one root cause, and returns it.
func (v verdict) expectInconclusive(code string) cause {
	v.t.Helper()
	v.expectExit(exitInconclusive)
	return v.onlyCause(code)
}

// expectFailing is expectFail for an interrupted run, whose exit code does not tell.
func (v verdict) expectFailing(code string) cause {
	v.t.Helper()
	if !slices.Contains(v.failures(), code) {
		v.t.Fatalf("the checks fail with %v, want %s among them", v.failures(), code)
	}
	return v.onlyCause(code)
}

// failures lists the cause of each check that fails.
func (v verdict) failures() []string {
	var codes []string
	for _, check := range v.Checks {
		if check.Status == verify.StatusFail {
			codes = append(codes, check.Cause)
		}
	}
	return codes
}

func (v verdict) onlyCause(code string) cause {
	v.t.Helper()
	if got := codes(v.Causes); !slices.Equal(got, []string{code}) {
		v.t.Fatalf("the causes are %v, want only %s", got, code)
	}
	return cause{v.t, v.Causes[0]}
}

func (v verdict) warning(code string) cause {
	v.t.Helper()
	i := slices.Index(codes(v.Warnings), code)
	if i < 0 {
		v.t.Fatalf("the warnings are %v, want %s among them", codes(v.Warnings), code)
	}
	return cause{v.t, v.Warnings[i]}
}

// leaders maps each controller in the report to its leading pod.
func (v verdict) leaders() map[string]string {
	leaders := map[string]string{}
	for _, controller := range v.Controllers {
		leaders[controller.Name] = controller.Leader
	}
	return leaders
}

// cause is a cause or a warning of a report.
type cause struct {
	t *testing.T
	verify.Cause
}

// about wants exactly these subjects, in the report's order.
func (c cause) about(subjects ...string) cause {
	c.t.Helper()
	expectEqual(c.t, "subjects", c.Subjects, subjects)
	return c
}

// mentions looks for facts, such as names and versions. Wording is no part of the contract.
func (c cause) mentions(facts ...string) cause {
	c.t.Helper()
	expectMentions(c.t, c.Code, strings.Join(slices.Concat([]string{c.Summary, c.Fix}, c.Evidence), "\n"), facts...)
	return c
}

func (c cause) explains(code string) {
	c.t.Helper()
	if !slices.ContainsFunc(c.Consequences, func(other verify.Consequence) bool { return other.Code == code }) {
		c.t.Errorf("the consequences of %s are %v, want %s among them", c.Code, c.Consequences, code)
	}
}

func codes(causes []verify.Cause) []string {
	var codes []string
	for _, c := range causes {
		codes = append(codes, c.Code)
	}
	return codes
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("the output is not a JSON %T: %v", value, err)
	}
	return value
}

func expectEqual[T any](t *testing.T, what string, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectMentions(t *testing.T, what, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%s does not mention %q:\n%s", what, word, text)
		}
	}
}
