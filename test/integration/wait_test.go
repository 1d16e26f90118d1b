package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// waitingCluster has no Flux, and its runs are of the wait command.
func waitingCluster(t *testing.T) *cluster {
	t.Helper()
	s, err := sharedServer()
	must(t, err)
	c := newCluster(t, s, 0)
	c.flags = []string{"wait"}
	return c
}

func (c *cluster) newNamespace() string {
	name := fmt.Sprintf("apps-%d", lastNamespace.Add(1))
	c.node.CreateNamespace(name)
	return name
}

func (c *cluster) runApp(kind, namespace, name string, labels map[string]string) {
	c.t.Helper()
	must(c.t, c.node.RunApp(c.t.Context(), node.App{Kind: kind, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}}))
}

// workloads lists those that the run judged.
func (v verdict) workloads() []string {
	var subjects []string
	for _, check := range v.Checks {
		if check.ID == "readiness" {
			subjects = append(subjects, check.Subject)
		}
	}
	slices.Sort(subjects)
	return subjects
}

func TestWaitTakesObjectsAsKubectlDoes(t *testing.T) {
	t.Parallel()
	c := waitingCluster(t)
	home, away := c.newNamespace(), c.newNamespace()
	shop := map[string]string{"shop": home}
	c.runApp("Deployment", home, "web", shop)
	c.runApp("StatefulSet", home, "db", shop)
	c.runApp("Job", home, "migrate", nil)
	c.runApp("Deployment", away, "web", shop)
	web, db, job, webAway := "Deployment/"+home+"/web", "StatefulSet/"+home+"/db", "Job/"+home+"/migrate", "Deployment/"+away+"/web"

	kubeconfig := link.Kubeconfig(map[string]*rest.Config{"test": c.link.Config()})
	kubeconfig.Contexts["test"].Namespace = home
	must(t, clientcmd.WriteToFile(kubeconfig, filepath.Join(c.home, ".kube", "config")))
	must(t, os.Mkdir(filepath.Join(c.home, "app"), 0o700))
	// Every run fails its test if it asks for a Secret.
	c.writeFile("app/web.yaml", []byte("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: web}\n"))
	c.writeFile("app/kustomization.yaml", []byte("namespace: "+away+"\nresources: [web.yaml]\n"))

	for _, test := range []struct{ args, want []string }{
		{[]string{"-f", "app/web.yaml"}, []string{web}},
		{[]string{"-k", "app"}, []string{webAway}},
		{[]string{"deploy/web", "job/migrate", "secret/web"}, []string{web, job}},
		{[]string{"deployment", "web", "-n", away}, []string{webAway}},
		{[]string{"deploy,sts", "-l", "shop=" + home}, []string{web, db}},
		{[]string{"deploy", "-l", "shop=" + home, "-A"}, []string{web, webAway}},
	} {
		slices.Sort(test.want)
		expectEqual(t, fmt.Sprint("the workloads of ", test.args), c.verify(test.args...).expectPass().workloads(), test.want)
	}
}

func TestWaitForAnObjectThatAppearsLater(t *testing.T) {
	t.Parallel()
	c := waitingCluster(t)
	namespace := c.newNamespace()
	running := c.startVerify("deployment/web", "-n", namespace)
	running.awaitProgress("ObjectMissing")

	c.runApp("Deployment", namespace, "web", nil)

	expectSameOnReplay(t, running.verdict().expectPass())
}

func TestWaitForAKindThatAppearsLater(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	running := c.startVerify("wait", "kustomizations.kustomize.toolkit.fluxcd.io/flux-system", "-n", "flux-system")
	running.awaitProgress("APINotServed")

	must(t, c.server.crds.Create(t.Context(), flux.Options{}))
	c.install(flux.Options{})

	running.verdict().expectPass()
}

func TestWaitNeverPassesOnNothing(t *testing.T) {
	t.Parallel()
	c := waitingCluster(t)
	namespace := c.newNamespace()
	c.runApp("Deployment", namespace, "web", map[string]string{"app": "web"})

	v := c.verifyUntil("ObjectMissing", "deployment", "-l", "app=wbe", "-n", namespace)

	v.expectFailing("ObjectMissing").mentions("app=wbe")
	expectSameOnReplay(t, v)
}

func TestWaitListsOnceHoweverManyObjects(t *testing.T) {
	t.Parallel()
	const deployments, requestsPerRound = 300, 10
	c := waitingCluster(t)
	namespace := c.newNamespace()
	args := []string{"-n", namespace, "deployment"}
	var writes errgroup.Group
	writes.SetLimit(2)
	for i := range deployments {
		app := node.App{Kind: "Deployment", ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("web-", i)}}
		args = append(args, app.Name)
		writes.Go(func() error { return c.node.RunApp(t.Context(), app) })
	}
	must(t, writes.Wait())

	expectEqual(t, "workloads", len(c.verify(args...).expectPass().workloads()), deployments)

	// Each round lists the Deployments, and a busy machine may need more than one.
	lists := c.link.Requests(func(r link.Request) bool {
		return r.Resource == "deployments" && r.Name == "" && !r.Query.Has("fieldSelector")
	})
	// Before Kubernetes 1.27, the one discovery of a run takes a request for each API.
	counted := func(r link.Request) bool { return r.Resource != "" || c.server.posesAs == "" }
	if all := c.link.Requests(counted); len(all) > requestsPerRound*len(lists) || len(all) >= deployments {
		t.Errorf("%d requests in %d rounds: %v", len(all), len(lists), all)
	}
}
