package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/fluxverify/kubectl-fluxverify/internal/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules"
	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

type rbacOptions struct {
	name, namespace                     string
	user, serviceAccount                string
	liveProbes, clusterReads, reconcile bool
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
	return command
}

func (o *rbacOptions) print(a *app) error {
	if err := (&verify.Options{Namespace: o.namespace}).Validate(); err != nil {
		return err
	}
	grants := access.Basic
	for grant, asked := range map[access.Grant]bool{access.LiveProbes: o.liveProbes, access.ClusterReads: o.clusterReads, access.Reconcile: o.reconcile} {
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

	var printer printers.YAMLPrinter
	for _, object := range access.Roles(o.name, o.namespace, rules.Everything(), grants, profile.Embedded().ConfigMapLocks(), subjects) {
		if err := printer.PrintObj(object, a.Out); err != nil {
			return err
		}
	}
	return nil
}
