{{- $crds := include "muster.crdNames" . | fromYamlArray | default list | join "," }}
{{- range include "muster.workloads" . | fromYamlArray }}
{{- $values := get $.Values .key }}
{{- $name := include "muster.name" (list $ .suffix) }}
{{- $selector := include "muster.selector" $ | fromYaml | merge (dict "app.kubernetes.io/component" .component "muster/deployment" $name) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "muster.metadata" (list $ .suffix) | nindent 2 }}
    app.kubernetes.io/component: {{ .component }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  annotations:
    muster/replicas: {{ $values.replicas | quote }}
    muster/crds: {{ quote $crds }}
    {{- if eq .component "trainjob-operator" }}
    muster/runtimes: {{ (include "muster.runtimeNames" $ | fromJson).ordinary | join "," | quote }}
    {{- end }}
spec:
  replicas: {{ ternary 0 $values.replicas .paused }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge dict $selector ($.Values.pods.labels | default dict) | toYaml | nindent 8 }}
      {{- with $.Values.pods.annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      # The image names its user by number, which leaves OpenShift free to choose another.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- toYaml $selector | nindent 14 }}
      {{- range $field, $value := pick $.Values.pods "nodeSelector" "tolerations" "affinity" "priorityClassName" | merge (pick $values "volumes") }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: {{ .component }}
          image: {{ $values.image | default (include "muster.image" (list $ .component)) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - --zap-log-level={{ $.Values.logLevel }}
            {{- with $.Values.watchNamespace }}
            - --namespace={{ . }}
            {{- end }}
            {{- concat .args ($values.extraArgs | default list) | toYaml | nindent 12 }}
          {{- range $field, $value := pick $values "env" "resources" "volumeMounts" }}
          {{- with $value }}
          {{- dict $field . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          ports:
            - { name: metrics, containerPort: 8080 }
            - { name: probes, containerPort: 8081 }
            {{- if eq .component "webhook-server" }}
            - { name: https, containerPort: 9443 }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          # Generous, because listing a large cluster at startup blocks the event loop, and a restart would only list it again.
          livenessProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: probes }
            periodSeconds: 3
            timeoutSeconds: 5
            failureThreshold: 5
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
{{- if $.Values.disruptionBudgets }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "muster.metadata" (list $ .suffix) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
{{- end }}
{{- end }}
