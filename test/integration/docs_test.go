package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/gitfixture"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// The upgrade that the examples describe.
const documentedFrom, documentedTo flux.Release = "v2.8.8", "v2.9.4"

const documentedSync = `
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: flux-system, namespace: flux-system}, spec: {url: "ssh://git@git.example.com/fleet"}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: flux-system, namespace: flux-system}, spec: {path: ` + fleetFolder + `, sourceRef: {kind: GitRepository, name: flux-system}}}
`

var (
	shellBlock    = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")
	inlineCommand = regexp.MustCompile("`(kubectl fluxverify[^`]*)`")
	helpExamples  = regexp.MustCompile(`(?ms)^Examples:\n(.*?)^Usage:`)
)

// Each command that the manual and --help show must work as it stands, in the order shown.
func TestDocumentedCommands(t *testing.T) {
	t.Parallel()
	c := newReader(t)
	pages, err := filepath.Glob("../../docs/*.md")
	must(t, err)

	for _, path := range append(pages, "../../README.md") {
		content, err := os.ReadFile(path)
		must(t, err)
		page := string(content)
		// The runbooks are whole scripts, which the end-to-end suite runs.
		if filepath.Base(path) != "runbooks.md" {
			c.follow(path, linesIn(shellBlock, page))
		}
		c.follow(path, linesIn(inlineCommand, strings.ReplaceAll(page, " CODE`", " NoLeader`")))
	}
	for _, command := range []string{"", "preflight", "baseline", "wait", "replay", "explain", "rbac"} {
		examples := linesIn(helpExamples, c.run(strings.Fields(command+" --help")...).expectExit(exitPass).stdout)
		if len(examples) == 0 {
			t.Errorf("%s --help has no example", command)
		}
		c.follow(command+" --help", examples)
	}
}

func linesIn(pattern *regexp.Regexp, text string) (lines []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		lines = slices.AppendSeq(lines, strings.Lines(match[1]))
	}
	return lines
}

// reader has the cluster that the examples describe, and works in a clone of its repository.
type reader struct {
	*cluster
	commits map[flux.Release]string
}

func newReader(t *testing.T) *reader {
	t.Helper()
	c := documentedCluster(t)
	clone := gitfixture.New(t, c.home)
	settings := func(level string) gitfixture.Files {
		return gitfixture.Files{fleetFolder + "settings.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {level: " + level + "}}"}
	}
	clone.Git("remote", "add", "origin", c.home)
	clone.Write(gitfixture.Files{"clusters/production/flux-system/gotk-sync.yaml": documentedSync})
	clone.Commit("Add the settings", settings("info"))
	merged := clone.Commit("Log more", settings("debug"))
	c.push(merged)
	return &reader{c, map[flux.Release]string{documentedFrom: merged, documentedTo: secondCommit}}
}

// follow runs the lines, and leaves the cluster on the older release.
func (c *reader) follow(source string, lines []string) {
	c.t.Helper()
	for _, line := range lines {
		c.t.Log(source + ": " + strings.TrimSpace(line))
		words, err := shlex.Split(strings.ReplaceAll(line, "$(git rev-parse HEAD)", c.commits[c.flux.Release]))
		must(c.t, err)
		switch command := strings.Join(words, " "); {
		case command == "git push":
			c.moveTo(documentedTo)
		case strings.HasPrefix(command, "kubectl fluxverify rbac ") && strings.HasSuffix(command, " | kubectl apply -f -"):
			user := "system:serviceaccount:" + strings.Replace(words[slices.Index(words, "--service-account")+1], "/", ":", 1)
			c.applyRoles(user, c.run(words[2:slices.Index(words, "|")]...).expectExit(exitPass).stdout)
		case strings.HasPrefix(command, "kubectl fluxverify"):
			c.run(words[2:]...).expectExit(exitPass)
		// The commands for those who build the plugin are the suites and the generators themselves.
		case command != "" && !slices.Contains([]string{"set", "make", "go"}, words[0]):
			c.t.Errorf("no test runs %q", command)
		}
	}
	c.moveTo(documentedFrom)
}

func (c *reader) moveTo(release flux.Release) {
	if c.flux.Release != release {
		c.flux.RollOut(release)
		c.push(c.commits[release])
	}
}

// documentedCluster has all that the examples name.
func documentedCluster(t *testing.T) *cluster {
	t.Helper()
	c := ownCluster(t, flux.Options{Release: documentedFrom})
	must(t, c.server.crds.CreateForCertManager(t.Context()))
	for _, addon := range []flux.Addon{
		{Namespace: "kube-system", Name: "cert-manager", Image: "jetstack/cert-manager-controller:v1.21.1", Lease: "cert-manager-controller"},
		{Namespace: "kube-system", Name: "cert-manager-webhook", Image: "jetstack/cert-manager-webhook:v1.21.1"},
		{Namespace: "kube-system", Name: "karpenter", Image: "karpenter/controller:1.8.0", Lease: "karpenter-leader-election"},
		{Namespace: "kube-system", Name: "metrics-server", Image: "metrics-server:v0.8.0"},
		{Namespace: "ops", Name: "widget-operator", Image: "example.com/widget-operator:v1"},
	} {
		addon.Install(c.node)
	}

	const shop = "shop"
	c.node.CreateNamespace(shop)
	labels := map[string]string{"app": shop, "app.kubernetes.io/part-of": shop}
	c.runApp("Deployment", shop, "web", labels)
	c.runApp("StatefulSet", shop, "db", labels)
	c.runApp("Job", shop, "migrate", nil)
	c.writeFile("app.yaml", []byte("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"))

	const folder = "clusters/production/flux-system"
	must(t, os.MkdirAll(filepath.Join(c.home, folder), 0o700))
	c.writeFile(folder+"/gotk-components.yaml", flux.Export(t, flux.Options{Release: documentedTo}))
	c.writeFile(folder+"/kustomization.yaml", []byte("resources: [gotk-components.yaml]\n"))

	kubeconfig := link.Kubeconfig(map[string]*rest.Config{"staging": c.link.Config(), "prod-eu": c.link.Config()})
	kubeconfig.CurrentContext, kubeconfig.Contexts["staging"].Namespace = "staging", shop
	must(t, clientcmd.WriteToFile(kubeconfig, filepath.Join(c.home, ".kube", "config")))
	return c
}
