package change

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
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
		c.dryRun = func(write model.Write) error {
			o := write.Object
			if content, _ := o.MarshalJSON(); strings.Contains(string(content), "refused") {
				return apierrors.NewForbidden(schema.GroupResource{}, o.GetName(), errors.New(message))
			}
			return nil
		}
	}
}

// unknownCommit has the layers at a commit that was pushed over since.
func unknownCommit(c *fakeCluster) {
	for _, name := range []string{"flux-system", "apps", "infra"} {
		c.set(model.KindKustomization.Ref("flux-system", name), "main@sha1:"+strings.Repeat("1", 40), "status", "lastAppliedRevision")
	}
}

func vars(data string) string { return object("v1 ConfigMap flux-system/vars", "data: {"+data+"}") }

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var decrypts = files{appsLayer: layer("apps", "decryption: {provider: sops}")}

func TestBuilds(t *testing.T) {
	withVariables := files{appsLayer: layer("apps", "decryption: {provider: sops}, postBuild: {substituteFrom: [{kind: Secret, name: s}]}")}
	listed := files{"apps/kustomization.yaml": "resources: [web.yaml]"}
	ownVariables := files{appsLayer: layer("apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars, optional: true}]}"), "apps/v.yaml": vars("A: a")}
	unset := files{appsLayer: layer("apps", "postBuild: {substitute: {A: b}}"), "apps/s.yaml": settings("", "a: '${UNSET}x'")}
	variables := files{
		appsLayer:      layer("apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"),
		"infra/v.yaml": object("v1 ConfigMap flux-system/vars"),
	}
	check(t, map[string]scenario{
		"no change":                        {changes: "none"},
		"an unknown commit":                {cluster: unknownCommit, before: files{"apps/j.yaml": job("", "a"), "apps/w.yaml": widget("")}},
		"an unknown commit, and data":      {cluster: unknownCommit, before: files{"apps/c.yaml": claim("")}, after: files{"apps/c.yaml": ""}, want: "DataPruned ledger"},
		"a missing path":                   {after: files{"flux-system/x.yaml": layer("x", "")}, want: "BuildFailed x"},
		"a path that was missing":          {before: files{"flux-system/x.yaml": layer("x", "")}, want: "~BuildFailed x"},
		"a failed build prunes none":       {before: files{"apps/c.yaml": claim("")}, after: files{"apps/kustomization.yaml": "resources: [no.yaml]"}, want: "BuildFailed apps", changes: "none"},
		"a remote base, with fetching off": {after: files{"apps/kustomization.yaml": "resources: ['https://example.com/base.yaml']"}, changes: "none", says: "fetching is turned off"},
		"an alias bomb":                    {after: files{"apps/b.yaml": "a: &a [*a]"}, want: "ExpectationUnverifiable apps"},
		"an unset variable":                {after: unset, want: "~BuildFailed apps", says: "UNSET"},
		"that was unset before":            {before: unset, after: files{"apps/web.yaml": web("replicas: 2", "")}},
		"and a Flux that refuses it":       {before: unset, after: files{"flux-system/flux.yaml": controller("v1.9.0")}, want: "BuildFailed apps"},
		"and a gate that lets it be":       {before: unset, after: files{"flux-system/flux.yaml": controller("v1.9.0", "--feature-gates=StrictPostBuildSubstitutions=false")}},
		"its own variables come too late":  {before: ownVariables, after: files{"apps/v.yaml": vars("A: a, B: b"), "apps/s.yaml": settings("", "b: 'x${B}'")}, want: "BuildFailed apps", strict: true},
		"another layer's come in time":     {before: variables, after: files{"infra/v.yaml": vars("B: b"), "apps/s.yaml": settings("", "b: 'x${B}'")}, strict: true, changes: "create settings, update vars"},
		"a file in UTF-16":                 {before: files{"apps/c.yaml": join(settings("", ""), claim(""))}, after: files{"apps/c.yaml": utf16(join(settings("", ""), claim("")))}, want: "BuildFailed apps, DataPruned ledger", says: "apps/c.yaml"},
		"an edit to what does not build":   {before: files{"apps/kustomization.yaml": "resources: [no.yaml, web.yaml]"}, after: files{"apps/web.yaml": web("replicas: 2", "")}, want: "~BuildFailed apps, ExpectationUnverifiable apps"},
		"an edit beside it":                {before: files{"apps/kustomization.yaml": "resources: [no.yaml, web.yaml]"}, after: files{"infra/s.yaml": settings("", "")}, want: "~BuildFailed apps"},
		"a file that is not listed":        {before: listed, after: files{"apps/s.yaml": settings("", "")}, want: "FileNotUsed apps", says: "apps/s.yaml"},
		"one that is no manifest":          {before: listed, after: files{"apps/notes.yaml": "a: b", "docs/s.yaml": settings("", "")}},
		"a Secret is decrypted":            {before: all(decrypts, files{"apps/s.yaml": encrypted("a")}), after: files{"apps/s.yaml": secret("stringData: {a: b}")}, want: "SecretExposed token"},
		"with a variable in it":            {before: all(withVariables, files{"apps/s.yaml": encrypted("a")}), after: files{"apps/s.yaml": secret("stringData: {a: b, url: 'x.${DOMAIN}'}")}, want: "SecretExposed token"},
		"for variables alone":              {before: all(withVariables, files{"apps/s.yaml": encrypted("a")}), after: files{"apps/s.yaml": secret("stringData: {a: '${A}'}")}},
		"it gains a key":                   {before: all(decrypts, files{"apps/s.yaml": encrypted("a")}), after: files{"apps/s.yaml": encrypted("b")}, changes: "update token"},
		"the variables are deleted":        {before: variables, after: files{"infra/v.yaml": ""}, want: "BuildFailed apps"},
		"a variable from a Secret":         {after: files{appsLayer: layer("apps", "postBuild: {substituteFrom: [{kind: Secret, name: s}]}"), "apps/web.yaml": web("replicas: '${N}'", "")}},
		"a remote cluster":                 {after: files{"flux-system/x.yaml": layer("x", "kubeConfig: {secretRef: {name: s}}"), "x/a.yaml": object("a.io/v1 B c/d")}, changes: "create d, create x"},
		"Kustomizations are not shown":     {cluster: failing("Kustomization", model.Forbidden), want: "?"},
	})
}

