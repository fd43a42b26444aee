{{- /* What Kubeflow's SDK reads outside the user's namespace, where a RoleBinding to `view` or `edit` grants nothing. */}}
{{- if include "muster.hasTrainJobs" . }}
{{- $namespace := include "muster.sdkNamespace" . }}
{{- $name := "kubeflow-trainer-public" }}
{{- $found := lookup "v1" "ConfigMap" $namespace $name }}
{{- if or (not $found) (include "muster.isOurs" (list . $found)) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
data:
  # The release of Trainer whose API is served.
  kubeflow_trainer_version: v2.3.0
{{- end }}

{{- if .Values.userRoles }}
{{- $to := dict "root" . "group" "system:authenticated" "name" (include "muster.clusterName" (list . "trainer-sdk")) }}
{{- $version := dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list $name) "verbs" (list "get") }}
{{- $runtimes := dict "apiGroups" (list "trainer.kubeflow.org") "resources" (list "clustertrainingruntimes") "verbs" (list "get" "list" "watch") }}
{{- include "muster.grant" (merge (dict "namespace" $namespace "rules" (list $version)) $to) }}
{{- include "muster.grant" (merge (dict "rules" (list $runtimes)) $to) }}
{{- end }}
{{- end }}
