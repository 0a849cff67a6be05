{{- if .Values.metal.enabled }}
{{- $bird := .Values.metal.bird }}
apiVersion: apps/v1
kind: DaemonSet
{{ include "fairlead.metadata" (list $ "fairlead-bird" "bird" .Release.Namespace) }}
spec:
  updateStrategy: { type: {{ $bird.updateStrategy }} }
  # Time for one node's sessions to come back before a rolling update takes the next.
  minReadySeconds: 30
  selector:
    matchLabels:
      {{- include "fairlead.selector" "bird" | nindent 6 }}
  template:
    {{- include "fairlead.podMetadata" (list "bird" $bird) | nindent 4 }}
    spec:
      automountServiceAccountToken: false
      {{- include "fairlead.nodePod" . | nindent 6 }}
      containers:
        - name: bird
          image: {{ printf "%s:%s" $bird.image.repository $bird.image.tag | quote }}
          imagePullPolicy: {{ $bird.image.pullPolicy }}
          # The speaker writes the file. With -R, peers keep the routes of the BIRD before this one.
          command:
            - sh
            - -c
            - >-
              until [ -s /run/fairlead/bird.conf ]; do sleep 0.2; done;
              exec bird -f -R -c /run/fairlead/bird.conf -s /run/fairlead/bird.ctl
          # On SIGTERM, BIRD would tell its peers to drop the routes.
          lifecycle:
            preStop:
              exec:
                command: [birdc, -s, /run/fairlead/bird.ctl, graceful, restart]
          readinessProbe:
            exec:
              command: [birdc, -s, /run/fairlead/bird.ctl, show, status]
            timeoutSeconds: 5
          resources: {{ toJson $bird.resources }}
          {{- include "fairlead.securityContext" (list 0 "NET_ADMIN" "NET_BIND_SERVICE" "NET_RAW") | nindent 10 }}
          {{- include "fairlead.birdMount" . | nindent 10 }}
{{- end }}