func TestRefusals(t *testing.T) {
	relabelled := strings.ReplaceAll(web("", ""), "app: web", "app: www")
	fromSecret := files{appsLayer: layer("apps", "postBuild: {substituteFrom: [{kind: Secret, name: s}]}"), "apps/web.yaml": web("replicas: '${N}'", "")}
	withCRD := func(layer string) files {
		return all(shopChart("1.0.0"), files{"charts/shop/crds/g.yaml": strings.NewReplacer("Widget", "Gadget", "widget", "gadget").Replace(base["infra/widgets.yaml"]), layer + "/r.yaml": release("")})
	}
	gadgets := strings.NewReplacer("Widget", "Gadget", "widget", "gadget")
	check(t, map[string]scenario{
		"a wrong type":                 {after: files{"apps/web.yaml": web("replicas: '2'", "")}, want: "ApplyFailed web"},
		"which it had before":          {before: files{"apps/web.yaml": web("replicas: '2'", "")}, after: files{"apps/web.yaml": web("replicas: '2'", "tty: true")}, want: "~ApplyFailed web"},
		"beside a Secret's variable":   {before: fromSecret, after: files{"apps/web.yaml": strings.ReplaceAll(fromSecret["apps/web.yaml"], "app: web", "app: www")}, want: "ApplyFailed web", says: "spec.replicas of Deployment/apps/web"},
		"a Secret spells out its type": {before: files{"apps/s.yaml": secret()}, after: files{"apps/s.yaml": secret("type: Opaque")}},
		"it loses its type":            {before: files{"apps/s.yaml": secret("type: example.com/key")}, after: files{"apps/s.yaml": secret()}, want: "ApplyFailed token"},
		"a namespace comes too late":   {after: files{"infra/s.yaml": object("v1 ConfigMap shop/settings"), "apps/n.yaml": namespace("shop", "")}, want: "ApplyFailed settings", says: "which waits for"},
		"it comes in time":             {after: files{"apps/s.yaml": object("v1 ConfigMap shop/settings"), "infra/n.yaml": namespace("shop", "")}},
		"a release creates it":         {after: all(shopChart("1.0.0"), files{"infra/r.yaml": release("targetNamespace: shop, install: {createNamespace: true}"), "apps/s.yaml": object("v1 ConfigMap shop/settings")})},
		"a null":                       {after: files{"apps/w.yaml": widget("size: null")}, want: "ApplyFailed basket"},
		"a misspelt field":             {after: files{"apps/web.yaml": web("replica: 2", "")}, want: "FieldIgnored web"},
		"a new selector":               {after: files{"apps/web.yaml": relabelled}, want: "ApplyFailed web"},
		"that Flux leaves alone":       {after: files{"apps/web.yaml": strings.Replace(relabelled, "apps, ", "apps, "+mark("ssa: Ignore"), 1)}, changes: "none"},
		"a Job's template":             {before: files{"apps/j.yaml": job("", "a")}, after: files{"apps/j.yaml": job("", "")}, want: "ApplyFailed migrate"},
		"a forced Job":                 {before: files{"apps/j.yaml": job("", "a")}, after: files{"apps/j.yaml": job(mark("force: enabled"), "b")}, changes: "replace migrate"},
		"no namespace":                 {after: files{"apps/s.yaml": object("v1 ConfigMap settings")}, want: "ApplyFailed settings"},
		"a missing namespace":          {after: files{"apps/s.yaml": object("v1 ConfigMap shop/settings")}, want: "ApplyFailed settings"},
		"a Secret":                     {after: files{"apps/s.yaml": object("v1 Secret apps/token", "stringData: {a: b}")}, changes: "create token"},
		"a default stands in":          {after: files{"apps/w.yaml": widget("size: 1")}},
		"a value outside an enum":      {after: files{"apps/w.yaml": widget("colour: blue")}, want: "ApplyFailed basket"},
		"an undeclared field":          {after: files{"apps/w.yaml": widget("shape: round")}, want: "ApplyFailed basket"},
		"that the change declares":     {after: files{"apps/w.yaml": widget("shape: round, colour: a"), "infra/widgets.yaml": widgets("shape: {type: string}, colour: {type: string}")}},
		"a field leaves the CRD":       {before: files{"apps/w.yaml": widget("size: 1")}, after: files{"infra/widgets.yaml": widgets("colour: {type: string}")}, want: "ApplyFailed basket"},
		"a version leaves the CRD":     {before: files{"apps/w.yaml": widget("")}, after: files{"infra/widgets.yaml": withV2("false")}, want: "APIRemoved basket"},
		"a CRD and its object":         {after: files{"apps/g.yaml": gadgets.Replace(join(base["infra/widgets.yaml"], widget("")))}},
		"no CRD":                       {after: files{"apps/g.yaml": gadgets.Replace(widget(""))}, want: "APINotServed basket"},
		"a chart brings it":            {after: all(withCRD("infra"), files{"apps/g.yaml": gadgets.Replace(widget(""))})},
		"but not in its own layer":     {after: all(withCRD("apps"), files{"apps/g.yaml": gadgets.Replace(widget(""))}), want: "APINotServed basket", says: "dependsOn"},
		"nor among its own templates":  {after: withRelease("", shopChart("1.0.0", gadgets.Replace(base["infra/widgets.yaml"]), gadgets.Replace(widget("")))), want: "APINotServed basket"},
		"an operator may bring it":     {after: files{"apps/g.yaml": gadgets.Replace(widget("")), "infra/o.yaml": object("rbac.authorization.k8s.io/v1 ClusterRole operator", "rules: [{apiGroups: ['*'], verbs: [create], resources: [customresourcedefinitions]}]")}, want: "NotChecked basket"},
		"a removed API":                {after: files{"apps/c.yaml": object("batch/v1beta1 CronJob apps/tick")}, want: "APIRemoved tick"},
		"a policy":                     {cluster: refusing("policy 'p'"), after: files{"apps/s.yaml": settings("", "a: refused")}, want: "ApplyFailed settings"},
		"that refused it before":       {cluster: refusing("no"), before: files{"apps/s.yaml": settings("", "a: refused")}, after: files{"apps/s.yaml": settings("", "b: refused")}, want: "~ApplyFailed settings"},
		"that the change alters":       {cluster: refusing("policy 'p'"), after: files{"apps/s.yaml": settings("", "a: refused"), "infra/p.yaml": object("v1 LimitRange apps/p")}},
		"in the same stage":            {cluster: refusing("exceeded quota: p"), after: files{"apps/s.yaml": settings("", "a: refused"), "apps/p.yaml": object("v1 ResourceQuota apps/p")}, want: "ApplyFailed settings", says: "ResourceQuota/apps/p changes too"},
		"a webhook is down":            {cluster: refusing("failed calling webhook"), after: files{"apps/s.yaml": settings("", "a: refused")}},
		"a read fails":                 {cluster: failing("Deployment", model.Failed), after: files{"apps/web.yaml": web("paused: true", "")}, want: "?"},
	})
}

