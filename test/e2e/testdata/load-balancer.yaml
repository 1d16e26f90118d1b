# What matters to the plugin in an install of AWS Load Balancer Controller's chart. It is a Go template.
{{- define "labels" }}
  labels:
    app.kubernetes.io/name: aws-load-balancer-controller
    app.kubernetes.io/instance: aws-load-balancer-controller
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: aws-load-balancer-controller-{{ .Chart }}
{{- end }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: targetgroupbindings.elbv2.k8s.aws}
spec:
  group: elbv2.k8s.aws
  scope: Namespaced
  names: {kind: TargetGroupBinding, plural: targetgroupbindings}
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: aws-load-balancer-controller, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: aws-load-balancer-controller, namespace: kube-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: aws-load-balancer-controller, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: aws-load-balancer-controller}
subjects: [{kind: ServiceAccount, name: aws-load-balancer-controller, namespace: kube-system}]
---
apiVersion: v1
kind: Secret
metadata: {name: aws-load-balancer-tls, namespace: kube-system}
type: kubernetes.io/tls
data: {tls.crt: "{{ .Certificate }}", tls.key: "{{ .Key }}"}
---
apiVersion: v1
kind: Service
metadata:
  name: aws-load-balancer-webhook-service
  namespace: kube-system
  {{- template "labels" . }}
spec:
  selector: {app.kubernetes.io/name: aws-load-balancer-controller}
  ports: [{name: webhook-server, port: 443, targetPort: webhook-server}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aws-load-balancer-controller
  namespace: kube-system
  {{- template "labels" . }}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: aws-load-balancer-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: aws-load-balancer-controller}
    spec:
      serviceAccountName: aws-load-balancer-controller
      terminationGracePeriodSeconds: 10
      containers:
        - name: aws-load-balancer-controller
          image: {{ .Image }}
          args: [--cluster-name=test]
          ports:
            - {name: webhook-server, containerPort: 9443}
            - {name: metrics-server, containerPort: 8080}
          livenessProbe: {httpGet: {path: /healthz, port: 61779}, initialDelaySeconds: 30, timeoutSeconds: 10}
          {{- if .ProbesReadyz }}
          readinessProbe: {httpGet: {path: /readyz, port: 61779}, periodSeconds: 2, timeoutSeconds: 10}
          {{- end }}
          volumeMounts: [{name: cert, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}]
      volumes: [{name: cert, secret: {secretName: aws-load-balancer-tls}}]
{{- if .AdmitsServices }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: aws-load-balancer-webhook
  {{- template "labels" . }}
webhooks:
  - name: mservice.elbv2.k8s.aws
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      caBundle: "{{ .Certificate }}"
      service: {name: aws-load-balancer-webhook-service, namespace: kube-system, path: /mutate-v1-service}
    objectSelector:
      matchExpressions: [{key: app.kubernetes.io/name, operator: NotIn, values: [aws-load-balancer-controller]}]
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}]
{{- end }}
