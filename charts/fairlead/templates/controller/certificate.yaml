{{- if include "fairlead.ownsCertificate" . }}
# The controller fills this in, so that rendering needs no randomness and no right to create Secrets.
apiVersion: v1
kind: Secret
{{ include "fairlead.metadata" (list $ "fairlead-webhook" "webhook" .Release.Namespace) }}
type: Opaque
{{- else if include "fairlead.hasWebhooks" . }}
{{- $issuer := .Values.webhooks.certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "fairlead.metadata" (list $ "fairlead-webhook" "webhook" .Release.Namespace) }}
spec:
  secretName: fairlead-webhook-tls
  dnsNames:
    - fairlead-webhook.{{ .Release.Namespace }}.svc
  issuerRef: {{ $issuer | default (dict "kind" "Issuer" "name" "fairlead-webhook") | toJson }}
{{- if not $issuer }}
---
# A lasting authority in between keeps the old certificate trusted while a renewal reaches the pods.
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "fairlead.metadata" (list $ "fairlead-webhook" "webhook" .Release.Namespace) }}
spec:
  ca: { secretName: fairlead-webhook-authority }
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "fairlead.metadata" (list $ "fairlead-webhook-authority" "webhook" .Release.Namespace) }}
spec:
  secretName: fairlead-webhook-authority
  commonName: fairlead-webhook-authority
  isCA: true
  duration: 87600h0m0s
  privateKey: { rotationPolicy: Never }
  issuerRef: { kind: Issuer, name: fairlead-self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "fairlead.metadata" (list $ "fairlead-self-signed" "webhook" .Release.Namespace) }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
