{{- /* Takes (list $ name path failurePolicy). It names no caBundle: that is filled in later. */}}
{{- define "fairlead.webhook" -}}
{{- $root := index . 0 -}}
- name: {{ index . 1 }}.fairlead.dev
  clientConfig:
    service:
      name: fairlead-webhook
      namespace: {{ $root.Release.Namespace | quote }}
      path: {{ index . 2 }}
  failurePolicy: {{ index . 3 }}
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: {{ $root.Values.webhooks.timeoutSeconds }}
{{- end }}

{{- /* Takes $, and then the labels that a namespace must have set to "enabled". */}}
{{- define "fairlead.webhookNamespaces" -}}
{{- $labels := dict }}
{{- range rest . }}{{ $_ := set $labels . "enabled" }}{{ end }}
{{- with (first .).Values.aws.watchNamespace }}{{ $_ := set $labels "kubernetes.io/metadata.name" . }}{{ end -}}
namespaceSelector: {{ empty $labels | ternary (dict) (dict "matchLabels" $labels) | toJson }}
{{- end }}

{{- define "fairlead.bindingWebhookRules" -}}
{{ include "fairlead.webhookNamespaces" (list .) }}
rules:
  - apiGroups: [elbv2.k8s.aws]
    apiVersions: [v1beta1]
    resources: [targetgroupbindings]
{{- end }}

{{- define "fairlead.podWebhookRules" -}}
# The controller's own pods must start while it is down.
objectSelector:
  matchExpressions:
    - { key: app.kubernetes.io/name, operator: NotIn, values: [fairlead] }
rules:
  - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE] }
{{- end }}

{{- define "fairlead.webhookConfiguration" -}}
{{ include "fairlead.metadata" (list $ "fairlead-webhook" "webhook") }}
  {{- if .Values.webhooks.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/fairlead-webhook
  {{- end }}
webhooks:
{{- end }}

{{- if include "fairlead.hasWebhooks" . }}
apiVersion: v1
kind: Service
{{ include "fairlead.metadata" (list $ "fairlead-webhook" "webhook" .Release.Namespace) }}
spec:
  selector:
    {{- include "fairlead.selector" "controller" | nindent 4 }}
  ports:
    - { name: webhook, port: 443, targetPort: webhook }
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "fairlead.webhookConfiguration" . }}
  {{- include "fairlead.webhook" (list $ "binding" "/mutate-elbv2-k8s-aws-v1beta1-targetgroupbinding" "Fail") | nindent 2 }}
    {{- include "fairlead.bindingWebhookRules" . | nindent 4 }}
        operations: [CREATE]
  {{- include "fairlead.webhook" (list $ "gates" "/mutate-v1-pod" "Ignore") | nindent 2 }}
    {{- include "fairlead.webhookNamespaces" (list $ "elbv2.k8s.aws/pod-readiness-gate-inject") | nindent 4 }}
    {{- include "fairlead.podWebhookRules" . | nindent 4 }}
  {{- include "fairlead.webhook" (list $ "quic" "/mutate-v1-pod-server-id" "Fail") | nindent 2 }}
    {{- include "fairlead.webhookNamespaces" (list $ "elbv2.k8s.aws/quic-server-id-inject") | nindent 4 }}
    {{- include "fairlead.podWebhookRules" . | nindent 4 }}
  {{- if eq .Values.defaultProvider "aws" }}
  {{- include "fairlead.webhook" (list $ "service" "/mutate-v1-service" "Fail") | nindent 2 }}
    {{- include "fairlead.webhookNamespaces" (list $) | nindent 4 }}
    rules:
      - { apiGroups: [''], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE] }
    # No other Service waits for the controller.
    matchConditions:
      - name: load-balancer-without-class
        expression: object.spec.type == 'LoadBalancer' && !has(object.spec.loadBalancerClass)
      - name: new-or-losing-its-class
        expression: oldObject == null || oldObject.spec.type != 'LoadBalancer' || has(oldObject.spec.loadBalancerClass)
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "fairlead.webhookConfiguration" . }}
  {{- include "fairlead.webhook" (list $ "binding" "/validate-elbv2-k8s-aws-v1beta1-targetgroupbinding" "Fail") | nindent 2 }}
    {{- include "fairlead.bindingWebhookRules" . | nindent 4 }}
        operations: [CREATE, UPDATE]
    # Finalizers and labels can change while the controller is down.
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || object.?spec != oldObject.?spec
{{- end }}
