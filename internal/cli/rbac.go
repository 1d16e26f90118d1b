package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/dynamic"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/guard"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
	"github.com/fluxverify/kubectl-fluxverify/internal/watch/notify"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const guardRequestTimeout = 10 * time.Second

type rbacOptions struct {
	name, namespace                              string
	sync, source                                 string
	user, serviceAccount                         string
	liveProbes, clusterReads, reconcile, managed bool
	reconcileAll, fromCluster, notify, artifacts bool
	only, resources                              []string
	dryRun                                       string
	profilePaths                                 []string
}

func (a *app) rbacCommand() *cobra.Command {
	var o rbacOptions
	clusters := newClusterFlags()
	command := &cobra.Command{
		Use:     "rbac",
		Short:   "Print the least roles that a run needs",
		Example: fmt.Sprintf("  %s rbac --service-account ci/deployer | kubectl apply -f -", a.program),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if o.fromCluster {
				if err := o.findResources(command, clusters); err != nil {
					return err
				}
			}
			return o.print(a, command, clusters)
		},
	}
	flags := command.Flags()
	addNamespaceFlag(flags, &o.namespace)
	flags.StringVar(&o.name, "name", "", "the name of the roles and bindings (default: after their subject)")
	flags.StringVar(&o.user, "user", "", "bind the roles to this user")
	flags.StringVar(&o.serviceAccount, "service-account", "", "bind the roles to this [NAMESPACE/]NAME")
	flags.BoolVar(&o.liveProbes, "live-probes", false, "allow pods/proxy and port-forward, which can also fetch every artifact")
	flags.BoolVar(&o.clusterReads, "cluster-reads", false, "allow reading nodes, CRDs, webhooks and add-ons; preflight needs this")
	flags.BoolVar(&o.reconcile, "reconcile", false, "allow the patches that --reconcile makes")
	flags.BoolVar(&o.reconcileAll, "reconcile-all", false, "allow the patches that --reconcile-all makes, on any of Flux's objects")
	flags.BoolVar(&o.managed, "managed", false, "allow listing Flux's objects and the built-in kinds that they apply, for --managed, baselines and watch")
	flags.BoolVar(&o.notify, "notify", false, "--managed, and allow what watch --notify posts to notification-controller through the API server")
	flags.BoolVar(&o.artifacts, "artifacts", false, "--managed, and allow watch to fetch the files of every source through the API server")
	flags.BoolVar(&o.fromCluster, "from-cluster", false, "--managed, with the custom resources that Flux applies on the cluster now")
	flags.StringSliceVar(&o.resources, "resources", nil, "--managed, with these custom resources, such as certificates.cert-manager.io")
	flags.StringSliceVar(&o.only, "only", nil, "--managed, in these namespaces alone and with no right in Flux's own")
	flags.StringVar(&o.dryRun, "dry-run", "", "allow preflight --repo: client only reads; server prints a policy that refuses real writes and, once the cluster enforces it, the dry runs")
	flags.Lookup("dry-run").NoOptDefVal = string(verify.DryRunServer)
	flags.StringArrayVar(&o.profilePaths, "profiles", nil, "more profiles, as a file or a folder; repeats")
	clusters.addFlags(command)
	flags.StringVar(&o.sync, "sync", "", "the root Kustomization that --reconcile may patch (default: named after the namespace)")
	flags.StringVar(&o.source, "source", "", "the root's source (default: named after the root)")
	// A tenant's Roles can hold none of these.
	for _, outside := range []string{"live-probes", "cluster-reads", "reconcile", "notify", "artifacts"} {
		command.MarkFlagsMutuallyExclusive("only", outside)
	}
	return command
}

// findResources takes one reading of each cluster, as a caller who may list the inventories.
func (o *rbacOptions) findResources(command *cobra.Command, flags *clusterFlags) error {
	clusters, err := flags.load(command.Flags())
	for _, c := range clusters {
		report, err := verify.Run(command.Context(), c.config, verify.Options{Namespace: o.namespace, Managed: true, Only: o.only, NoLogs: true})
		if err != nil {
			return err
		}
		for _, check := range report.Checks {
			if check.ID == string(cause.Access) && check.Status != verify.StatusPass {
				return fmt.Errorf("cannot read the inventories of %q: %s", c.context, check.Message)
			}
		}
		if report.Managed == nil {
			return errors.New("interrupted while reading the inventories")
		}
		o.resources = append(o.resources, report.Managed.Resources...)
	}
	return err
}

