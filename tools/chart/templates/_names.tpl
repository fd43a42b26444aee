{{/* The prefix always contains "muster", so that no name collides with an object of the Go operators. */}}
{{- define "muster.prefix" -}}
{{- ternary .Release.Name (printf "%s-muster" .Release.Name) (contains "muster" .Release.Name) | replace "." "-" -}}
{{- end }}

{{/* Takes (list $ suffix). A long prefix is cut, and a digest keeps two releases apart. */}}
{{- define "muster.name" -}}
{{- $prefix := include "muster.prefix" (first .) -}}
{{- if or (gt (len $prefix) 33) (not (regexMatch "^[a-z]" $prefix)) -}}
{{- $prefix = printf "muster-%s-%s" (trunc 19 $prefix | trimSuffix "-") (sha256sum $prefix | trunc 6) -}}
{{- end -}}
{{- printf "%s-%s" $prefix (last .) -}}
{{- end }}

{{/* Takes (list $ suffix). Releases of one name in two namespaces must not share a ClusterRole. */}}
{{- define "muster.clusterName" -}}
{{- printf "%s.%s" (include "muster.name" .) (first .).Release.Namespace -}}
{{- end }}

{{/* Takes (list $ group). This ClusterRole owns the group's webhook configurations. */}}
{{- define "muster.ownerName" -}}
{{- include "muster.clusterName" (list (first .) (printf "webhook-server-%s" (last . | splitList "." | first))) -}}
{{- end }}

{{/* Takes (list $ app). */}}
{{- define "muster.image" -}}
{{- $root := first . -}}
{{- printf "%s/%s:%s" $root.Values.image.registry (last .) ($root.Values.image.tag | default $root.Chart.AppVersion) -}}
{{- end }}

{{- define "muster.selector" -}}
app.kubernetes.io/name: muster
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "muster.labels" -}}
{{ include "muster.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes (list $ suffix), and gives the start of a namespaced object's metadata, with its labels last. */}}
{{- define "muster.metadata" -}}
name: {{ include "muster.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "muster.labels" (first .) | nindent 2 }}
{{- end }}
