package flux

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/node"
)

// The size of a Tenant. An applier is a Kustomization or a HelmRelease.
const (
	ObjectsPerTenant  = 10
	AppliersPerTenant = 5
)

var (
	//go:embed tenant.yaml
	tenantYAML     string
	tenantTemplate = template.Must(template.New("tenant").Funcs(template.FuncMap{"digest": digest}).Parse(tenantYAML))

	// appKinds is the mix of workloads that each applier works through.
	appKinds = append([]string{"Deployment", "StatefulSet", "DaemonSet", "Job"}, slices.Repeat([]string{"Deployment"}, 6)...)
)

// Tenant is a namespace that Flux manages: two repositories, two Kustomizations,
// three HelmReleases with their charts, and the workloads that those applied.
type Tenant struct {
	Namespace, Revision, Now string
	Kustomizations, Releases []Applier
	// Custom are the custom resources that the last Kustomization applied.
	Custom []*unstructured.Unstructured

	install *Installation
}

// Applier is a Kustomization or a HelmRelease.
type Applier struct {
	Name string
	Apps []node.App
}

// NewTenant creates only the namespace.
func (i *Installation) NewTenant(namespace string, appsPerApplier int) *Tenant {
	i.node.CreateNamespace(namespace)
	appliers := func(group string, names ...string) (all []Applier) {
		for _, name := range names {
			applier := Applier{Name: name}
			for n := range appsPerApplier {
				applier.Apps = append(applier.Apps, node.App{Kind: appKinds[n%len(appKinds)], ObjectMeta: metav1.ObjectMeta{
					Namespace: namespace, Name: fmt.Sprint(name, "-", n),
					Labels: map[string]string{nameLabel: name, group + "/name": name, group + "/namespace": namespace},
				}})
			}
			all = append(all, applier)
		}
		return all
	}
	return &Tenant{
		install: i, Namespace: namespace, Revision: "main@sha1:" + FirstCommit, Now: i.node.Now().UTC().Format(time.RFC3339),
		Kustomizations: appliers("kustomize.toolkit.fluxcd.io", "infra", "apps"),
		Releases:       appliers("helm.toolkit.fluxcd.io", "cache", "queue", "search"),
	}
}

// Create writes the objects as controllers that have just reconciled them leave
// them. Several tenants may be created at once.
func (t *Tenant) Create(ctx context.Context) error {
	for _, app := range t.Apps() {
		if err := t.install.node.RunApp(ctx, app); err != nil {
			return err
		}
	}
	var manifests bytes.Buffer
	if err := tenantTemplate.Execute(&manifests, t); err != nil {
		return err
	}
	for document := range strings.SplitSeq(manifests.String(), "\n---\n") {
		var object unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			return err
		}
		if err := t.apply(ctx, &object); err != nil {
			return err
		}
	}
	return nil
}

// App is the Deployment that BreakApp breaks.
func (t *Tenant) App() node.App { return t.Releases[0].Apps[0] }

// BreakApp has one pod run out of memory, under a HelmRelease that stays Ready.
func (t *Tenant) BreakApp(ctx context.Context) error {
	return t.install.node.CrashApp(ctx, t.App(), node.Crash{ExitCode: 137, Reason: "OOMKilled"})
}

func (t *Tenant) apply(ctx context.Context, object *unstructured.Unstructured) error {
	a := apis[slices.IndexFunc(apis, func(a api) bool { return a.kind == object.GetKind() })]
	resource := a.stored(t.install.Release)
	object.SetAPIVersion(resource.GroupVersion().String())
	client := t.install.client.Resource(resource).Namespace(t.Namespace)
	if _, err := client.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: Kustomize}); err != nil {
		return err
	}
	_, err := client.ApplyStatus(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: a.controller})
	return err
}
