package change

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	validation "k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/testing/chartserver"
)

// refusingPods has admission refuse each pod that asks for a terminal.
func refusingPods(message string) func(*fakeCluster) {
	return func(c *fakeCluster) {
		c.dryRun = func(write model.Write) error {
			if content, _ := write.Object.MarshalJSON(); write.Object.GetKind() == "Pod" && strings.Contains(string(content), "tty") {
				return apierrors.NewForbidden(runtimeschema.GroupResource{Resource: "pods"}, write.Object.GetName(), errors.New(message))
			}
			return nil
		}
	}
}

func TestPodsThatAdmissionRefuses(t *testing.T) {
	const noLimits, noClass = "failed quota: budget: must specify limits.memory", "no PriorityClass with name high was found"
	const denied = `admission webhook "policy.example.com" denied the request: no terminals`
	edited := files{"apps/web.yaml": web("", "tty: true")}
	check(t, map[string]scenario{
		"by a quota":                  {cluster: refusingPods(noLimits), after: edited, want: "PodCreationRefused web", says: "refused: " + noLimits},
		"that a LimitRange will mend": {cluster: refusingPods(noLimits), after: all(edited, files{"apps/l.yaml": object("v1 LimitRange apps/defaults")}), says: "LimitRange/apps/defaults changes too"},
		"that the old pods fill":      {cluster: refusingPods("exceeded quota: budget"), after: edited, want: "~PodCreationRefused web"},
		"as before":                   {cluster: refusingPods(noLimits), before: edited, after: files{"apps/web.yaml": web("replicas: 2", "tty: true")}, want: "~PodCreationRefused web"},
		"for a class":                 {cluster: refusingPods(noClass), after: edited, want: "PodCreationRefused web"},
		"that comes with the change":  {cluster: refusingPods(noClass), after: all(edited, files{"apps/c.yaml": object("scheduling.k8s.io/v1 PriorityClass high", "value: 1")})},
		"that an exception lets in":   {cluster: refusingPods(denied), after: all(edited, files{"apps/n.yaml": settings("", ""), "flux-system/namespaces.yaml": join(namespace("apps", "labels: {policy: lax}"), namespace("flux-system", ""))}), says: "Namespace/apps changes too"},
		"for a new account":           {cluster: refusingPods("error looking up service account apps/web"), after: edited},
	})
}

func TestHooks(t *testing.T) {
	hook := func(events string) string {
		return strings.Replace(job("annotations: {helm.sh/hook: '"+events+"'}", "up"), "args:", usesIt+", args:", 1)
	}
	upgrade := func(before []string, after ...string) scenario {
		return scenario{before: withRelease("", shopChart("1.0.0", before...)), after: shopChart("2.0.0", after...)}
	}
	expect := func(s scenario, want string) scenario { s.want = want; return s }
	remade, scratch := claim("annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}"), claim("annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}")
	noCluster := func(s scenario) scenario { s.mode = NoCluster; return s }
	check(t, map[string]scenario{
		"one needs what Helm applies after it": expect(upgrade(nil, hook("pre-upgrade"), settings("", "")), "PodConfigMissing migrate"),
		"that is there already":                upgrade([]string{settings("", "")}, hook("pre-upgrade"), settings("", "")),
		"that Git never held":                  expect(noCluster(upgrade(nil, hook("pre-upgrade"), settings("", ""))), "PodConfigMissing migrate"),
		"that is a hook too":                   upgrade(nil, hook("pre-upgrade"), settings("annotations: {helm.sh/hook: pre-upgrade}", "")),
		"it runs first only on an install":     upgrade(nil, hook("pre-install,post-upgrade"), settings("", "")),
		"a claim is one":                       expect(noCluster(upgrade([]string{remade}, remade)), "DataPruned ledger"),
		"that never lasts":                     noCluster(upgrade([]string{scratch}, scratch)),
	})
}

func database(name, spec string) string {
	return object("apps/v1 StatefulSet apps/"+name, "spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: db}]}},",
		"  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce]}}], "+spec+"}")
}

