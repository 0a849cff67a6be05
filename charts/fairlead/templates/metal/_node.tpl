{{/* What the speaker's pod and BIRD's have in common. */}}
{{- define "fairlead.nodePod" -}}
hostNetwork: true
{{ include "fairlead.placement" (list $ .Values.metal) }}
volumes:
  - name: bird
    hostPath: { path: {{ .Values.metal.hostDirectory | quote }}, type: DirectoryOrCreate }
{{- end }}

{{- define "fairlead.birdMount" -}}
volumeMounts:
  - { name: bird, mountPath: /run/fairlead }
{{- end }}
