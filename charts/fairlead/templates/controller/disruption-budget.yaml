{{- if and .Values.controller.disruptionBudget.enabled (gt (int .Values.controller.replicas) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "fairlead.metadata" (list $ "fairlead-controller" "controller" .Release.Namespace) }}
spec:
  maxUnavailable: {{ .Values.controller.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "fairlead.selector" "controller" | nindent 6 }}
{{- end }}
