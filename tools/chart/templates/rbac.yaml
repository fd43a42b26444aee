{{- define "muster.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "muster.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- if .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range .rules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }} }
subjects:
  {{- if .group }}
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote .group }} }
  {{- else }}
  - { kind: ServiceAccount, name: {{ .account }}, namespace: {{ .root.Release.Namespace | quote }} }
  {{- end }}
{{- end }}
{{- end }}

{{- range include "muster.workloads" . | fromYamlArray }}
{{- $account := include "muster.name" (list $ .suffix) }}
{{- $to := dict "root" $ "account" $account }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "muster.metadata" (list $ .suffix) | nindent 2 }}
{{- include "muster.grant" (merge (dict "name" $account "namespace" $.Release.Namespace "rules" .own) $to) }}
{{- include "muster.grant" (merge (dict "name" (include "muster.clusterName" (list $ .suffix)) "namespace" $.Values.watchNamespace "rules" .served) $to) }}
{{- range $name, $rules := .cluster }}
{{- include "muster.grant" (merge (dict "name" $name "rules" $rules) $to) }}
{{- end }}
{{- end }}
