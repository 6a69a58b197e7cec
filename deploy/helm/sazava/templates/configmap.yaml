{{- if and .Values.external.enabled (or .Values.external.hosts (eq .Values.external.type "LoadBalancer")) (lt (len .Values.external.hosts) (int .Values.replicas)) }}
{{- fail "external.hosts needs a name for each replica" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "sazava.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "sazava.labels" . | nindent 4 }}
data:
  server.properties: |
    {{- include "sazava.settings" . | trim | nindent 4 }}
  external-hosts: {{ join " " .Values.external.hosts | quote }}
  start.sh: |
    {{- include "sazava.start" . | nindent 4 }}
{{- define "sazava.start" -}}
# Gives a pod the settings that follow from its ordinal, and runs a command of sazava's with them.
set -euo pipefail
id=${POD_NAME##*-}
export KAFKA_NODE_ID=$id KAFKA_LISTENERS=INTERNAL://:9092
export KAFKA_ADVERTISED_LISTENERS=INTERNAL://$POD_NAME.{{ include "sazava.domain" . }}:9092
if ((id < {{ include "sazava.voterCount" . }})); then KAFKA_LISTENERS+=,CONTROLLER://:9093; fi
{{- if .Values.external.enabled }}
read -ra hosts </etc/sazava/config/external-hosts || true
host=${hosts[id]:-$NODE_IP}
if [[ $host == *:* ]]; then host=[$host]; fi
KAFKA_LISTENERS+=,EXTERNAL://:9094
KAFKA_ADVERTISED_LISTENERS+=,EXTERNAL://$host:{{ ternary (printf "$((%d + id))" (int .Values.external.firstNodePort)) "9094" (eq .Values.external.type "NodePort") }}
{{- end }}
{{- if .Values.rack.fromZone }}
KAFKA_BROKER_RACK=$(sazava node-label "$NODE_NAME" "$ZONE_LABEL")
export KAFKA_BROKER_RACK
{{- end }}
exec sazava "$@" /etc/sazava/config/server.properties
{{- end }}