func TestClaimsOfAStatefulSet(t *testing.T) {
	at := func(name, spec string) files { return files{"apps/db.yaml": database(name, spec)} }
	bound := func(names ...string) func(*fakeCluster) {
		return func(c *fakeCluster) {
			for _, name := range names {
				c.add(object("v1 PersistentVolumeClaim apps/"+name, "status: {phase: Bound}"))
			}
		}
	}
	const shrinks = "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, replicas: "
	mounts := func(name string) files {
		return files{"apps/web.yaml": strings.Replace(web("", ""), "containers:", "volumes: [{name: v, persistentVolumeClaim: {claimName: "+name+"}}], containers:", 1)}
	}
	speltOut := files{"apps/db.yaml": strings.Replace(database("db", "podManagementPolicy: OrderedReady"), "[{metadata", "[{apiVersion: v1, kind: PersistentVolumeClaim, metadata", 1)}
	check(t, map[string]scenario{
		"scaled to zero":              {cluster: bound("data-db-0"), before: at("db", shrinks+"1"), after: at("db", shrinks+"0"), want: "DataPruned data-db-0"},
		"scaled down":                 {cluster: bound("data-db-0", "data-db-1"), before: at("db", shrinks+"2"), after: at("db", shrinks+"1"), want: "~DataPruned data-db-1"},
		"and retained":                {cluster: bound("data-db-0"), before: at("db", ""), after: at("db", "replicas: 0")},
		"after the merge":             {mode: Merged, before: at("db", shrinks+"1"), after: at("db", shrinks+"0"), want: "DataPruned data-db-0"},
		"deleted with it":             {mode: NoCluster, before: at("db", "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}"), after: files{"apps/db.yaml": ""}, want: "DataPruned db"},
		"left by a new name":          {cluster: bound("data-db-0"), before: at("db", ""), after: at("store", ""), want: "DataPruned data-db-0", says: "empty claim"},
		"whose claim was prepared":    {cluster: bound("data-db-0", "data-store-0"), before: at("db", ""), after: at("store", "")},
		"left by another program":     {cluster: bound("data-db-0"), before: at("db", ""), after: files{"apps/db.yaml": strings.Replace(database("queue", ""), "image: db", "image: queue", 1)}},
		"restored from it":            {cluster: bound("data-db-0"), before: at("db", ""), after: files{"apps/db.yaml": strings.Replace(database("store", ""), "accessModes:", "dataSource: {kind: PersistentVolumeClaim, name: data-db-0}, accessModes:", 1)}},
		"left for good":               {cluster: bound("data-db-0"), before: at("db", ""), after: files{"apps/db.yaml": ""}},
		"mounted before it is made":   {after: all(at("db", "replicas: 1"), mounts("data-db-0"))},
		"of a pod that it lacks":      {after: all(at("db", "replicas: 1"), mounts("data-db-1")), want: "PodConfigMissing web"},
		"with its defaults spelt out": {mode: NoCluster, before: at("db", ""), after: speltOut},
		"a Service for its new pod":   {after: all(at("db", "replicas: 2"), files{"apps/s.yaml": service("app: db, statefulset.kubernetes.io/pod-name: db-1", "")})},
		"and for one that it lacks":   {after: all(at("db", "replicas: 2"), files{"apps/s.yaml": service("app: db, statefulset.kubernetes.io/pod-name: db-2", "")}), want: "ServiceWithoutEndpoints front"},
	})
}

func TestStorageClasses(t *testing.T) {
	fast := files{"apps/c.yaml": object("v1 PersistentVolumeClaim apps/ledger", "spec: {storageClassName: fast}")}
	class := object("storage.k8s.io/v1 StorageClass fast", "provisioner: a")
	grown := files{"apps/c.yaml": object("v1 PersistentVolumeClaim apps/ledger labels: {size: refused}", "spec: {storageClassName: fast}")}
	check(t, map[string]scenario{
		"a missing one":           {after: fast, want: "ObjectMissing ledger"},
		"one of the cluster":      {cluster: with(class), after: fast},
		"one of the change":       {after: all(fast, files{"infra/c.yaml": class})},
		"a volume needs none":     {cluster: with(object("v1 PersistentVolume disk", "spec: {storageClassName: fast}")), after: fast},
		"with no cluster":         {mode: NoCluster, after: fast},
		"one that cannot expand":  {cluster: refusing("no resize"), before: all(fast, files{"infra/c.yaml": class}), after: grown, want: "ApplyFailed ledger"},
		"until the change has it": {cluster: refusing("no resize"), before: all(fast, files{"infra/c.yaml": class}), after: all(grown, files{"infra/c.yaml": class + "allowVolumeExpansion: true"})},
	})
}

