package integration

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/client-go/rest"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

func (p *plugin) takeBaseline(file string, args ...string) verdict {
	p.t.Helper()
	return p.start(slices.Concat([]string{"baseline", file, "--output=json"}, patiently, p.flags, args)...).verdict()
}

func (p *plugin) readFile(name string) []byte {
	p.t.Helper()
	content, err := os.ReadFile(filepath.Join(p.home, name))
	must(p.t, err)
	return content
}

func TestBaselineTellsNewFaultsFromOld(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	broken, working := c.addTenant(), c.addTenant()
	c.flags = append(c.flags, "--only", broken.Namespace+","+working.Namespace)
	must(t, broken.BreakApp(t.Context()))
	c.takeBaseline("before.json").expectPass("OutOfMemory")

	c.verify("--baseline=before.json").expectPass("OutOfMemory")

	must(t, working.BreakApp(t.Context()))
	v := c.verify("--baseline=before.json")
	v.expectFail("OutOfMemory").about(appOf(working))
	v.warning("OutOfMemory").about(appOf(broken))
	expectSameOnReplay(t, v)
}

func TestBaselineFile(t *testing.T) {
	t.Parallel()
	c := healthyCluster(t)
	c.flags = append(c.flags, "--only", c.addTenant().Namespace)
	c.takeBaseline("before.json").expectPass()
	saved := c.readFile("before.json")

	t.Run("is refused with the reason", func(t *testing.T) {
		p := c.with(t)
		p.runWithFlags("--baseline=absent.json").expectUsageError("absent.json", "no such file")
		for reason, content := range map[string][]byte{
			"empty":     nil,
			"cut short": saved[:len(saved)/2],
			"version 3": bytes.Replace(saved, []byte(`"formatVersion":2`), []byte(`"formatVersion":3`), 1),
		} {
			p.runWithFlags("--baseline", p.writeFile("bad.json", content)).expectUsageError("bad.json", reason)
		}
		expectEqual(t, "requests", len(p.link.Requests(link.All)), 0)
	})
	t.Run("opens after jq and PowerShell", func(t *testing.T) {
		var pretty bytes.Buffer
		must(t, json.Indent(&pretty, saved, "", "  "))
		crlf := bytes.ReplaceAll(pretty.Bytes(), []byte("\n"), []byte("\r\n"))
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
		must(t, err)
		p := c.with(t)
		for _, content := range [][]byte{crlf, utf16} {
			p.verify("--baseline", p.writeFile("copy.json", content)).expectPass()
		}
	})
	t.Run("survives a read that fails", func(t *testing.T) {
		p := c.with(t, link.RefuseUpgrades(), link.Rule{Match: link.Resource("helmreleases"), Fault: link.Fail(http.StatusInternalServerError)})
		p.takeBaseline(p.writeFile("before.json", saved), briefly).expectExit(exitInconclusive)
		expectEqual(t, "the older file", p.readFile("before.json"), saved)
	})
}

func TestBaselineKnowsItsClusters(t *testing.T) {
	t.Parallel()
	east := healthyCluster(t)
	west := ownCluster(t, flux.Options{Namespace: east.flux.Namespace})
	east.flags = append(east.flags, "--only", east.flux.Namespace)
	east.useContexts(map[string]*rest.Config{"east": east.link.Config(), "west": west.link.Config()})

	east.takeBaseline("east.json", "--context=east").expectPass()
	east.runWithFlags("--baseline=east.json", "--context=west").expectUsageError("another cluster", "east")

	lacking := east.runWithFlags("--baseline=east.json", "--contexts=east,west").expectExit(exitInconclusive)
	expectMentions(t, "the report", lacking.stdout, "1 pass", "no baseline for this cluster")

	east.runWithFlags("baseline", "fleet.json", "--contexts=east,west").expectExit(exitPass)
	east.runWithFlags("--baseline=fleet.json", "--contexts=east,west").expectExit(exitPass)
	east.verify("--baseline=fleet.json", "--context=west").expectPass()
}
