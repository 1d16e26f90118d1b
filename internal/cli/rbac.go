package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

type rbacOptions struct {
	name, namespace                              string
	sync, source                                 string
	user, serviceAccount                         string
	liveProbes, clusterReads, reconcile, managed bool
}

func (a *app) rbacCommand() *cobra.Command {
	var o rbacOptions
	command := &cobra.Command{
		Use:     "rbac",
		Short:   "Print the least roles that a run needs",
		Example: fmt.Sprintf("  %s rbac --service-account ci/deployer | kubectl apply -f -", a.program),
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return o.print(a) },
	}
	flags := command.Flags()
	addNamespaceFlag(flags, &o.namespace)
	flags.StringVar(&o.name, "name", "fluxverify", "the name of the roles and bindings")
	flags.StringVar(&o.user, "user", "", "bind the roles to this user")
	flags.StringVar(&o.serviceAccount, "service-account", "", "bind the roles to this [NAMESPACE/]NAME")
	flags.BoolVar(&o.liveProbes, "live-probes", false, "allow pods/proxy and port-forward, which can also fetch every artifact")
	flags.BoolVar(&o.clusterReads, "cluster-reads", false, "allow reading nodes, CRDs, webhooks and add-ons; preflight needs this")
	flags.BoolVar(&o.reconcile, "reconcile", false, "allow the patches that --reconcile makes")
	flags.BoolVar(&o.managed, "managed", false, "allow listing Flux's objects and the workloads of all namespaces, for --managed and baselines")
	flags.StringVar(&o.sync, "sync", "", "the root Kustomization that --reconcile may patch (default: named after the namespace)")
	flags.StringVar(&o.source, "source", "", "the root's source (default: named after the root)")
	return command
}

func (o *rbacOptions) print(a *app) error {
	if err := (&verify.Options{Namespace: o.namespace}).Validate(); err != nil {
		return err
	}
	grants := access.Basic
	for grant, asked := range map[access.Grant]bool{
		access.LiveProbes: o.liveProbes, access.ClusterReads: o.clusterReads, access.Reconcile: o.reconcile, access.Managed: o.managed,
	} {
		if asked {
			grants |= grant
		}
	}
	var subjects []rbacv1.Subject
	if o.user != "" {
		subjects = append(subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: o.user})
	}
	if o.serviceAccount != "" {
		namespace, name, qualified := strings.Cut(o.serviceAccount, "/")
		if !qualified {
			namespace, name = o.namespace, o.serviceAccount
		}
		if namespace == "" || name == "" || strings.Contains(name, "/") {
			return fmt.Errorf("the service account %q is not of the form [NAMESPACE/]NAME", o.serviceAccount)
		}
		subjects = append(subjects, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name})
	}

	roles := access.Roles{Name: o.name, Namespace: o.namespace, Plan: rules.Everything(), Grants: grants, Names: o.names(), Subjects: subjects}
	var printer printers.YAMLPrinter
	for _, object := range roles.Objects() {
		if err := printer.PrintObj(object, a.Out); err != nil {
			return err
		}
	}
	return nil
}

// names narrows the one write to the root, and ConfigMaps, which can hold anything, to the locks.
func (o *rbacOptions) names() map[access.Rule][]string {
	names := map[access.Rule][]string{access.GetConfigMapLock: profile.Embedded().ConfigMapLocks(), access.GetNamespace: {metav1.NamespaceSystem}}
	root := cmp.Or(o.sync[strings.IndexByte(o.sync, '/')+1:], o.namespace)
	for _, kind := range model.SyncKinds {
		if names[access.Patch(kind)] = []string{root}; kind != model.KindKustomization {
			names[access.Patch(kind)] = []string{cmp.Or(o.source, root)}
		}
	}
	return names
}
