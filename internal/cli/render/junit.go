package render

import (
	"cmp"
	"encoding/xml"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

type junitSuites struct {
	XMLName xml.Name     `xml:"testsuites"`
	Name    string       `xml:"name,attr"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name      string      `xml:"name,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Time      float64     `xml:"time,attr"`
	Tests     int         `xml:"tests,attr"`
	Failures  int         `xml:"failures,attr"`
	Errors    int         `xml:"errors,attr"`
	Skipped   int         `xml:"skipped,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// asJUnit gives each cluster a suite, with a case for each check and one for
// the verdict. Without that one, an interrupted run could look green.
func asJUnit(reports []*verify.Report) (string, error) {
	suites := junitSuites{Name: "fluxverify"}
	for _, r := range reports {
		suite := junitSuite{Name: cmp.Or(r.Cluster.Context, "cluster"), Timestamp: r.StartedAt.Format(time.RFC3339), Time: r.DurationSeconds}
		for _, check := range r.Checks {
			suite.add(junitCase{Class: check.ID, Name: check.Subject}, check.Status, junitProblem{Type: check.Cause, Message: check.Message})
		}
		verdict := junitProblem{Message: string(r.Verdict) + ", ended by " + string(r.EndedBy)}
		for _, what := range ptr.Deref(r.Managed, verify.Managed{}).NotJudged {
			suite.add(junitCase{Class: string(cause.Managed), Name: what}, verify.StatusSkipped, junitProblem{Message: "not judged"})
		}
		if len(r.Causes) > 0 {
			p := &page{Style: Style{Program: "kubectl fluxverify"}}
			p.causes(r)
			verdict = junitProblem{Type: r.Causes[0].Code, Message: r.Causes[0].Summary, Detail: p.String()}
		}
		suite.add(junitCase{Class: "verdict", Name: "Namespace/" + r.Flux.Namespace}, verdictStatus[r.Verdict], verdict)
		suites.Suites = append(suites.Suites, suite)
	}
	content, err := xml.MarshalIndent(suites, "", "  ")
	return xml.Header + text.DefuseXML(string(content)) + "\n", err
}

func (s *junitSuite) add(c junitCase, status verify.Status, problem junitProblem) {
	s.Tests++
	switch status {
	case verify.StatusFail:
		c.Failure = &problem
		s.Failures++
	case verify.StatusUnknown:
		c.Error = &problem
		s.Errors++
	case verify.StatusSkipped:
		c.Skipped = &problem
		s.Skipped++
	default:
		c.Output = strings.TrimPrefix(problem.Type+": "+problem.Message, ": ")
	}
	s.Cases = append(s.Cases, c)
}
