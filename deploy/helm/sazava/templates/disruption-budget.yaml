{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "sazava.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "sazava.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "sazava.selector" . | nindent 6 }}
{{- end }}