func (o *rbacOptions) print(a *app, command *cobra.Command, clusters *clusterFlags) error {
	registry, err := profile.Load(o.profilePaths...)
	if err = cmp.Or(err, (&verify.Options{Namespace: o.namespace, Managed: true, Only: o.only}).Validate()); err != nil {
		return err
	}
	plan := rules.Everything().Insert(access.CreateServiceProxy, access.GetServiceProxy)
	var custom []schema.GroupResource
	for _, name := range o.resources {
		resource := schema.ParseGroupResource(name)
		if len(validation.IsDNS1123Subdomain(name)) > 0 || resource.Group == "" {
			return fmt.Errorf("%q is not a custom resource of the form PLURAL.GROUP", name)
		}
		plan.Insert(access.OfAnyKind("list", resource))
		custom = append(custom, resource)
	}
	managed := o.managed || o.notify || o.artifacts || o.fromCluster || o.reconcileAll || len(o.only)+len(o.resources) > 0
	grants := access.Basic
	for grant, asked := range map[access.Grant]bool{
		access.LiveProbes: o.liveProbes, access.ClusterReads: o.clusterReads || o.dryRun != "", access.Reconcile: o.reconcile || o.reconcileAll,
		access.Managed | access.Discovered: managed, access.ReconcileAll: o.reconcileAll, access.Notify: o.notify, access.Artifacts: o.artifacts,
	} {
		if asked {
			grants |= grant
		}
	}
	subjects, err := o.subjects()
	if err = cmp.Or(err, o.validate(subjects)); err != nil {
		return err
	}

	name := cmp.Or(o.name, access.NameAfter(subjects))
	roles := access.Roles{Name: name, Namespace: o.namespace, Only: o.only, Plan: plan, Grants: grants, Names: o.names(registry), Subjects: subjects}
	objects := roles.Objects()
	if o.dryRun != "" {
		objects = append(objects, roles.ChangeRole(custom)...)
	}
	if verify.DryRun(o.dryRun) == verify.DryRunServer {
		step, err := nextStep(command, clusters, subjects[0], custom)
		if err != nil {
			return fmt.Errorf("cannot tell whether the cluster enforces the policy for dry runs: %w", err)
		}
		if objects = append(objects, step.Objects...); step.Withheld != "" {
			fmt.Fprintf(a.ErrOut, "This allows no dry run yet, as %s. Apply it, and then run the same command again.\n", text.Defuse(text.Clean(step.Withheld)))
		}
	}
	var printer printers.YAMLPrinter
	for _, object := range objects {
		if err := printer.PrintObj(object, a.Out); err != nil {
			return err
		}
	}
	return nil
}

func (o *rbacOptions) subjects() (subjects []rbacv1.Subject, _ error) {
	if !utf8.ValidString(o.user) {
		return nil, fmt.Errorf("the user %q is not valid UTF-8", o.user)
	}
	if o.user != "" {
		subjects = append(subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: o.user})
	}
	if o.serviceAccount != "" {
		namespace, name, qualified := strings.Cut(o.serviceAccount, "/")
		if !qualified {
			namespace, name = o.namespace, o.serviceAccount
		}
		if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("the service account %q is not of the form [NAMESPACE/]NAME", o.serviceAccount)
		}
		subjects = append(subjects, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name})
	}
	return subjects, nil
}

func (o *rbacOptions) validate(subjects []rbacv1.Subject) error {
	switch mode, faults := verify.DryRun(o.dryRun), content.IsPathSegmentName(o.name); {
	case len(faults) > 0:
		return fmt.Errorf("the name %q %s", o.name, faults[0])
	case mode == "":
		return nil
	case mode != verify.DryRunServer && mode != verify.DryRunClient:
		return fmt.Errorf("unknown dry run %q; the choices are server, client", mode)
	case len(o.only) > 0:
		return errors.New("--dry-run cannot be combined with --only: a change is judged against the whole cluster")
	case mode == verify.DryRunClient:
		return nil
	case o.reconcile || o.reconcileAll || o.liveProbes || o.notify || o.artifacts:
		return errors.New("--dry-run refuses its subject every write and every connection to a pod; give --reconcile, --notify, --artifacts and --live-probes another subject")
	case len(subjects) != 1:
		return errors.New("--dry-run needs either --user or --service-account, for the policy to name")
	default:
		return nil
	}
}

// nextStep asks the cluster how far the grant of dry runs has come.
func nextStep(command *cobra.Command, flags *clusterFlags, subject rbacv1.Subject, custom []schema.GroupResource) (guard.Step, error) {
	if flags.isFleet() {
		return guard.Step{}, errors.New("--dry-run is for one cluster at a time")
	}
	clusters, err := flags.load(command.Flags())
	if err != nil {
		return guard.Step{}, err
	}
	config := clusters[0].config
	config.Timeout = cmp.Or(config.Timeout, guardRequestTimeout)
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return guard.Step{}, err
	}
	return guard.For(subject).Next(command.Context(), client, access.DryRunRules(custom))
}

// names narrows --reconcile to the root, and the ConfigMaps of a plain run to the locks.
func (o *rbacOptions) names(registry *profile.Registry) map[access.Rule][]string {
	names := map[access.Rule][]string{access.GetConfigMapLock: registry.ConfigMapLocks(), access.GetNamespace: {metav1.NamespaceSystem}}
	names[access.CreateServiceProxy] = []string{notify.Service}
	names[access.GetServiceProxy] = []string{"source-controller:http", "source-watcher:http"}
	root := cmp.Or(o.sync[strings.IndexByte(o.sync, '/')+1:], o.namespace)
	for _, kind := range model.SyncKinds {
		if names[access.Patch(kind)] = []string{root}; kind != model.KindKustomization {
			names[access.Patch(kind)] = []string{cmp.Or(o.source, root)}
		}
	}
	return names
}
