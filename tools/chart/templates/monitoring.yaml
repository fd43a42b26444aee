{{- $name := include "muster.name" (list . "metrics") }}
{{- $series := printf "namespace=%q, job=%q" .Release.Namespace $name }}
{{- $labels := merge (include "muster.labels" . | fromYaml) (.Values.monitoring.labels | default dict) }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels }}

{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "muster.metadata" (list . "metrics") | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector:
    {{- include "muster.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: 8080, targetPort: metrics }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "muster.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      relabelings:
        - { action: replace, sourceLabels: [__meta_kubernetes_pod_label_muster_deployment], targetLabel: deployment }
{{- end }}

{{- if .Values.monitoring.alerts }}
{{- $file := .Files.Get "files/alerts.yaml" | replace "$SERIES" $series }}
{{- $rules := (fromYaml $file).once }}
{{- range include "muster.workloads" . | fromYamlArray }}
{{- if not .paused }}
{{- $rules = concat $rules ($file | replace "$DEPLOYMENT" (include "muster.name" (list $ .suffix)) | fromYaml).forEachDeployment }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  groups:
    - name: muster
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}

{{- if .Values.monitoring.dashboard }}
{{- $dashboard := .Files.Get "files/dashboard.generated.json" | replace "$SERIES" (replace "\"" "\\\"" $series) | fromJson }}
{{- $_ := set $dashboard "uid" (printf "muster-%s" (sha256sum $series | trunc 12)) }}
{{- $_ := set $dashboard "title" (printf "Muster (%s/%s)" .Release.Namespace .Release.Name) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- merge (deepCopy $metadata) (dict "labels" (dict "grafana_dashboard" "1")) | toYaml | nindent 2 }}
data:
  {{ $dashboard.uid }}.json: {{ toJson $dashboard | toJson }}
{{- end }}
