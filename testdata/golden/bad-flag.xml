<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="fluxverify">
  <testsuite name="lab" timestamp="2026-12-25T12:12:43Z" time="2.281" tests="31" failures="4" errors="1" skipped="0">
    <testcase classname="access" name="Namespace/flux-system">
      <system-out>all required evidence was read</system-out>
    </testcase>
    <testcase classname="components" name="Deployment/flux-system/helm-controller">
      <system-out>exists, and is meant to run</system-out>
    </testcase>
    <testcase classname="components" name="Deployment/flux-system/kustomize-controller">
      <system-out>exists, and is meant to run</system-out>
    </testcase>
    <testcase classname="components" name="Deployment/flux-system/notification-controller">
      <system-out>exists, and is meant to run</system-out>
    </testcase>
    <testcase classname="components" name="Deployment/flux-system/source-controller">
      <system-out>exists, and is meant to run</system-out>
    </testcase>
    <testcase classname="readiness" name="Deployment/flux-system/helm-controller">
      <system-out>1 of 1 pods are up to date and running</system-out>
    </testcase>
    <testcase classname="readiness" name="Deployment/flux-system/kustomize-controller">
      <failure type="BadArgument" message="kustomize-controller-f4b7dff6b-d79gs: unknown flag: --no-such-flag"></failure>
    </testcase>
    <testcase classname="readiness" name="Deployment/flux-system/notification-controller">
      <system-out>1 of 1 pods are up to date and running</system-out>
    </testcase>
    <testcase classname="readiness" name="Deployment/flux-system/source-controller">
      <system-out>1 of 1 pods are up to date and running</system-out>
    </testcase>
    <testcase classname="lease" name="Deployment/flux-system/helm-controller">
      <system-out>helm-controller-678fc574b-fqcrf leads, and renews helm-controller-leader-election</system-out>
    </testcase>
    <testcase classname="lease" name="Deployment/flux-system/kustomize-controller">
      <failure type="LeaseHolderOutdated" message="kustomize-controller-54cd597856-6t48n, of an earlier template, still holds kustomize-controller-leader-election"></failure>
    </testcase>
    <testcase classname="lease" name="Deployment/flux-system/notification-controller">
      <system-out>notification-controller-57f99647f5-srmxv leads, and renews notification-controller-leader-election</system-out>
    </testcase>
    <testcase classname="lease" name="Deployment/flux-system/source-controller">
      <system-out>source-controller-5f9c5996b6-xvffv leads, and renews source-controller-leader-election</system-out>
    </testcase>
    <testcase classname="probes" name="Deployment/flux-system/helm-controller">
      <system-out>the probes answer through pods/proxy</system-out>
    </testcase>
    <testcase classname="probes" name="Deployment/flux-system/kustomize-controller">
      <failure type="ProbeFailing" message="kustomize-controller-f4b7dff6b-d79gs is not running, so its probes cannot answer"></failure>
    </testcase>
    <testcase classname="probes" name="Deployment/flux-system/notification-controller">
      <system-out>the probes answer through pods/proxy</system-out>
    </testcase>
    <testcase classname="probes" name="Deployment/flux-system/source-controller">
      <system-out>the probes answer through pods/proxy</system-out>
    </testcase>
    <testcase classname="version" name="Deployment/flux-system/helm-controller">
      <system-out>runs v1.5.5</system-out>
    </testcase>
    <testcase classname="version" name="Deployment/flux-system/kustomize-controller">
      <system-out>runs v1.8.5</system-out>
    </testcase>
    <testcase classname="version" name="Deployment/flux-system/notification-controller">
      <system-out>runs v1.8.4</system-out>
    </testcase>
    <testcase classname="version" name="Deployment/flux-system/source-controller">
      <system-out>runs v1.8.5</system-out>
    </testcase>
    <testcase classname="crds" name="Deployment/flux-system/helm-controller">
      <system-out>its APIs are served</system-out>
    </testcase>
    <testcase classname="crds" name="Deployment/flux-system/kustomize-controller">
      <system-out>its APIs are served</system-out>
    </testcase>
    <testcase classname="crds" name="Deployment/flux-system/notification-controller">
      <system-out>its APIs are served</system-out>
    </testcase>
    <testcase classname="crds" name="Deployment/flux-system/source-controller">
      <system-out>its APIs are served</system-out>
    </testcase>
    <testcase classname="services" name="Service/flux-system/notification-controller">
      <system-out>leads to notification-controller</system-out>
    </testcase>
    <testcase classname="services" name="Service/flux-system/source-controller">
      <system-out>leads to source-controller</system-out>
    </testcase>
    <testcase classname="services" name="Service/flux-system/webhook-receiver">
      <system-out>leads to notification-controller</system-out>
    </testcase>
    <testcase classname="sync" name="GitRepository/flux-system/flux-system">
      <system-out>is Ready at main@sha1:bc5d9f9e627ce2195f2fa32b2eea2237d1fa4cfd</system-out>
    </testcase>
    <testcase classname="sync" name="Kustomization/flux-system/flux-system">
      <error type="SyncPending" message="Kustomization/flux-system/flux-system waits for a new pod of kustomize-controller to lead"></error>
    </testcase>
    <testcase classname="verdict" name="Namespace/flux-system">
      <failure type="BadArgument" message="kustomize-controller: the process exits on one of its arguments">✗ BadArgument: kustomize-controller: the process exits on one of its arguments&#xA;    kustomize-controller-f4b7dff6b-d79gs: unknown flag: --no-such-flag&#xA;    also explains: kustomize-controller-54cd597856-6t48n, of an earlier template, still holds kustomize-controller-leader-election&#xA;    also explains: kustomize-controller-f4b7dff6b-d79gs is not running, so its probes cannot answer&#xA;    also explains: Kustomization/flux-system/flux-system waits for a new pod of kustomize-controller to lead&#xA;  Fix: Remove or correct the argument in the patch that adds it.&#xA;    kubectl --context lab -n flux-system edit deployment/kustomize-controller&#xA;  More: kubectl fluxverify explain BadArgument&#xA;&#xA;</failure>
    </testcase>
  </testsuite>
</testsuites>
