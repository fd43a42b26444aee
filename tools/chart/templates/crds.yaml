{{- /*
The CRDs are templates, because Helm never upgrades what is in the folder crds/ and applies no values to it. A CRD that
somebody else installed is left as it is. Each carries annotations that keep it when the release is uninstalled.
*/}}
{{- if .Values.crds.install }}
{{- $crds := dict }}
{{- range .Files.Lines "files/crds.generated.yaml" }}
{{- if hasPrefix "{" . }}{{ $_ := set $crds (fromJson .).metadata.name . }}{{ end }}
{{- end }}
{{- range include "muster.kinds" . | fromYamlArray }}
{{- $name := printf "%s.%s" .plural .group }}
{{- $found := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- $annotations := dig "metadata" "annotations" dict $found }}
{{- $isOurs := and (eq (get $annotations "meta.helm.sh/release-name") $.Release.Name) (eq (get $annotations "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- if or (not $found) $isOurs }}
---
{{ get $crds $name }}
{{- else }}
{{- $served := list }}
{{- range $found.spec.versions }}{{ if .served }}{{ $served = append $served .name }}{{ end }}{{ end }}
{{- if not (has .version $served) }}
{{- $fix := eq .group "kubeflow.org" | ternary (printf "trainingOperator.kinds: leave out %s" .kind) "rssOperator.enabled: set it to false" }}
{{- fail (printf "%s, since this cluster's CRD %s serves %s and not %s" $fix $name (join ", " $served) .version) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
