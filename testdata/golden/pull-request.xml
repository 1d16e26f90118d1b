<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="fluxverify">
  <testsuite name="lab" timestamp="2026-12-29T07:07:06Z" time="4.348" tests="8" failures="3" errors="0" skipped="2">
    <testcase classname="access" name="Namespace/flux-system">
      <system-out>all required evidence was read</system-out>
    </testcase>
    <testcase classname="change" name="Change/clone">
      <skipped message="not checked: what the chart of HelmRelease/apps/shop renders"></skipped>
    </testcase>
    <testcase classname="change" name="Change/clone">
      <skipped message="not checked: whether Flux works today"></skipped>
    </testcase>
    <testcase classname="change" name="Deployment/apps/web">
      <failure type="ApplyFailed" message="Deployment/apps/web: spec.selector: Invalid value: ***: field is immutable"></failure>
    </testcase>
    <testcase classname="change" name="HelmRelease/apps/shop">
      <system-out>update by Kustomization/flux-system/apps</system-out>
    </testcase>
    <testcase classname="change" name="PersistentVolumeClaim/apps/ledger">
      <failure type="DataPruned" message="PersistentVolumeClaim/apps/ledger would be deleted, and it is bound"></failure>
    </testcase>
    <testcase classname="change" name="Service/apps/web">
      <system-out>FieldIgnored: Service/apps/web sets spec.prots, which a Service does not have</system-out>
    </testcase>
    <testcase classname="verdict" name="Namespace/flux-system">
      <failure type="ApplyFailed" message="Deployment/apps/web: the API server would refuse it">✗ ApplyFailed: Deployment/apps/web: the API server would refuse it&#xA;    Deployment/apps/web: spec.selector: Invalid value: ***: field is immutable&#xA;    Kustomization/flux-system/apps would stop&#xA;  Fix: Keep the field as it is, or mark the object with kustomize.toolkit.fluxcd.io/force: enabled so that Flux deletes and creates it. Look in estate/apps/web.yaml.&#xA;  More: kubectl fluxverify explain ApplyFailed&#xA;&#xA;✗ DataPruned: PersistentVolumeClaim/apps/ledger: the change would delete data&#xA;    PersistentVolumeClaim/apps/ledger would be deleted, and it is bound&#xA;  Fix: Put it back, or put the trailer Fluxverify-Ignore: PersistentVolumeClaim/apps/ledger in the commit. Look in estate/apps/ledger.yaml.&#xA;  More: kubectl fluxverify explain DataPruned&#xA;&#xA;! FieldIgnored: Service/apps/web: Flux would drop a field without a word&#xA;    Service/apps/web sets spec.prots, which a Service does not have&#xA;  Fix: Correct the field&#39;s name or its indentation. Look in estate/apps/service.yaml.&#xA;  More: kubectl fluxverify explain FieldIgnored&#xA;&#xA;</failure>
    </testcase>
  </testsuite>
</testsuites>
