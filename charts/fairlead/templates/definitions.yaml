{{- /* Helm never upgrades what is in crds/, and cannot leave part of it out. */}}
{{- if .Values.crds.enabled }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $wanted := $.Values.metal.enabled }}
{{- if hasSuffix ".k8s.aws.yaml" $path }}
{{- $wanted = and $.Values.aws.enabled $.Values.aws.manageCrds }}
{{- else if hasPrefix "targetgroup" (base $path) }}
{{- $wanted = $.Values.aws.enabled }}
{{- end }}
{{- if $wanted }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
{{- end }}