func TestPortsOfAService(t *testing.T) {
	listening := func(ports string) files { return files{"apps/web.yaml": web("", "ports: ["+ports+"]")} }
	front := func(ports string) files {
		return files{"apps/s.yaml": object("v1 Service apps/front", "spec: {selector: {app: web}, ports: ["+ports+"]}")}
	}
	const http, metrics = "{name: http, containerPort: 8080}", "{name: metrics, containerPort: 9090}"
	both := front("{name: a, port: 80, targetPort: http}, {name: b, port: 90, targetPort: metrics}")
	other := files{"apps/o.yaml": strings.Replace(web("", "ports: ["+metrics+"]"), "name: web", "name: other", 1)}
	plain := all(listening(http), front("{port: 8080}"))
	nodePort := func(name string) string {
		return object("v1 Service apps/"+name, "spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}")
	}
	taken := func(c *fakeCluster) {
		c.dryRun = func(model.Write) error {
			return apierrors.NewInvalid(runtimeschema.GroupKind{Kind: "Service"}, "new", validation.ErrorList{validation.Invalid(validation.NewPath("spec"), 30080, "provided port is already allocated")})
		}
	}
	const probed = "readinessProbe: {httpGet: {port: http}}, "
	const lost = "ServiceWithoutEndpoints front"
	check(t, map[string]scenario{
		"one of two is renamed":               {before: all(listening(http+", "+metrics), both), after: listening(metrics), want: lost},
		"a probe keeps its old name":          {before: files{"apps/web.yaml": web("", probed+"ports: ["+http+"]")}, after: files{"apps/web.yaml": web("", probed+"ports: ["+metrics+"]")}, want: "ProbeFailing web"},
		"or names one that is there":          {after: files{"apps/web.yaml": web("", probed+"ports: ["+http+"]")}},
		"one was never there":                 {before: listening(http), after: both, want: "~" + lost},
		"its target moves with it":            {before: plain, after: front("{port: 80}"), want: lost},
		"which no status shows":               {mode: Merged, before: plain, after: front("{port: 80}"), want: lost},
		"and the pod may follow":              {before: plain, after: all(front("{port: 80}"), files{"apps/web.yaml": web("", "args: [--port=80], ports: ["+http+"]")})},
		"the pod moves to another":            {before: plain, after: listening(metrics), want: lost},
		"or no longer declares any":           {before: plain, after: listening("")},
		"other pods come to be among its own": {before: plain, after: other, want: lost, says: "Deployment/apps/other"},
		"a node port is taken":                {cluster: taken, before: files{"infra/s.yaml": nodePort("old")}, after: files{"apps/s.yaml": nodePort("new")}, want: "ApplyFailed new"},
		"and is freed in time":                {cluster: taken, before: files{"infra/s.yaml": nodePort("old")}, after: files{"infra/s.yaml": "", "apps/s.yaml": nodePort("new")}},
		"or too late":                         {cluster: taken, before: files{"apps/s.yaml": nodePort("old")}, after: files{"apps/s.yaml": nodePort("new")}, want: "ApplyFailed new"},
		"a role that no pod has for now":      {cluster: with(object("v1 Pod apps/p labels: {app: web, role: leader}")), after: files{"apps/s.yaml": service("app: web, role: standby", "")}, want: "~" + lost},
		"the pod's setting moves too": {
			before: all(plain, files{"apps/web.yaml": web("", usesIt+", ports: ["+http+"]"), "apps/c.yaml": settings("", "port: '8080'")}),
			after:  all(front("{port: 80}"), files{"apps/c.yaml": settings("", "port: '80'")}), want: "~NotDelivered web",
		},
		"a chart's metrics are turned off": {
			before: all(files{"apps/web.yaml": ""}, withRelease("", shopChart("1.0.0", web("", "ports: ["+http+", "+metrics+"]"), both["apps/s.yaml"]))),
			after:  shopChart("2.0.0", web("", "ports: ["+http+"]"), both["apps/s.yaml"]), want: "~" + lost,
		},
		"a chart's part is turned off": {
			before: all(files{"apps/web.yaml": ""}, withRelease("", shopChart("1.0.0", database("db", ""), web("", ""), service("app: web", "")))),
			after:  shopChart("2.0.0", database("db", ""), service("app: web", "")), want: "~" + lost,
		},
	})
}

func TestWhatNamesAWorkload(t *testing.T) {
	checked := files{appsLayer: layer("apps", "healthChecks: [{kind: Deployment, namespace: apps, name: web}]")}
	renamed := files{"apps/web.yaml": strings.Replace(web("", ""), "name: web", "name: www", 1)}
	scaler := files{"apps/h.yaml": object("autoscaling/v2 HorizontalPodAutoscaler apps/scaler", "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")}
	check(t, map[string]scenario{
		"a health check":         {after: checked},
		"that is left behind":    {before: checked, after: renamed, want: "ObjectMissing apps"},
		"an autoscaler":          {after: scaler},
		"that misses its target": {mode: Merged, before: scaler, after: renamed, want: "ObjectMissing scaler"},
		"or outlasts it":         {before: scaler, after: files{"apps/web.yaml": ""}, want: "~ObjectMissing scaler"},
	})
}

