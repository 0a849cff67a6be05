{{- /* Mistakes that span several values, for which the schema has no clear message. */}}
{{- $providers := include "fairlead.providers" . | splitList "," | compact }}
{{- $ledger := .Values.metal.ledger }}
{{- if not $providers }}
{{- fail "turn on at least one of metal.enabled, aws.enabled and hetzner.enabled" }}
{{- end }}
{{- if not (has .Values.defaultProvider (concat $providers (list "" "none"))) }}
{{- fail (printf "defaultProvider is %[1]s, so set %[1]s.enabled=true" .Values.defaultProvider) }}
{{- end }}
{{- if and (not .Values.clusterName) (or .Values.aws.enabled .Values.hetzner.enabled $ledger.kubeconfigSecret $ledger.hostsMembers) }}
{{- fail "set clusterName: a cloud or a shared ledger tells clusters apart by it" }}
{{- end }}
{{- if and $ledger.kubeconfigSecret $ledger.hostsMembers }}
{{- fail "set only one of metal.ledger.kubeconfigSecret and metal.ledger.hostsMembers" }}
{{- end }}
{{- if and .Values.hetzner.robot (not .Values.hetzner.credentialsSecret) }}
{{- fail "hetzner.robot needs hetzner.credentialsSecret" }}
{{- end }}
