{{- $name := include "sazava.name" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "sazava.labels" . | nindent 4 }}
spec:
  selector: {{- include "sazava.selector" . | nindent 4 }}
  ports:
    - {name: kafka, port: 9092, targetPort: kafka}
    - {name: http, port: 9644, targetPort: http}
    - {name: registry, port: 8081, targetPort: registry}
  # A login to the console is known to one node.
  sessionAffinity: ClientIP
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-nodes
  namespace: {{ .Release.Namespace }}
  labels: {{- include "sazava.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # Nodes must find one another to become ready.
  publishNotReadyAddresses: true
  selector: {{- include "sazava.selector" . | nindent 4 }}
  ports:
    - {name: kafka, port: 9092, targetPort: kafka}
    - {name: controller, port: 9093, targetPort: controller}
{{- if .Values.external.enabled }}
{{- range until (int .Values.replicas) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-{{ . }}-external
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "sazava.labels" $ | nindent 4 }}
  annotations: {{- toYaml $.Values.external.annotations | nindent 4 }}
spec:
  type: {{ $.Values.external.type }}
  # A broker leads some partitions before it has caught up on all.
  publishNotReadyAddresses: true
  selector:
    {{- include "sazava.selector" $ | nindent 4 }}
    statefulset.kubernetes.io/pod-name: {{ $name }}-{{ . }}
  ports:
    - name: external
      port: 9094
      targetPort: external
      {{- if eq $.Values.external.type "NodePort" }}
      nodePort: {{ add $.Values.external.firstNodePort . }}
      {{- end }}
{{- end }}
{{- end }}