func TestWhatShowsOnlyLater(t *testing.T) {
	nightly := object("batch/v1 CronJob apps/backup", "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {containers: [{name: app, "+usesIt+"}]}}}}}")
	random := secret("stringData: {a: '{{ randAlphaNum 8 }}'}")
	reader := func(name, more string) string {
		return strings.ReplaceAll(web("", "envFrom: [{secretRef: {name: token}}], "+more), "web", name)
	}
	expiring := func(step string) string {
		return strings.Replace(job("", step), "spec: {template", "spec: {ttlSecondsAfterFinished: 60, template", 1)
	}
	check(t, map[string]scenario{
		"a CronJob loses its ConfigMap":    {mode: Merged, before: files{"apps/c.yaml": nightly, "apps/s.yaml": settings("", "")}, after: files{"apps/s.yaml": ""}, want: "PodConfigMissing backup"},
		"and so do pods that run on":       {mode: Merged, before: files{"apps/web.yaml": web("", usesIt), "apps/s.yaml": settings("", "")}, after: files{"apps/s.yaml": ""}, want: "PodConfigMissing web"},
		"or their account":                 {mode: Merged, before: files{"apps/web.yaml": strings.Replace(web("", ""), "containers:", "serviceAccountName: web, containers:", 1), "apps/a.yaml": object("v1 ServiceAccount apps/web")}, after: files{"apps/a.yaml": ""}, want: "PodCreationRefused web"},
		"one reader gets a new password":   {before: withRelease("", shopChart("1.0.0", random, reader("app", ""), reader("db", ""))), after: shopChart("2.0.0", random, reader("app", "tty: true"), reader("db", "")), want: "~NotDelivered db"},
		"none does":                        {before: withRelease("", shopChart("1.0.0", random, reader("app", ""), reader("db", ""))), after: shopChart("2.0.0", random, reader("app", ""), reader("db", ""))},
		"a release loses its dependency":   {mode: Merged, before: all(withRelease("dependsOn: [{name: db}]", shopChart("1.0.0")), files{"apps/db.yaml": strings.Replace(release(""), "name: shop", "name: db", 1)}), after: files{"apps/db.yaml": ""}, want: "ObjectMissing shop"},
		"a variable is set twice":          {mode: NoCluster, after: files{"apps/web.yaml": web("", "env: [{name: A}, {name: A}]")}, want: "ApplyFailed web", says: "[name=A]"},
		"a mount names no volume":          {mode: NoCluster, after: files{"apps/web.yaml": web("", "volumeMounts: [{name: data, mountPath: /data}]")}, want: "ApplyFailed web", says: "mounts data"},
		"a Job is soon gone":               {mode: NoCluster, before: files{appsLayer: layer("apps", "interval: 10m"), "apps/j.yaml": expiring("a")}, after: files{"apps/j.yaml": expiring("b")}, want: "~ApplyFailed migrate"},
		"or is made again as soon":         {mode: NoCluster, before: files{appsLayer: layer("apps", "interval: 1m"), "apps/j.yaml": expiring("a")}, after: files{"apps/j.yaml": expiring("b")}, want: "ApplyFailed migrate"},
		"a port is for two protocols":      {mode: NoCluster, after: files{"apps/web.yaml": web("", "ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]")}},
		"a chart's Job has deleted itself": {mode: NoCluster, before: withRelease("", shopChart("1.0.0", expiring("a"))), after: shopChart("2.0.0", expiring("b")), want: "~ApplyFailed migrate"},
	})
}

func TestMountedSettings(t *testing.T) {
	edit := func(list, mount, want string) scenario {
		pod := "volumes: [{name: v, configMap: {name: settings}}], " + list + ": [{name: first, volumeMounts: [{name: v, mountPath: /etc/app, " + mount + "}]}"
		manifest := strings.Replace(web("", ""), "containers: [", pod+map[string]string{"containers": ", ", "initContainers": "], containers: ["}[list], 1)
		return scenario{before: files{"apps/web.yaml": manifest, "apps/s.yaml": settings("", "a: one, b: one")}, after: files{"apps/s.yaml": settings("", "a: two, b: one")}, want: want}
	}
	renamed := edit("containers", "subPath: a", "PodConfigMissing web")
	renamed.after = files{"apps/s.yaml": settings("", "c: one, b: one")}
	check(t, map[string]scenario{
		"the kubelet refreshes a volume": edit("containers", "", ""),
		"but not one file of it":         edit("containers", "subPath: a", "~NotDelivered web"),
		"another file is edited":         edit("containers", "subPath: b", ""),
		"a mounted file is renamed":      renamed,
		"it was never there":             {after: all(renamed.before, renamed.after), want: "~PodConfigMissing web"},
		"only an init container has it":  edit("initContainers", "", "~NotDelivered web"),
	})
}

