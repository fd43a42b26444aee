{{/* The names of the CRDs that this release installs or upgrades, as a YAML list. */}}
{{- define "muster.crdNames" -}}
{{- if .Values.crds.install }}
{{- range include "muster.kinds" . | fromYamlArray }}
{{- $name := printf "%s.%s" .plural .group }}
{{- $found := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- if or (not $found) (include "muster.isOurs" (list $ $found)) }}
- {{ $name }}
{{- end }}
{{- end }}
{{- end }}
{{- /* Applying JobSet's real CRD over the stand-in leaves Helm's annotations on it, so only the schema tells them apart. */}}
{{- if and (include "muster.hasTrainJobs" .) .Values.trainJobOperator.jobSetCrd }}
{{- $found := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "jobsets.jobset.x-k8s.io" }}
{{- if or (not $found) (and (include "muster.isOurs" (list . $found)) (contains "stand-in from Muster" (toJson $found.spec))) }}
- jobsets.jobset.x-k8s.io
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a CRD, and gives the versions that it serves as a JSON list. */}}
{{- define "muster.servedVersions" -}}
{{- $served := list }}
{{- range dig "spec" "versions" list . }}{{ if .served }}{{ $served = append $served .name }}{{ end }}{{ end }}
{{- toJson $served }}
{{- end }}

{{/* Takes (list $ object). Not empty if this release installed the object. */}}
{{- define "muster.isOurs" -}}
{{- $release := (first .).Release }}
{{- $annotations := dig "metadata" "annotations" dict (last .) }}
{{- if and (eq (get $annotations "meta.helm.sh/release-name") $release.Name) (eq (get $annotations "meta.helm.sh/release-namespace") $release.Namespace) }}true{{ end }}
{{- end }}
