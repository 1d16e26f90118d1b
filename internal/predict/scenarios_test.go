package predict

import (
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const (
	appsLayer = "flux-system/apps.yaml"
	usesIt    = "envFrom: [{configMapRef: {name: settings}}]"
)

func with(manifests string) func(*fakeCluster) { return func(c *fakeCluster) { c.add(manifests) } }

func failing(kind string, reason model.Reason) func(*fakeCluster) {
	return func(c *fakeCluster) { c.failing = map[string]model.Reason{kind: reason} }
}

func refusing(message string) func(*fakeCluster) {
	return func(c *fakeCluster) {
		c.dryRun = func(_ string, o *unstructured.Unstructured) error {
			if content, _ := o.MarshalJSON(); strings.Contains(string(content), "refused") {
				return apierrors.NewForbidden(schema.GroupResource{}, o.GetName(), errors.New(message))
			}
			return nil
		}
	}
}

func unknownCommit(c *fakeCluster) {
	c.set(root, "main@sha1:"+strings.Repeat("1", 40), "status", "lastAppliedRevision")
}

func TestBuilds(t *testing.T) {
	unset := files{appsLayer: layer("apps", "postBuild: {substitute: {A: b}}"), "apps/s.yaml": settings("", "a: '${UNSET}x'")}
	variables := files{
		appsLayer:      layer("apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"),
		"infra/v.yaml": object("v1 ConfigMap flux-system/vars"),
	}
	check(t, map[string]scenario{
		"no change":                    {changes: "none"},
		"an unknown commit":            {cluster: unknownCommit, before: files{"apps/j.yaml": job("", "a"), "apps/w.yaml": widget("")}},
		"an unknown commit, and data":  {cluster: unknownCommit, before: files{"apps/c.yaml": claim("")}, after: files{"apps/c.yaml": ""}, want: "DataPruned ledger"},
		"a missing path":               {after: files{"flux-system/x.yaml": layer("x", "")}, want: "BuildFailed x"},
		"a path that was missing":      {before: files{"flux-system/x.yaml": layer("x", "")}, want: "~BuildFailed x"},
		"a failed build prunes none":   {before: files{"apps/c.yaml": claim("")}, after: files{"apps/kustomization.yaml": "resources: [no.yaml]"}, want: "BuildFailed apps", changes: "none"},
		"a remote base":                {after: files{"apps/kustomization.yaml": "resources: ['https://example.com/base']"}, changes: "none"},
		"an alias bomb":                {after: files{"apps/b.yaml": "a: &a [*a]"}, want: "ExpectationUnverifiable apps"},
		"an unset variable":            {after: unset},
		"and a Flux that refuses it":   {before: unset, after: files{"flux-system/flux.yaml": controller("v1.9.0")}, want: "BuildFailed apps"},
		"and a gate that lets it be":   {before: unset, after: files{"flux-system/flux.yaml": controller("v1.9.0", "--feature-gates=StrictPostBuildSubstitutions=false")}},
		"the variables are deleted":    {before: variables, after: files{"infra/v.yaml": ""}, want: "BuildFailed apps"},
		"a variable from a Secret":     {after: files{appsLayer: layer("apps", "postBuild: {substituteFrom: [{kind: Secret, name: s}]}"), "apps/web.yaml": web("replicas: '${N}'", "")}},
		"a remote cluster":             {after: files{"flux-system/x.yaml": layer("x", "kubeConfig: {secretRef: {name: s}}"), "x/a.yaml": object("a.io/v1 B c/d")}, changes: "create d, create x"},
		"Kustomizations are not shown": {cluster: failing("Kustomization", model.Forbidden), want: "?"},
	})
}

func TestRefusals(t *testing.T) {
	relabelled := strings.ReplaceAll(web("", ""), "app: web", "app: www")
	gadgets := strings.NewReplacer("Widget", "Gadget", "widget", "gadget")
	check(t, map[string]scenario{
		"a wrong type":             {after: files{"apps/web.yaml": web("replicas: '2'", "")}, want: "ApplyFailed web"},
		"which it had before":      {before: files{"apps/web.yaml": web("replicas: '2'", "")}, after: files{"apps/web.yaml": web("replicas: '2'", "tty: true")}, want: "~ApplyFailed web"},
		"a misspelt field":         {after: files{"apps/web.yaml": web("replica: 2", "")}, want: "FieldIgnored web"},
		"a new selector":           {after: files{"apps/web.yaml": relabelled}, want: "ApplyFailed web"},
		"that Flux leaves alone":   {after: files{"apps/web.yaml": strings.Replace(relabelled, "apps, ", "apps, "+mark("ssa: Ignore"), 1)}, changes: "none"},
		"a Job's template":         {before: files{"apps/j.yaml": job("", "a")}, after: files{"apps/j.yaml": job("", "")}, want: "ApplyFailed migrate"},
		"a forced Job":             {before: files{"apps/j.yaml": job("", "a")}, after: files{"apps/j.yaml": job(mark("force: enabled"), "b")}, changes: "replace migrate"},
		"no namespace":             {after: files{"apps/s.yaml": object("v1 ConfigMap settings")}, want: "ApplyFailed settings"},
		"a missing namespace":      {after: files{"apps/s.yaml": object("v1 ConfigMap shop/settings")}, want: "ApplyFailed settings"},
		"a Secret":                 {after: files{"apps/s.yaml": object("v1 Secret apps/token", "stringData: {a: b}")}, changes: "create token"},
		"a default stands in":      {after: files{"apps/w.yaml": widget("size: 1, colour: null")}},
		"a value outside an enum":  {after: files{"apps/w.yaml": widget("colour: blue")}, want: "ApplyFailed basket"},
		"an undeclared field":      {after: files{"apps/w.yaml": widget("shape: round")}, want: "ApplyFailed basket"},
		"that the change declares": {after: files{"apps/w.yaml": widget("shape: round, colour: a"), "infra/widgets.yaml": widgets("shape: {type: string}, colour: {type: string}")}},
		"a field leaves the CRD":   {before: files{"apps/w.yaml": widget("size: 1")}, after: files{"infra/widgets.yaml": widgets("colour: {type: string}")}, want: "ApplyFailed basket"},
		"a version leaves the CRD": {before: files{"apps/w.yaml": widget("")}, after: files{"infra/widgets.yaml": strings.Replace(base["infra/widgets.yaml"], "name: v1", "name: v3", 1)}, want: "APIRemoved basket"},
		"a CRD and its object":     {after: files{"apps/g.yaml": gadgets.Replace(join(base["infra/widgets.yaml"], widget("")))}},
		"no CRD":                   {after: files{"apps/g.yaml": gadgets.Replace(widget(""))}, want: "APINotServed basket"},
		"a chart may bring it":     {after: files{"apps/g.yaml": gadgets.Replace(widget("")), "infra/r.yaml": release("")}, want: "NotChecked basket"},
		"but not in its own layer": {after: files{"apps/g.yaml": gadgets.Replace(widget("")), "apps/r.yaml": release("")}, want: "APINotServed basket"},
		"a removed API":            {after: files{"apps/c.yaml": object("batch/v1beta1 CronJob apps/tick")}, want: "APIRemoved tick"},
		"a policy":                 {cluster: refusing("policy 'p'"), after: files{"apps/s.yaml": settings("", "a: refused")}, want: "ApplyFailed settings"},
		"that refused it before":   {cluster: refusing("no"), before: files{"apps/s.yaml": settings("", "a: refused")}, after: files{"apps/s.yaml": settings("", "b: refused")}, want: "~ApplyFailed settings"},
		"that the change alters":   {cluster: refusing("policy 'p'"), after: files{"apps/s.yaml": settings("", "a: refused"), "infra/p.yaml": object("v1 LimitRange apps/p")}},
		"a webhook is down":        {cluster: refusing("failed calling webhook"), after: files{"apps/s.yaml": settings("", "a: refused")}},
		"a read fails":             {cluster: failing("Deployment", model.Failed), after: files{"apps/web.yaml": web("paused: true", "")}, want: "?"},
	})
}

func TestWhatCannotRun(t *testing.T) {
	const byKey, privileged = "env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: a}}}]", "securityContext: {privileged: true}"
	baseline := files{"flux-system/namespaces.yaml": join(namespace("apps", "labels: {pod-security.kubernetes.io/enforce: baseline}"), namespace("flux-system", ""))}
	check(t, map[string]scenario{
		"a missing ConfigMap":    {after: files{"apps/web.yaml": web("", usesIt)}, want: "PodConfigMissing web"},
		"an optional one":        {after: files{"apps/web.yaml": web("", "envFrom: [{configMapRef: {name: settings, optional: true}}]")}},
		"one made by hand":       {cluster: with(settings("", "")), after: files{"apps/web.yaml": web("", usesIt)}},
		"one of another layer":   {after: files{"apps/web.yaml": web("", usesIt), "infra/s.yaml": settings("", "")}},
		"one that a chart makes": {after: files{"apps/web.yaml": web("", usesIt), "apps/r.yaml": release("")}, want: "NotChecked web"},
		"no pod needs it":        {after: files{"apps/web.yaml": web("replicas: 0", usesIt)}, want: "~PodConfigMissing web"},
		"it was missing before":  {before: files{"apps/web.yaml": web("", usesIt)}, after: files{"apps/web.yaml": web("replicas: 2", usesIt)}, want: "~PodConfigMissing web"},
		"it is deleted":          {before: files{"apps/web.yaml": web("", usesIt), "apps/s.yaml": settings("", "")}, after: files{"apps/s.yaml": ""}, want: "PodConfigMissing web"},
		"its key is renamed":     {before: files{"apps/web.yaml": web("", byKey), "apps/s.yaml": settings("", "a: b")}, after: files{"apps/s.yaml": settings("", "b: b")}, want: "PodConfigMissing web"},
		"a Secret is not in Git": {after: files{"apps/web.yaml": web("", "envFrom: [{secretRef: {name: token}}]")}},
		"a release's values":     {after: files{"apps/r.yaml": release("valuesFrom: [{kind: ConfigMap, name: settings}]")}, want: "ReleaseFailed shop"},
		"a privileged pod":       {before: baseline, after: files{"apps/web.yaml": web("", privileged)}, want: "PodCreationRefused web"},
		"that is exempt":         {cluster: refusing(""), before: baseline, after: files{"apps/web.yaml": web("", privileged)}},
		"a stricter namespace":   {before: files{"apps/web.yaml": web("", privileged)}, after: baseline, want: "PodCreationRefused web"},
	})
}

func TestData(t *testing.T) {
	inApps, inInfra := files{"apps/c.yaml": claim("")}, files{"infra/c.yaml": claim("")}
	const ofRelease = "labels: {helm.toolkit.fluxcd.io/name: shop, helm.toolkit.fluxcd.io/namespace: apps}, annotations: {meta.helm.sh/release-name: shop"
	check(t, map[string]scenario{
		"an app is removed":        {after: files{"apps/web.yaml": "", "apps/s.yaml": settings("", "")}, changes: "create settings, delete web"},
		"a claim is removed":       {before: inApps, after: files{"apps/c.yaml": ""}, want: "DataPruned ledger"},
		"it cannot be read":        {cluster: failing("PersistentVolumeClaim", model.Forbidden), before: inApps, after: files{"apps/c.yaml": ""}, want: "?"},
		"it is marked to stay":     {before: files{"apps/c.yaml": claim(mark("prune: disabled"))}, after: files{"apps/c.yaml": ""}, changes: "none"},
		"its layer does not prune": {before: inApps, after: files{"apps/c.yaml": "", appsLayer: layer("apps", "prune: false")}, changes: "update apps"},
		"its layer is removed":     {before: inApps, after: files{appsLayer: ""}, want: "DataPruned ledger", changes: "delete web, delete apps, delete ledger"},
		"and orphans it":           {before: files{"apps/c.yaml": claim(""), appsLayer: layer("apps", "deletionPolicy: Orphan")}, after: files{appsLayer: ""}, changes: "delete apps"},
		"it moves to a dependency": {before: inApps, after: files{"apps/c.yaml": "", "infra/c.yaml": claim("")}, changes: "update ledger"},
		"it moves to a dependent":  {before: inInfra, after: files{"infra/c.yaml": "", "apps/c.yaml": claim("")}, want: "DataPruned ledger"},
		"a ConfigMap does":         {before: files{"infra/s.yaml": settings("", "")}, after: files{"infra/s.yaml": "", "apps/s.yaml": settings("", "")}},
		"a namespace in use":       {after: files{"flux-system/namespaces.yaml": namespace("flux-system", "")}, want: "ApplyFailed web, DataPruned apps"},
		"a namespace and its app":  {after: files{"flux-system/namespaces.yaml": namespace("flux-system", ""), appsLayer: ""}},
		"a CRD in use":             {cluster: with(widget("")), after: files{"infra/widgets.yaml": "#"}, want: "DataPruned widgets.example.com"},
		"a CRD and its objects":    {before: files{"apps/w.yaml": widget("")}, after: files{"infra/widgets.yaml": "#", "apps/w.yaml": ""}},
		"an owner of a claim": {
			cluster: with(claim("ownerReferences: [{uid: basket}]") + "status: {phase: Bound}"),
			before:  files{"apps/w.yaml": widget("")}, after: files{"apps/w.yaml": ""}, want: "DataPruned basket",
		},
		"a release with a claim": {
			cluster: with(claim(ofRelease+"}") + "status: {phase: Bound}"),
			before:  files{"apps/r.yaml": release("")}, after: files{"apps/r.yaml": ""}, want: "DataPruned shop",
		},
		"that Helm keeps": {
			cluster: with(claim(ofRelease+", helm.sh/resource-policy: keep}") + "status: {phase: Bound}"),
			before:  files{"apps/r.yaml": release("")}, after: files{"apps/r.yaml": ""},
		},
	})
}

func TestGraph(t *testing.T) {
	chart := func(version, template string) files {
		return files{"apps/r.yaml": release(""), "charts/shop/Chart.yaml": "version: " + version, "charts/shop/templates/a.yaml": template}
	}
	suspend := func(c *fakeCluster) {
		c.set(model.KindKustomization.Ref("flux-system", "apps"), true, "spec", "suspend")
	}
	check(t, map[string]scenario{
		"two owners":                               {before: files{"infra/s.yaml": settings("", "a: b")}, after: files{"apps/s.yaml": settings("", "a: c")}, want: "ObjectContested settings"},
		"one only seeds it":                        {before: files{"infra/s.yaml": settings("", "a: b")}, after: files{"apps/s.yaml": settings(mark("ssa: IfNotPresent"), "")}},
		"a shared namespace":                       {after: files{"apps/n.yaml": namespace("apps", "")}, want: "~ObjectContested apps"},
		"a misspelt dependency":                    {after: files{appsLayer: layer("apps", "dependsOn: [{name: infrastructure}]")}, want: "ObjectMissing apps"},
		"a removed dependency":                     {after: files{"flux-system/infra.yaml": ""}, want: "ObjectMissing apps"},
		"a missing source":                         {after: files{"apps/r.yaml": strings.Replace(release(""), "name: flux-system", "name: charts", 1)}, want: "ObjectMissing shop"},
		"a cycle":                                  {after: files{"flux-system/infra.yaml": layer("infra", "dependsOn: [{name: apps}]")}, want: "DependencyCycle apps, DependencyCycle infra"},
		"a suspended layer":                        {cluster: suspend, after: files{"apps/web.yaml": web("replicas: 2", "")}, want: "NotDelivered apps"},
		"that is not touched":                      {cluster: suspend, after: files{"infra/s.yaml": settings("", "")}},
		"that Git resumes":                         {before: files{appsLayer: layer("apps", "suspend: true")}, after: files{appsLayer: layer("apps", ""), "apps/web.yaml": web("replicas: 2", "")}},
		"an edited chart":                          {before: chart("1.0.0", "a"), after: chart("1.0.0", "b"), want: "~NotDelivered shop"},
		"that is merged":                           {merged: true, before: chart("1.0.0", "a"), after: chart("1.0.0", "b"), want: "NotDelivered shop"},
		"with a new version":                       {merged: true, before: chart("1.0.0", "a"), after: chart("1.0.1", "b")},
		"a retired release, and an unknown commit": {cluster: unknownCommit, before: files{"apps/r.yaml": release("suspend: true")}},
		"a dropped controller":                     {after: files{"flux-system/flux.yaml": ""}, want: "NotWatched apps, NotWatched flux-system, NotWatched infra"},
	})
}

func TestRights(t *testing.T) {
	tenant := files{appsLayer: layer("apps", "serviceAccountName: tenant"), "infra/role.yaml": tenantRole("deployments, rolebindings")}
	check(t, map[string]scenario{
		"within its rights":    {before: tenant, after: files{"apps/web.yaml": web("replicas: 2", "")}},
		"beyond them":          {before: tenant, after: files{"apps/s.yaml": settings("", "")}, want: "ApplyFailed apps"},
		"the change adds one":  {before: tenant, after: files{"apps/s.yaml": settings("", ""), "infra/role.yaml": tenantRole("deployments, configmaps")}},
		"the change takes one": {before: tenant, after: files{"infra/role.yaml": tenantRole("configmaps")}, want: "ApplyFailed apps"},
		"a new tenant":         {after: tenant},
		"it grants itself more": {
			cluster: with(object("rbac.authorization.k8s.io/v1 ClusterRole admin", "rules: [{apiGroups: ['*'], verbs: ['*'], resources: ['*']}]")),
			before:  tenant, after: files{"apps/b.yaml": binding("more", "ClusterRole", "admin")}, want: "ApplyFailed apps",
		},
		"a lockdown": {
			before: tenant, after: files{"flux-system/flux.yaml": controller("v1.8.5", "--default-service-account=default")},
			want: "ApplyFailed flux-system, ApplyFailed infra",
		},
	})
}
