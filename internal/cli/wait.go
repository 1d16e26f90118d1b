package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

const waitExamples = `  # Everything in a file, a folder or a kustomization
  %[1]s wait -f app.yaml

  # By name, whether or not they exist yet
  %[1]s wait deployment/web job/migrate -n shop

  # By label, in all namespaces
  %[1]s wait deploy,sts -l app.kubernetes.io/part-of=shop -A`

type waitCommand struct {
	runner    *runner
	manifests manifestFlags
	options   verify.Options

	namespace, selector          string
	all, allNamespaces, failFast bool
}

func (a *app) waitCommand() *cobra.Command {
	w := &waitCommand{}
	w.runner = newRunner(a, &w.options.Timeout)
	command := &cobra.Command{
		Use:     "wait (-f FILE | -k DIR | KIND/NAME... | KIND NAME... | KIND -l SELECTOR)",
		Short:   "Wait until objects of any kind work, and name the cause if they do not",
		Example: fmt.Sprintf(waitExamples, a.program),
		RunE:    w.run,
	}
	flags := command.Flags()
	flags.StringVarP(&w.namespace, "namespace", "n", "", "the objects' namespace (default: the context's)")
	flags.BoolVarP(&w.allNamespaces, "all-namespaces", "A", false, "take the objects of every namespace")
	flags.StringVarP(&w.selector, "selector", "l", "", "take the objects with these labels; at least one must have them")
	flags.BoolVar(&w.all, "all", false, "take every object of the kind; there must be at least one")
	flags.DurationVar(&w.options.Timeout, "timeout", defaultTimeout, "deadline for the whole wait; 0 judges the present state")
	flags.BoolVar(&w.failFast, "fail-fast", true, "end early when waiting cannot help")
	flags.BoolVar(&w.options.Strict, "strict", false, "fail on warnings")
	groupObjects.add(flags, "namespace", "all-namespaces", "selector", "all")
	groupWait.add(flags, "timeout", "fail-fast", "strict")
	w.manifests.addFlags(command, groupObjects, "the objects to wait for")
	w.runner.addFlags(command)
	return command
}

func (w *waitCommand) run(command *cobra.Command, args []string) error {
	if err := cmp.Or(refuseEmpty(command.Flags(), "namespace", "selector"), w.runner.validate(command.Flags(), w.manifests.Files...)); err != nil {
		return err
	}
	objects, err := w.manifests.load(command)
	switch {
	case err != nil:
	case objects != nil && len(args) > 0:
		err = errors.New("name the objects either in files or as arguments, not both")
	case objects != nil:
		w.options.Wait, err = w.fromManifests(objects)
	default:
		w.options.Wait, err = w.fromArguments(args)
	}
	w.options.Namespace, w.options.NoFailFast = w.namespace, !w.failFast
	if err = cmp.Or(err, w.options.Validate()); err != nil {
		return err
	}
	return w.runner.run(command, func(ctx context.Context, t target) (*verify.Report, error) {
		options := t.options(w.options)
		options.Namespace, options.Wait = cmp.Or(w.namespace, t.namespace), slices.Clone(options.Wait)
		for i := range options.Wait {
			if objects := &options.Wait[i]; !w.allNamespaces {
				objects.Namespace = cmp.Or(objects.Namespace, options.Namespace)
			}
		}
		return verify.Run(ctx, t.config, options)
	})
}

func (w *waitCommand) fromManifests(objects []*unstructured.Unstructured) ([]verify.Objects, error) {
	selector, err := labels.Parse(w.selector)
	if err != nil {
		return nil, fmt.Errorf("the selector %q is not valid: %w", w.selector, err)
	}
	if w.allNamespaces || w.all {
		return nil, errors.New("-A and --all cannot be combined with files, which name their objects")
	}
	var wanted []verify.Objects
	for _, object := range objects {
		switch namespace := object.GetNamespace(); {
		case !selector.Matches(labels.Set(object.GetLabels())):
		case object.GetName() == "":
			return nil, fmt.Errorf("a %s in %s has no name; wait for it by label instead", object.GetKind(), w.manifests.names())
		case w.namespace != "" && namespace != "" && namespace != w.namespace:
			return nil, fmt.Errorf("%s %s is in the namespace %s, not %s", object.GetKind(), object.GetName(), namespace, w.namespace)
		default:
			wanted = append(wanted, verify.Objects{Kind: object.GroupVersionKind().GroupKind().String(), Namespace: namespace, Name: object.GetName()})
		}
	}
	if wanted == nil {
		return nil, fmt.Errorf("no object in %s matches %s", w.manifests.names(), w.selector)
	}
	return wanted, nil
}

func (w *waitCommand) fromArguments(args []string) (wanted []verify.Objects, err error) {
	if len(args) == 0 {
		return nil, errors.New("say what to wait for: -f FILE, -k DIR, KIND/NAME or KIND -l SELECTOR")
	}
	bySelection := w.selector != "" || w.all || w.allNamespaces
	switch named := len(args) > 1 || strings.Contains(args[0], "/"); {
	case named && bySelection:
		return nil, errors.New("a name cannot be combined with -l, --all or -A")
	case !named && !bySelection:
		return nil, fmt.Errorf("say which %s to wait for: a name, -l SELECTOR or --all", args[0])
	case !named:
		for kind := range strings.SplitSeq(args[0], ",") {
			wanted = append(wanted, verify.Objects{Kind: kind, Selector: w.selector})
		}
		return wanted, nil
	}
	prefix := ""
	if !strings.Contains(args[0], "/") {
		prefix, args = args[0]+"/", args[1:]
	}
	for _, arg := range args {
		kind, name, _ := strings.Cut(prefix+arg, "/")
		if kind == "" || name == "" || strings.Contains(name, "/") {
			return nil, fmt.Errorf("%q is not of the form KIND/NAME", prefix+arg)
		}
		wanted = append(wanted, verify.Objects{Kind: kind, Name: name})
	}
	return wanted, nil
}
