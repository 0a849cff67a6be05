{{- if .Values.hetzner.enabled }}
{{ include "fairlead.grant" (list $ "fairlead-controller-hetzner" "controller") }}
  - { apiGroups: [''], resources: [services], verbs: [list, watch, patch] }
  - { apiGroups: [''], resources: [services/status], verbs: [patch] }
  - { apiGroups: [''], resources: [nodes], verbs: [list, watch] }
  - { apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [list, watch] }
  - { apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [get, list, watch] }
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [hetznerclusters, hcloudmachines, hetznerbaremetalmachines, hetznerbaremetalhosts]
    verbs: [list, watch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [hetznerclusters, hetznerclusters/status]
    verbs: [patch]
  {{- with .Values.hetzner.clusterSecrets }}
  - apiGroups: ['']
    resources: [secrets]
    {{- if not (has "*" .) }}
    resourceNames: {{ toJson . }}
    {{- end }}
    verbs: [get]
  {{- end }}
{{- end }}
