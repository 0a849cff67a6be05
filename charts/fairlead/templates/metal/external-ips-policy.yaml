{{- $policy := .Values.metal.externalIPsPolicy }}
{{- if and .Values.metal.enabled $policy.enabled }}
# kube-proxy sends traffic for any address in externalIPs to that Service, whoever holds the address.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "fairlead.metadata" (list $ "fairlead-external-ips" "policy") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE] }
  matchConditions:
    - { name: has-external-ips, expression: has(object.spec.externalIPs) }
  variables:
    - name: before
      expression: 'oldObject == null ? [] : oldObject.spec.?externalIPs.orValue([])'
    - name: refused
      expression: >-
        object.spec.externalIPs.filter(address, !(address in variables.before)
        {{- range $policy.allowedRanges }}
        && !(isIP(address) && cidr('{{ . }}').containsIP(address))
        {{- end }})
  validations:
    - expression: size(variables.refused) == 0
      reason: Forbidden
      messageExpression: >-
        'spec.externalIPs may not name ' + string(variables.refused[0]) +
        ', which could capture traffic meant for others; use type LoadBalancer, with spec.loadBalancerIP for an address that is reserved for you'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "fairlead.metadata" (list $ "fairlead-external-ips" "policy") }}
spec:
  policyName: fairlead-external-ips
  validationActions: [Deny]
{{- end }}
