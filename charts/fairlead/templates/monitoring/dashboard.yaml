{{- if .Values.monitoring.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "fairlead.metadata" (list $ "fairlead-dashboard" "monitoring" .Release.Namespace) }}
    {{- with .Values.monitoring.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  fairlead.json: |
    {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
