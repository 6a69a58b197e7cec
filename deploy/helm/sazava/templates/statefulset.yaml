{{- $name := include "sazava.name" . }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "sazava.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}-nodes
  replicas: {{ .Values.replicas }}
  # A new cluster is founded only once every voter runs. Updates still take one pod at a time.
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate}
  minReadySeconds: 5
  selector:
    matchLabels: {{- include "sazava.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sazava.labels" . | nindent 8 }}
      annotations:
        checksum/settings: {{ printf "%s%s%v" (include "sazava.settings" .) (include "sazava.start" .) .Values.external.hosts | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ .Values.rack.fromZone }}
      # A Service named kafka would otherwise add variables that look like settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 300
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .Values.affinity }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      {{- else }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range list "kubernetes.io/hostname" .Values.rack.nodeLabel }}
            - weight: 100
              podAffinityTerm:
                topologyKey: {{ . | quote }}
                labelSelector:
                  matchLabels: {{- include "sazava.selector" $ | nindent 20 }}
            {{- end }}
      {{- end }}
      containers:
        - name: sazava
          image: {{ printf "%s:%s" .Values.image.repository (default .Chart.AppVersion .Values.image.tag) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [bash, /etc/sazava/config/start.sh]
          args: [serve]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
            - {name: ZONE_LABEL, value: {{ .Values.rack.nodeLabel | quote }}}
            {{- with .Values.sasl.secretName }}
            - {name: KAFKA_SASL_INTER_BROKER_PASSWORD, valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: password}}}
            - {name: KAFKA_SASL_SCRAM_USERS, valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: users, optional: true}}}
            {{- end }}
            {{- with .Values.tieredStorage.secretName }}
            - {name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: AWS_ACCESS_KEY_ID}}}
            - {name: AWS_SECRET_ACCESS_KEY, valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: AWS_SECRET_ACCESS_KEY}}}
            {{- end }}
          ports:
            - {name: kafka, containerPort: 9092}
            - {name: controller, containerPort: 9093}
            - {name: http, containerPort: 9644}
            - {name: registry, containerPort: 8081}
            {{- if .Values.external.enabled }}
            - {name: external, containerPort: 9094}
            {{- end }}
          # A pod is ready once it has caught up, which is what a roll waits for.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The stop goes ahead after two minutes, whatever the answer.
            preStop:
              exec:
                command: [sazava, health, --stoppable, --wait, 2m]
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/sazava}
            - {name: config, mountPath: /etc/sazava/config, readOnly: true}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/sazava/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- with .Values.tls.secretName }}
        - {name: tls, secret: {secretName: {{ . | quote }}}}
        {{- end }}
        {{- if not .Values.persistence.enabled }}
        - {name: data, emptyDir: {}}
        {{- end }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.persistence.size }}}
  {{- end }}
