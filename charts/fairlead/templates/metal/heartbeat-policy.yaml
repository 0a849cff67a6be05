{{- if .Values.metal.enabled }}
{{- $accounts := printf "system:serviceaccount:%s:" .Release.Namespace }}
# RBAC cannot match a prefix, and a node or a firewall host must not take the controller's Lease.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "fairlead.metadata" (list $ "fairlead-heartbeats" "policy") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: { kubernetes.io/metadata.name: {{ quote .Release.Namespace }} }
    resourceRules:
      - apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: speaker-or-firewall
      expression: request.userInfo.username in ['{{ $accounts }}fairlead-speaker', '{{ $accounts }}fairlead-firewall']
  validations:
    - expression: object.metadata.name.startsWith(request.userInfo.username.substring({{ len $accounts }}) + '-')
      reason: Forbidden
      message: this account may write only Leases whose names begin with its own
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "fairlead.metadata" (list $ "fairlead-heartbeats" "policy") }}
spec:
  policyName: fairlead-heartbeats
  validationActions: [Deny]
{{- end }}