func TestWhatCannotRun(t *testing.T) {
	const byKey, privileged = "env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: a}}}]", "securityContext: {privileged: true}"
	monitors := strings.NewReplacer("Widget", "PodMonitor", "widget", "podmonitor").Replace(base["infra/widgets.yaml"])
	route := func(port string) string {
		return object("gateway.networking.k8s.io/v1 HTTPRoute apps/way", "spec: {rules: [{backendRefs: [{name: front, port: "+port+"}]}]}")
	}
	baseline := files{"flux-system/namespaces.yaml": join(namespace("apps", "labels: {pod-security.kubernetes.io/enforce: baseline}"), namespace("flux-system", ""))}
	check(t, map[string]scenario{
		"a missing ConfigMap":                   {after: files{"apps/web.yaml": web("", usesIt)}, want: "PodConfigMissing web"},
		"an optional one":                       {after: files{"apps/web.yaml": web("", "envFrom: [{configMapRef: {name: settings, optional: true}}]")}},
		"one made by hand":                      {cluster: with(settings("", "")), after: files{"apps/web.yaml": web("", usesIt)}},
		"one of another layer":                  {after: files{"apps/web.yaml": web("", usesIt), "infra/s.yaml": settings("", "")}},
		"one that a chart makes":                {after: all(withRelease("", shopChart("1.0.0", settings("", ""))), files{"apps/web.yaml": web("", usesIt)})},
		"and another chart does not":            {after: all(withRelease("", shopChart("1.0.0")), files{"apps/web.yaml": web("", usesIt)}), want: "PodConfigMissing web"},
		"a chart's pod loses it":                {before: all(withRelease("", shopChart("1.0.0", web("", usesIt))), files{"apps/web.yaml": "", "apps/s.yaml": settings("", "")}), after: files{"apps/s.yaml": ""}, want: "PodConfigMissing web"},
		"an encrypted Secret lacks the key":     {before: all(decrypts, files{"apps/s.yaml": encrypted("a")}), after: files{"apps/web.yaml": web("", strings.NewReplacer("configMap", "secret", "settings", "token", "key: a", "key: b").Replace(byKey))}, want: "PodConfigMissing web"},
		"a setting that is read once":           {before: files{"apps/web.yaml": web("", usesIt), "apps/s.yaml": settings("", "a: b")}, after: files{"apps/s.yaml": settings("", "a: c")}, want: "~NotDelivered web"},
		"with a new template":                   {before: files{"apps/web.yaml": web("", usesIt), "apps/s.yaml": settings("", "a: b")}, after: files{"apps/s.yaml": settings("", "a: c"), "apps/web.yaml": web("", usesIt+", tty: true")}},
		"a Service":                             {after: files{"apps/s.yaml": service("app: web", "")}},
		"that selects nothing":                  {after: files{"apps/s.yaml": service("app: www", "")}, want: "ServiceWithoutEndpoints front"},
		"but an operator's pod":                 {cluster: with(object("v1 Pod apps/p labels: {app: www}")), after: files{"apps/s.yaml": service("app: www", "")}},
		"or a label that a pod gets as it runs": {cluster: with(object("v1 Pod apps/p labels: {app: web, role: leader}")), before: files{"apps/s.yaml": service("app: web, role: leader", "")}, after: files{"apps/web.yaml": web("replicas: 2", "")}},
		"a monitor provides nothing":            {before: files{"infra/m.yaml": monitors}, after: files{"apps/web.yaml": web("", usesIt), "apps/m.yaml": object("example.com/v1 PodMonitor apps/web")}, want: "PodConfigMissing web"},
		"another custom resource may":           {after: files{"apps/web.yaml": web("", usesIt), "apps/w.yaml": widget("")}, want: "NotChecked web"},
		"whose workload goes":                   {cluster: with(object("v1 Pod apps/p labels: {app: web}")), before: files{"apps/s.yaml": service("app: web", "")}, after: files{"apps/web.yaml": ""}, want: "ServiceWithoutEndpoints front"},
		"whose port is not there":               {after: files{"apps/s.yaml": service("app: web", "targetPort: http")}, want: "ServiceWithoutEndpoints front"},
		"a route loses its backend":             {before: files{"apps/s.yaml": service("app: web", ""), "apps/r.yaml": route("80")}, after: files{"apps/s.yaml": ""}, want: "ObjectMissing way"},
		"or names another port":                 {after: files{"apps/s.yaml": service("app: web", ""), "apps/r.yaml": route("81")}, want: "ObjectMissing way", says: "the port 81"},
		"no pod needs it":                       {after: files{"apps/web.yaml": web("replicas: 0", usesIt)}, want: "~PodConfigMissing web"},
		"it was missing before":                 {before: files{"apps/web.yaml": web("", usesIt)}, after: files{"apps/web.yaml": web("replicas: 2", usesIt)}, want: "~PodConfigMissing web"},
		"it is deleted":                         {before: files{"apps/web.yaml": web("", usesIt), "apps/s.yaml": settings("", "")}, after: files{"apps/s.yaml": ""}, want: "PodConfigMissing web"},
		"its key is renamed":                    {before: files{"apps/web.yaml": web("", byKey), "apps/s.yaml": settings("", "a: b")}, after: files{"apps/s.yaml": settings("", "b: b")}, want: "PodConfigMissing web"},
		"a Secret is not in Git":                {after: files{"apps/web.yaml": web("", "envFrom: [{secretRef: {name: token}}]")}},
		"a release's values":                    {after: withRelease("valuesFrom: [{kind: ConfigMap, name: settings}]", shopChart("1.0.0")), want: "ReleaseFailed shop"},
		"or their key":                          {cluster: with(settings("", "a: b")), after: withRelease("valuesFrom: [{kind: ConfigMap, name: settings}]", shopChart("1.0.0")), want: "ReleaseFailed shop", says: "values.yaml"},
		"a privileged pod":                      {before: baseline, after: files{"apps/web.yaml": web("", privileged)}, want: "PodCreationRefused web"},
		"that is exempt":                        {cluster: refusing(""), before: baseline, after: files{"apps/web.yaml": web("", privileged)}},
		"a stricter namespace":                  {before: files{"apps/web.yaml": web("", privileged)}, after: baseline, want: "PodCreationRefused web"},
	})
}