func TestAWorkloadLeavesItsClaim(t *testing.T) {
	on := func(volume string) files {
		manifest := web("", "volumeMounts: [{name: data, mountPath: /data}]")
		return files{"apps/web.yaml": strings.Replace(manifest, "containers:", "volumes: [{name: data, "+volume+"}], containers:", 1)}
	}
	before := all(on("persistentVolumeClaim: {claimName: ledger}"), files{"apps/c.yaml": claim("")})
	onNew := func(spec string) files {
		return all(on("persistentVolumeClaim: {claimName: books}"), files{"apps/n.yaml": object("v1 PersistentVolumeClaim apps/books", "spec: {"+spec+"}")})
	}
	check(t, map[string]scenario{
		"for an emptyDir":       {before: before, after: on("emptyDir: {}"), want: "DataPruned ledger", says: "empty volume at /data"},
		"after the merge":       {mode: Merged, before: before, after: on("emptyDir: {}"), want: "DataPruned ledger"},
		"for a new claim":       {before: before, after: onNew(""), want: "DataPruned ledger"},
		"that is a copy":        {before: before, after: onNew("dataSource: {kind: PersistentVolumeClaim, name: ledger}")},
		"that was made by hand": {cluster: with(object("v1 PersistentVolumeClaim apps/books")), before: before, after: onNew("")},
		"for a share":           {before: before, after: on("nfs: {server: a, path: /a}")},
	})
}

func TestAChartTakesOverAWorkload(t *testing.T) {
	chart := all(withRelease("", shopChart("1.0.0", strings.ReplaceAll(web("", ""), "app: web", "name: web"))), files{"apps/web.yaml": ""})
	check(t, map[string]scenario{
		"that Flux prunes first": {mode: NoCluster, after: chart, changes: "replace web, create shop"},
		"or keeps":               {mode: NoCluster, before: files{appsLayer: layer("apps", "prune: false")}, after: chart, want: "ApplyFailed web"},
	})
}

func TestAPasswordAmongValuesIsMaskedWhereverTheChartPutsIt(t *testing.T) {
	t.Parallel()
	chart := shopChart("1.0.0", settings("", `redis.conf: "requirepass {{ .Values.auth.password }}"`))
	summary := scenario{before: withRelease("values: {auth: {password: old-otter}}", chart), after: withRelease("values: {auth: {password: new-otter}}", chart)}.run(t)
	if shown := fmt.Sprint(summary.Objects); strings.Contains(shown, "otter") || !strings.Contains(shown, "requirepass ***") {
		t.Errorf("it shows %s", shown)
	}
}

func TestTheUserOfAnImage(t *testing.T) {
	server := chartserver.Start(t)
	for tag, user := range map[string]string{"root": "", "zero": "0:0", "named": "nginx", "numbered": "101:101"} {
		server.PushImageOf("web:"+tag, user)
	}
	runs := func(tag, context string) files {
		return files{"apps/web.yaml": strings.Replace(web("", "securityContext: {"+context+"}"), "image: web", "image: '"+server.Host+"/web:"+tag+"'", 1)}
	}
	const nonRoot, refused = "runAsNonRoot: true", "PodCreationRefused web"
	openShift := files{"flux-system/namespaces.yaml": join(namespace("apps", "annotations: {openshift.io/sa.scc.uid-range: 1000/10}"), namespace("flux-system", ""))}
	check(t, map[string]scenario{
		"root is forbidden":          {fetches: true, before: runs("root", ""), after: runs("root", nonRoot), want: refused, says: "runs as root"},
		"a new image has a name":     {fetches: true, before: runs("numbered", nonRoot), after: runs("named", nonRoot), want: refused, says: "runs as nginx"},
		"with no cluster":            {fetches: true, mode: NoCluster, before: runs("numbered", nonRoot), after: runs("zero", nonRoot), want: refused},
		"the image has a number":     {fetches: true, before: runs("root", ""), after: runs("numbered", nonRoot)},
		"the pod has one":            {fetches: true, before: runs("root", ""), after: runs("root", nonRoot+", runAsUser: 1")},
		"something has given it one": {fetches: true, before: runs("root", nonRoot), after: runs("zero", nonRoot)},
		"OpenShift will":             {fetches: true, before: all(runs("root", ""), openShift), after: runs("root", nonRoot)},
	})
}
