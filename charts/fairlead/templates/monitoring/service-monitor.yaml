{{- $monitor := .Values.monitoring.serviceMonitor }}
{{- if $monitor.enabled }}
{{- range compact (list "controller" (ternary "speaker" "" .Values.metal.enabled)) }}
---
apiVersion: v1
kind: Service
{{ include "fairlead.metadata" (list $ (printf "fairlead-%s" .) . $.Release.Namespace) }}
spec:
  clusterIP: None
  selector:
    {{- include "fairlead.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: {{ eq . "speaker" | ternary $.Values.metal.speaker.ports.metrics $.Values.controller.ports.metrics }}, targetPort: metrics }
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "fairlead.metadata" (list $ "fairlead" "monitoring" .Release.Namespace) }}
    {{- with $monitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The job is named after the Service: fairlead-controller or fairlead-speaker.
  selector:
    matchLabels: { app.kubernetes.io/name: fairlead }
  endpoints:
    - { port: metrics, interval: {{ $monitor.interval }} }
{{- end }}
