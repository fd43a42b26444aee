{{- if .Values.userRoles }}
{{- $read := list "get" "list" "watch" }}
{{- $write := concat $read (list "create" "update" "patch" "delete" "deletecollection") }}
{{- range $role := list "view" "edit" "admin" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "muster.clusterName" (list $ $role) }}
  labels:
    {{- include "muster.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-{{ $role }}: "true"
rules:
  {{- range include "muster.kinds" $ | fromYamlArray }}
  {{- /* Every namespace shares a ClusterTrainingRuntime, so these roles only read it. */}}
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}]
    verbs: {{ or (eq $role "view") (eq .kind "ClusterTrainingRuntime") | ternary $read $write | toJson }}
  {{- if not (hasSuffix "TrainingRuntime" .kind) }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}/status]
    verbs: {{ eq $role "admin" | ternary "[get, update, patch]" "[get]" }}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}
