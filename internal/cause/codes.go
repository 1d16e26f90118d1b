package cause

// The codes, in order of rank: failures from root to symptom, then what is
// inconclusive, then warnings.
var (
	NamespaceNotFound = define("NamespaceNotFound", Components, fail, quickly, "Flux is in another namespace",
		"The namespace holds no Flux controller, and another one does.",
		"Pass the right namespace with -n, or set FLUX_SYSTEM_NAMESPACE.")

	FluxNotFound = define("FluxNotFound", Components, fail, slowly, "no Flux controller was found",
		"The namespace holds no Flux controller, and none was seen elsewhere.",
		"Check the context and the namespace. If they are right, install or bootstrap Flux.")

	KubernetesIncompatible = define("KubernetesIncompatible", Version, fail, quickly, "the version cannot run on this Kubernetes",
		"The controller needs an API that this Kubernetes does not serve, or a preflight's target needs a newer Kubernetes.",
		"Move to a version that suits this Kubernetes, or upgrade Kubernetes first.")

	ControllerMissing = define("ControllerMissing", Components, fail, slowly, "the Deployment is missing",
		"The served APIs, the root's inventory, the FluxInstance or a flag say that this controller should exist.",
		"Apply the install's manifests again. If it was removed on purpose, list the other controllers in --components.")

	ScaledToZero = define("ScaledToZero", Components, fail, quickly, "scaled to zero",
		"The Deployment asks for no pods. kstatus calls that Current, so most tools miss it.",
		"Scale it up again.")

	NodeNotReady = define("NodeNotReady", Readiness, fail, never, "on a node that is not alive",
		"The node is not Ready, or its kubelet has stopped renewing the node's Lease. The pod's status is then out of date.",
		"Repair the node, or drain it so that the pod moves.")

	APINotServed = define("APINotServed", CRDs, fail, slowly, "an API that it needs is not served",
		"A CRD, or the version of it that this controller watches, is missing. A running controller stays Ready without it and crashes at its next start.",
		"Apply the CRDs of the running version.")

	ObjectMissing = define("ObjectMissing", Objects, fail, never, "not found",
		"The object does not exist, is being deleted, or no object matches the selector.",
		"Apply it, or correct its name, its namespace or the selector.")

	RolloutPaused = define("RolloutPaused", Readiness, fail, quickly, "the rollout is paused",
		"A paused Deployment holds back its new template, so the old pods go on running.",
		"Resume the rollout.")

	PodCreationRefused = define("PodCreationRefused", Readiness, fail, never, "the API server refuses to create the pods",
		"A quota, Pod Security, an admission rule or a missing ServiceAccount stops the workload, so there is no pod to look at.",
		"Change the rule that the message names, or the pod spec.")

	PodConfigMissing = define("PodConfigMissing", Readiness, fail, never, "the pod needs a Secret, ConfigMap or volume that is not there",
		"The kubelet or the scheduler waits for something that the pod spec names.",
		"Create it, or correct its name in the pod spec.")

	Unschedulable = define("Unschedulable", Readiness, fail, never, "no node can take the pod",
		"The scheduler found no node with room for the pod, or none that its selectors and tolerations allow. A change that takes a DaemonSet off every node counts too.",
		"Add capacity, or change the requests, selectors or tolerations.")

	ImagePullFailed = define("ImagePullFailed", Readiness, fail, never, "the image cannot be pulled",
		"The tag is wrong, the registry cannot be reached, or the node lacks credentials for it.",
		"Correct the image, the mirror or the pull secret.")

	BadArgument = define("BadArgument", Readiness, fail, quickly, "the process exits on one of its arguments",
		"The controller rejects a flag, a flag's value or a feature gate. Upgrades remove flags and gates that a patch may still add.",
		"Remove or correct the argument in the patch that adds it.")

	AdmissionDenied = define("AdmissionDenied", Readiness, fail, slowly, "a policy or a webhook refuses the controller's own writes",
		"The API server is reachable, but admission turns down the controller's Lease or its other writes. It then exits, or never leads.",
		"Exempt the controller's namespace or ServiceAccount from the policy or webhook that the message names.")

	OutOfMemory = define("OutOfMemory", Readiness, fail, quickly, "killed for want of memory",
		"The kernel killed the container at its memory limit, or because the node ran out.",
		"Raise the memory limit.")

	JobFailed = define("JobFailed", Readiness, fail, quickly, "the Job has failed",
		"The Job used up its retries or its time, and will not run again.",
		"Read its pod's log, correct the fault, and create the Job again.")

	PodFailed = define("PodFailed", Readiness, fail, quickly, "the pod has failed",
		"The pod exited with an error or was evicted, and will not run again.",
		"Read its log, correct the fault, and create the pod again.")

	ControllerForbidden = define("ControllerForbidden", Readiness, fail, slowly, "the API server refuses the controller's ServiceAccount",
		"The API server refuses the controller its Lease or its own kinds, or no longer accepts its token. With --managed it is also a changed app that keeps being refused a request. Either can stay Ready for good and do nothing.",
		"Restore the install's roles and their bindings.")

	APIServerUnreachable = define("APIServerUnreachable", Readiness, fail, never, "the pod cannot reach the API server",
		"The controller hangs at its first request, before it logs or opens its probe port, until the liveness probe kills it. One that loses the API server later exits when its Lease runs out.",
		"Check egress NetworkPolicies, kube-proxy or the CNI, firewalls before the control plane, and NO_PROXY.")

	ProbePathMissing = define("ProbePathMissing", Probes, fail, quickly, "the pod spec probes a path that this version does not serve",
		"The probe gets a 404, so the pod never turns Ready or is restarted for ever. A chart that is newer than its image does this.",
		"Make the image and the manifests the same version, or correct the probe.")

	ProbesBlocked = define("ProbesBlocked", Probes, fail, quickly, "the kubelet cannot reach the probes",
		"The probe answers inside the pod, but the kubelet's call does not arrive, so the kubelet keeps restarting a healthy process. Its log then ends in \"context canceled\", which is the shutdown and not the fault.",
		"The CNI or a firewall blocks the node's own traffic to pods. Upgrade the CNI, or admit the probe ports from the nodes.")

	SeveralLeaders = define("SeveralLeaders", Lease, fail, quickly, "several replicas act at once",
		"Leader election is off and more than one replica runs, so they all reconcile the same objects.",
		"Pass --enable-leader-election, or run one replica.")

	LeaseHolderForeign = define("LeaseHolderForeign", Lease, fail, never, "the Lease is held by another process",
		"The holder is no pod of this Deployment: a controller run from a laptop, another Deployment with the same selector, or a restored Lease.",
		"Stop the other process. If it is gone, delete the Lease.")

	CrashLooping = define("CrashLooping", Readiness, fail, never, "the container keeps exiting",
		"The container has exited and is not yet known to be stable, and no more exact cause fits.",
		"Read the previous run's log.")

	ProbeFailing = define("ProbeFailing", Probes, fail, never, "a probe fails",
		"The endpoint hangs, refuses the connection or answers with an error. A frozen process stays Ready for half a minute.",
		"Read the log, and check that the probe's port is the one that the controller listens on.")

	LeaseStale = define("LeaseStale", Lease, fail, never, "the leader has stopped renewing its Lease",
		"The process is frozen, starved of CPU or cut off from the API server. Its pod can still be Ready.",
		"Read the leader's log, and delete its pod if it is stuck.")

	LeaseHolderOutdated = transient(define("LeaseHolderOutdated", Lease, fail, never, "an old pod still leads",
		"The new pod cannot act until the old one lets go. source-controller deadlocks like this under RollingUpdate, because it is not Ready until it leads. helm-controller may take ten minutes to finish its work.",
		"Wait for a pod that is terminating. Otherwise set the strategy to Recreate."))

	NoLeader = transient(define("NoLeader", Lease, fail, never, "nobody leads",
		"The Lease is empty, or names a process that is gone. After a crash or a restart this lasts up to about 46 s.",
		"If it lasts, read the log for why the election fails."))

	RolloutIncomplete = transient(define("RolloutIncomplete", Readiness, fail, never, "the rollout is not finished",
		"The Deployment does not yet have all its pods new and Ready, and no more exact cause fits.",
		"If it lasts, describe the pods."))

	ObjectFailed = define("ObjectFailed", Objects, fail, quickly, "its controller has given up",
		"The object says Stalled, or has failed by the rules of its kind, as a route that its Gateway refuses has.",
		"Correct what the message names.")

	ObjectNotReady = transient(define("ObjectNotReady", Objects, fail, never, "not Ready",
		"Its status is not Ready, or does not yet describe the present spec.",
		"If it lasts, describe the object and read its controller's log."))

	StandbyInService = define("StandbyInService", Services, fail, quickly, "the Service leads to a pod that does not serve artifacts",
		"Only the leader serves artifacts. A standby in the Service makes a share of all downloads fail.",
		"Restore the readiness probe on the artifact port, and the Service's selector.")

	ServiceWithoutEndpoints = transient(define("ServiceWithoutEndpoints", Services, fail, never, "the Service leads nowhere",
		"The Service is missing, selects no Ready pod, or targets the wrong port, or a route names a port that it lacks. Every status stays Ready until the next download.",
		"Correct the Service's selector and port."))

	WebhookUnavailable = define("WebhookUnavailable", Services, warning, never, "a webhook that fails closed has no endpoint",
		"The API server refuses whatever the webhook's rules cover. This is a warning until the sync fails on it or it belongs to a required add-on.",
		"Repair the webhook's pods, or delete its configuration if they are gone for good.")

	APIServiceUnavailable = transient(define("APIServiceUnavailable", Services, fail, never, "the API that it serves is not available",
		"The API server cannot reach or does not trust the Service behind an APIService, so requests for that API fail, and so does discovery.",
		"Check the Service's port, the serving certificate, and the route from the control plane to the pods."))

	InstanceNotReady = define("InstanceNotReady", Components, fail, never, "the FluxInstance is not Ready",
		"The Flux Operator has not finished, or has failed, applying the present spec.",
		"Read the instance's condition and the operator's log.")

	SyncSuspended = define("SyncSuspended", Sync, fail, quickly, "suspended",
		"A suspended object keeps its last Ready status and applies nothing.",
		"Resume it.")

	SyncUnwatched = define("SyncUnwatched", Sync, fail, quickly, "no controller watches it",
		"The controllers' selectors or namespace scope leave the object out, so its status is out of date.",
		"Correct its shard label, or the controllers' --watch-label-selector and --watch-all-namespaces.")

	SyncMissing = define("SyncMissing", Sync, fail, slowly, "not found",
		"Labels, the FluxInstance or a flag name a root sync that does not exist.",
		"Bootstrap again, name the right root with --sync, or pass --sync none.")

	DNSFailed = define("DNSFailed", Sync, fail, never, "name lookups fail",
		"The controller cannot resolve the source's host, or cannot reach the cluster's DNS at all.",
		"Check the host name, the cluster's DNS pods and egress to port 53.")

	SourceUnreachable = define("SourceUnreachable", Sync, fail, never, "the cluster cannot reach the source",
		"The connection to the Git server, registry or bucket is refused, times out or fails TLS. That a workstation reaches it proves nothing.",
		"Check egress rules, proxies and certificates between the cluster and the source.")

	SourceAuthFailed = define("SourceAuthFailed", Sync, fail, never, "the source refuses the credentials",
		"The deploy key or token is missing, expired or revoked, or the host key has changed.",
		"Renew the Secret that the source refers to.")

	ArtifactUnreachable = define("ArtifactUnreachable", Sync, fail, never, "the controller cannot download the artifact",
		"The address that source-controller advertises does not resolve or connect, most often because the cluster's domain is not cluster.local.",
		"Bootstrap with the right --cluster-domain, and let Flux's pods reach each other.")

	StoredVersionRemoved = define("StoredVersionRemoved", CRDs, fail, quickly, "the CRD still stores an API version that the target lacks",
		"The API server refuses a CRD that drops a version listed in status.storedVersions, so the upgrade would stop half way.",
		"Before upgrading, update the manifests in Git and run flux migrate. It writes to the cluster and has no preview.")

	APIRemoved = define("APIRemoved", CRDs, fail, quickly, "it is applied at an API version that the target does not serve",
		"A Kustomization's or a release's inventory shows that Git or a chart still writes this version. After the upgrade, nothing in it could be applied.",
		"Move the manifest or the chart to a version that is served, and let Flux apply that first.")

	GitBehindCluster = define("GitBehindCluster", Sync, fail, never, "Git does not hold the version that runs",
		"The version was applied past Git. The root will revert it at its next reconcile, has done so, or can no longer apply its older manifests.",
		"Commit the new manifests to Git, then reconcile.")

	SyncFailed = define("SyncFailed", Sync, fail, never, "the reconcile fails",
		"The source or the Kustomization reports an error, and no more exact cause fits.",
		"Correct what the message names, push, and reconcile.")

	NotWatched = define("NotWatched", Managed, fail, quickly, "no running controller watches it",
		"The controllers' selectors or namespace scope leave the object out, so its status is out of date.",
		"Correct its shard label, or the controllers' --watch-label-selector and --watch-all-namespaces.")

	ReferenceDenied = define("ReferenceDenied", Managed, fail, quickly, "the controller refuses its reference to another namespace",
		"The controller runs with --no-cross-namespace-refs. helm-controller then says so only in its log, and leaves the status Ready.",
		"Give it a source in its own namespace, or drop --no-cross-namespace-refs.")

	DependencyCycle = define("DependencyCycle", Managed, fail, quickly, "they wait for each other",
		"Their dependsOn lists go round, so none is ever reconciled.",
		"Remove one of the dependencies.")

	BuildFailed = define("BuildFailed", Managed, fail, never, "it cannot be built",
		"The path is missing, kustomize refuses it, or decryption or variable substitution fails.",
		"Correct what the message names.")

	ApplyFailed = define("ApplyFailed", Managed, fail, never, "the API server refuses what it applies",
		"One object is invalid, forbidden or cannot be changed, so nothing else in the Kustomization is applied.",
		"Correct the object that the message names.")

	ReleaseFailed = define("ReleaseFailed", Managed, fail, never, "the Helm release has failed",
		"A Helm action failed, or could not start. After a rollback the pods are healthy, and still on the old chart and values.",
		"Correct the chart or its values. To try the same again, run flux reconcile helmrelease with --reset.")

	ObjectContested = define("ObjectContested", Managed, fail, quickly, "two owners apply it",
		"The object is in the inventories of two Kustomizations or releases. Each undoes what the other applies, and either may prune it. A shared Namespace or CRD only warns.",
		"Keep it in one of them. To move it, first mark it kustomize.toolkit.fluxcd.io/prune: disabled.")

	SecretExposed = define("SecretExposed", Change, fail, quickly, "the change commits a secret in the clear",
		"A Secret that was encrypted with SOPS is committed decrypted.",
		"Encrypt it again, take the commit out of the history, and replace the values that were pushed.")

	DataPruned = define("DataPruned", Change, fail, quickly, "the change would delete data",
		"Flux would prune a bound claim, or a Namespace, CRD or release that takes data or others' objects with it.",
		"Put it back. If it is meant to go, say so in the commit with the trailer Fluxverify-Ignore: KIND/NAMESPACE/NAME.")

	ObjectVanished = define("ObjectVanished", Managed, fail, slowly, "it worked before, and is gone",
		"A Flux object of the baseline no longer exists, most often because its file was moved and it was pruned.",
		"Put its manifest back. If it was removed on purpose, pass --ignore for it.")

	VersionMismatch = define("VersionMismatch", Version, fail, never, "not the expected version",
		"The running images are not those of the expected release. For a minute after a push, the old version is wholly healthy.",
		"Check that the change reached the branch and path that the cluster follows.")

	ManifestDrift = define("ManifestDrift", Version, fail, never, "not as the manifests say",
		"A controller's image differs from the one in -f. Other differences in arguments and probes only warn, since users patch those.",
		"Apply the manifests, or pass the ones that this cluster follows.")

	VersionSkew = define("VersionSkew", Version, fail, never, "the controllers come from different Flux minors",
		"Flux supports controllers one minor apart, which is a warning. Further apart fails.",
		"Remove the image override, or finish the upgrade.")

	RevisionMismatch = define("RevisionMismatch", Sync, fail, never, "not at the expected revision",
		"The root has not applied the expected revision, or has since gone back to an earlier state.",
		"Check that the commit is on the branch that the source follows.")

	NotDelivered = define("NotDelivered", Managed, fail, never, "it has not taken the change",
		"Something that the change is for has not taken it: it is suspended, an older fault holds it back, its interval has not come round, or its pods read an edited setting only as they start. "+
			"Behind an older fault this is inconclusive, unless a clone shows whether the change touches it.",
		"Remove what holds it back. With --reconcile-all the run asks for it at once.")

	Unstable = define("Unstable", Readiness, fail, never, "it did not hold for the whole of --stable-for",
		"A check failed, a pod was replaced or a leader changed, and the window could not be completed before the deadline.",
		"Find what disturbed it, or allow a longer --timeout.")

	AccessDenied = define("AccessDenied", Access, inconclusive, quickly, "the caller may not read what a verdict needs",
		"The credentials were rejected, or permissions are missing. A mistyped namespace looks the same to a caller with a namespaced Role.",
		"Log in again, or grant the roles that the rbac command prints.")

	ClusterUnreachable = define("ClusterUnreachable", Access, inconclusive, slowly, "the API server does not answer",
		"No required read succeeded.",
		"Check the context, the network and any VPN.")

	ReadFailed = define("ReadFailed", Access, inconclusive, never, "some evidence could not be read",
		"The API server answers, but a read kept failing or timing out.",
		"Run again, with a longer --request-timeout on a slow link.")

	ProbeUnreachable = define("ProbeUnreachable", Probes, inconclusive, never, "the probes could not be called",
		"Neither pods/proxy nor port-forward reached the pod, and not because both were denied.",
		"Allow port-forward, or pass --skip probes.")

	LeaseUnconfirmed = transient(define("LeaseUnconfirmed", Lease, inconclusive, never, "a Lease has not yet been seen to advance",
		"The last renewal is late, or the clocks disagree, so the next one must be seen.",
		"Allow a --timeout of 15s or more."))

	SyncPending = transient(define("SyncPending", Sync, inconclusive, never, "the running controller has not finished a reconcile",
		"The status is in progress, or was written by an earlier process. Busy workers can delay the root for minutes.",
		"Wait longer, or pass --reconcile."))

	ReconcilePending = transient(define("ReconcilePending", Managed, inconclusive, never, "not yet reconciled by the controller that runs now",
		"The object is being reconciled, waits for its turn or for a dependency, or has a status that an earlier process wrote.",
		"Allow a longer --timeout, or pass --reconcile-all."))

	JobRunning = transient(define("JobRunning", Readiness, inconclusive, never, "the Job has not finished",
		"It has neither succeeded nor failed.",
		"Allow a longer --timeout."))

	StatusPending = transient(define("StatusPending", Objects, inconclusive, never, "no controller has reported on it yet",
		"The object is new, and has no status.",
		"Allow a --timeout of 15s or more."))

	ExpectationUnverifiable = define("ExpectationUnverifiable", Version, inconclusive, slowly, "the version cannot be checked",
		"The release is not in the catalog, or an image has no version in its tag.",
		"Pass the release's manifests with -f, or update this plugin.")

	StabilityUnproven = transient(define("StabilityUnproven", Readiness, inconclusive, never, "--stable-for has not yet passed",
		"Everything holds, but has not held for long enough.",
		"Allow a longer --timeout."))

	Restarted = define("Restarted", Readiness, warning, never, "restarted earlier",
		"The container has restarted, and has run steadily since.",
		"Read the previous run's log if that is unexpected.")

	NoStatus = define("NoStatus", Objects, warning, never, "no controller reports on it",
		"Its kind can have a status, and it has none. Some objects never get one; for others it means that their controller is not running.",
		"Check that its controller runs, if it should have a status.")

	LeaseHolderUnverified = define("LeaseHolderUnverified", Lease, warning, never, "the holder's name cannot be matched to the pod",
		"A pod on the host network signs with its machine's host name, which differs from the node's name here. The Lease is renewed, and was taken after the container started.",
		"Check that the holder is this node's host name.")

	KubernetesUnsupported = define("KubernetesUnsupported", Version, warning, never, "upstream does not support this Kubernetes",
		"It may work, but upstream does not test it.",
		"Upgrade Kubernetes, or whichever of the two is behind.")

	VersionUnknown = define("VersionUnknown", Version, warning, never, "the version is not in the catalog",
		"The release is newer than this plugin, or the image has no version in its tag. Every other check still runs.",
		"Update this plugin, or pass the manifests with -f.")

	MigrationDue = define("MigrationDue", CRDs, warning, never, "the CRD still stores an old API version",
		"A later Flux removes that version, and the upgrade will then fail.",
		"Run flux migrate before the next upgrade. It writes to the cluster and has no preview.")

	WorkloadUnhealthy = define("WorkloadUnhealthy", Sync, warning, never, "applied, but its health checks do not pass",
		"Flux works: it applied the revision. Something that it deployed is not healthy.",
		"Look at the workload that the message names.")

	RevisionOvertaken = define("RevisionOvertaken", Sync, warning, never, "the expected revision was applied earlier, and another is now",
		"The root's history shows the expected revision, and a newer one after it. That is right if a later commit overtook it, and wrong if it is a rollback that has yet to land.",
		"Pass --repo with a clone, which can tell, or --strict to wait for the revision itself.")

	NoSync = define("NoSync", Sync, warning, never, "there is no root sync",
		"Nothing shows that this Flux can fetch and apply.",
		"Name a Kustomization with --sync, or pass --sync none.")

	FieldIgnored = define("FieldIgnored", Change, warning, never, "Flux would drop a field without a word",
		"The change sets a field that the schema lacks. Flux passes built-in kinds through their Go types, so the API server never sees it.",
		"Correct the field's name or its indentation.")

	ValueIgnored = define("ValueIgnored", Change, warning, never, "the chart does not read a value",
		"The change sets a Helm value that makes no difference to what the chart renders, or a new chart no longer reads a value that is set.",
		"Compare the value's name and its place with the chart's values.yaml.")

	FileNotUsed = define("FileNotUsed", Change, warning, never, "no build reads the file",
		"The change adds or edits a manifest in a folder that Flux builds, and no build reads it.",
		"List the file under resources in the folder's kustomization.yaml, or remove it.")

	Downgrade = define("Downgrade", Version, warning, never, "the target is older than what runs",
		"Older controllers may not know fields or API versions that are in use.",
		"Read the release notes of the versions in between.")

	BehaviourChanged = define("BehaviourChanged", Version, warning, never, "the target may treat it differently",
		"A release between the one that runs and the target changed a default or a rule for a field that the object sets.",
		"Check whether the object relies on the old behaviour. The report names the change, and links to its release notes.")

	NotChecked = define("NotChecked", Version, warning, never, "a part of the change could not be checked",
		"The plugin lacks a fact or a permission, so the verdict says nothing about this part.",
		"Check it by other means, or supply what the message names.")

	EndOfLife = define("EndOfLife", Version, warning, never, "the target is no longer maintained",
		"Upstream maintains the last three minors.",
		"Plan a further upgrade.")
)