func TestData(t *testing.T) {
	inApps, inInfra := files{"apps/c.yaml": claim("")}, files{"infra/c.yaml": claim("")}
	const keep = "annotations: {helm.sh/resource-policy: keep}"
	noInventory := func(c *fakeCluster) { unstructured.RemoveNestedField(c.objects[shop].Object, "status", "inventory") }
	sized := func(size string) string { return claim("") + "spec: {resources: {requests: {storage: " + size + "}}}" }
	keptByHand := func(c *fakeCluster) {
		c.set(model.KindClaim.Ref("apps", "ledger"), "keep", "metadata", "annotations", "helm.sh/resource-policy")
	}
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
		"a release with a claim":             {before: withRelease("", shopChart("1.0.0", claim(""))), after: files{"apps/r.yaml": ""}, want: "DataPruned ledger"},
		"that Helm keeps":                    {before: withRelease("", shopChart("1.0.0", claim(keep))), after: files{"apps/r.yaml": ""}},
		"but not for a mark by hand":         {cluster: keptByHand, before: withRelease("", shopChart("1.0.0", claim(""))), after: files{"apps/r.yaml": ""}, want: "DataPruned ledger"},
		"which an upgrade heeds":             {cluster: keptByHand, before: withRelease("", shopChart("1.0.0", claim(""))), after: shopChart("2.0.0")},
		"a chart drops its claim":            {before: withRelease("", shopChart("1.0.0", claim(""))), after: shopChart("2.0.0"), want: "DataPruned ledger", says: "apps/r.yaml"},
		"a chart that fails deletes nothing": {before: withRelease("", shopChart("1.0.0", claim(""))), after: shopChart("2.0.0", `{{ fail "no" }}`), want: "ReleaseFailed shop", changes: "none"},
		"a release is renamed":               {before: withRelease("", shopChart("1.0.0", claim(""))), after: files{"apps/r.yaml": release("releaseName: books")}, want: "DataPruned ledger", says: "releaseName", changes: "update shop, replace ledger"},
		"to the name that it has":            {before: withRelease("", shopChart("1.0.0", claim(""))), after: files{"apps/r.yaml": release("releaseName: shop")}},
		"its storage moves":                  {before: withRelease("", shopChart("1.0.0", claim(""))), after: files{"apps/r.yaml": release("storageNamespace: flux-system")}, want: "DataPruned ledger"},
		"its chart is renamed":               {before: withRelease("", shopChart("1.0.0", claim(""))), after: files{"charts/shop/Chart.yaml": "{apiVersion: v2, name: store, version: 1.0.0}"}, want: "DataPruned ledger"},
		"it moves to a dependent layer":      {before: all(shopChart("1.0.0", claim("")), files{"infra/r.yaml": release("")}), after: files{"infra/r.yaml": "", "apps/r.yaml": release("")}, want: "DataPruned shop"},
		"a layer moves to another parent":    {before: inApps, after: files{appsLayer: "", "infra/apps.yaml": base[appsLayer]}, want: "DataPruned apps"},
		"a release whose chart is gone": {
			cluster: with(claim(ofRelease+"}") + "status: {phase: Bound}"),
			before:  files{"apps/r.yaml": release("")}, after: files{"apps/r.yaml": ""}, want: "DataPruned ledger",
		},
		"an old release has no inventory": {cluster: noInventory, before: withRelease("", shopChart("1.0.0", claim(""))), history: []commit{{files: shopChart("1.0.0")}}, after: shopChart("2.0.0"), want: "DataPruned ledger"},
		"a Secret's values bring a claim": {
			cluster: func(c *fakeCluster) { noInventory(c); c.add(claim(ofRelease+"}") + "status: {phase: Bound}") },
			before:  withRelease("valuesFrom: [{kind: Secret, name: values}]", shopChart("1.0.0", settings("", ""))), after: shopChart("2.0.0", settings("", "a: b")), says: "keeps PersistentVolumeClaim/apps/ledger",
		},
		"one of two owners gives it up": {before: all(inApps, inInfra), after: files{"infra/c.yaml": ""}, want: "DataPruned ledger"},
		"a claim becomes a hook":        {before: withRelease("", shopChart("1.0.0", claim(""))), after: shopChart("2.0.0", claim("annotations: {helm.sh/hook: pre-upgrade}")), want: "DataPruned ledger"},
		"a claim shrinks":               {before: files{"apps/c.yaml": sized("2Gi")}, after: files{"apps/c.yaml": sized("1Gi")}, want: "ApplyFailed ledger"},
		"or is written otherwise":       {before: files{"apps/c.yaml": sized("2Gi")}, after: files{"apps/c.yaml": sized("2048Mi")}},
		"a ResourceSet with a claim": {
			before: files{"apps/set.yaml": object("fluxcd.controlplane.io/v1 ResourceSet apps/set")}, after: files{"apps/set.yaml": ""}, want: "DataPruned set",
			cluster: func(c *fakeCluster) {
				c.add(claim("") + "status: {phase: Bound}")
				c.set(model.KindResourceSet.Ref("apps", "set"), []any{map[string]any{"id": "apps_ledger__PersistentVolumeClaim", "v": "v1"}}, "status", "inventory", "entries")
			},
		},
		"the root forgets itself": {before: files{"flux-system/sync.yaml": rootSync}, after: files{"flux-system/sync.yaml": ""}, want: "ObjectMissing apps, ObjectMissing flux-system, SyncMissing flux-system, ObjectMissing infra"},
	})
}

func TestGraph(t *testing.T) {
	edited := func(version, value string) files {
		return withRelease("", shopChart(version, settings("", "a: "+value)))
	}
	suspend := func(c *fakeCluster) {
		c.set(model.KindKustomization.Ref("flux-system", "apps"), true, "spec", "suspend")
	}
	check(t, map[string]scenario{
		"two owners":                               {before: files{"infra/s.yaml": settings("", "a: b")}, after: files{"apps/s.yaml": settings("", "a: c")}, want: "ObjectContested settings"},
		"one only seeds it":                        {before: files{"infra/s.yaml": settings("", "a: b")}, after: files{"apps/s.yaml": settings(mark("ssa: IfNotPresent"), "")}},
		"a shared CRD":                             {after: files{"apps/w.yaml": base["infra/widgets.yaml"]}, want: "~ObjectContested widgets.example.com"},
		"that serves another version":              {after: files{"apps/w.yaml": withV2("true")}, want: "ObjectContested widgets.example.com"},
		"a shared namespace":                       {after: files{"apps/n.yaml": namespace("apps", "")}, want: "~ObjectContested apps"},
		"a misspelt dependency":                    {after: files{appsLayer: layer("apps", "dependsOn: [{name: infrastructure}]")}, want: "ObjectMissing apps"},
		"a removed dependency":                     {after: files{"flux-system/infra.yaml": ""}, want: "ObjectMissing apps"},
		"a missing source":                         {after: files{"apps/r.yaml": strings.Replace(release(""), "name: flux-system", "name: charts", 1)}, want: "ObjectMissing shop"},
		"a cycle":                                  {after: files{"flux-system/infra.yaml": layer("infra", "dependsOn: [{name: apps}]")}, want: "DependencyCycle apps, DependencyCycle infra"},
		"a suspended layer":                        {cluster: suspend, after: files{"apps/web.yaml": web("replicas: 2", "")}, want: "NotDelivered apps"},
		"that is not touched":                      {cluster: suspend, after: files{"infra/s.yaml": settings("", "")}},
		"that Git resumes":                         {before: files{appsLayer: layer("apps", "suspend: true")}, after: files{appsLayer: layer("apps", ""), "apps/web.yaml": web("replicas: 2", "")}},
		"an edited chart":                          {before: edited("1.0.0", "a"), after: edited("1.0.0", "b"), want: "~NotDelivered shop"},
		"that is merged":                           {mode: Merged, before: edited("1.0.0", "a"), after: edited("1.0.0", "b"), want: "NotDelivered shop"},
		"with a new version":                       {mode: Merged, before: edited("1.0.0", "a"), after: edited("1.0.1", "b")},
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
		"a release beyond them": {
			before: all(withRelease("serviceAccountName: tenant", shopChart("1.0.0")), files{"infra/role.yaml": strings.Replace(strings.Replace(tenantRole("secrets"), "get,", "list,", 1), "namespace: flux-system", "namespace: apps", 1)}),
			after:  shopChart("2.0.0", settings("", "")), want: "ReleaseFailed shop", says: "cannot create configmaps",
		},
		"a lockdown": {
			before: tenant, after: files{"flux-system/flux.yaml": controller("v1.8.5", "--default-service-account=default")},
			want: "ApplyFailed flux-system, ApplyFailed infra",
		},
	})
}

func TestARefusalEchoesNoValueFromASecret(t *testing.T) {
	t.Parallel()
	migrate := job("", "'db.${PASSWORD}'")
	summary := scenario{
		before: files{appsLayer: layer("apps", "postBuild: {substituteFrom: [{kind: Secret, name: s}]}"), "apps/j.yaml": migrate},
		after:  files{"apps/j.yaml": strings.Replace(migrate, "name: app,", "name: app, tty: true,", 1)},
		cluster: func(c *fakeCluster) {
			c.add(strings.Replace(migrate, "${PASSWORD}", "hunter2", 1))
			c.dryRun = func(write model.Write) error {
				if sent, _ := write.Object.MarshalJSON(); strings.Contains(string(sent), "tty") {
					return apierrors.NewBadRequest("there is no place for " + string(sent))
				}
				return nil
			}
		},
	}.run(t)
	if said := fmt.Sprint(summary); faultsOf(summary) != "ApplyFailed migrate" || strings.Contains(said, "hunter2") || !strings.Contains(said, "db.***") {
		t.Errorf("the summary is %s", said)
	}
}
