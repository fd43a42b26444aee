{{- if include "muster.hasTrainJobs" . }}
{{- $names := include "muster.runtimeNames" . | fromJson }}
{{- range concat $names.ordinary $names.hooks }}
{{- $text := include "muster.runtime" (list $ .) }}
{{- $runtime := fromJson $text }}
{{- $annotations := set $runtime.metadata.annotations "chart.muster/digest" (sha256sum $text) }}
{{- if has . $names.hooks }}
{{- $_ := set $annotations "helm.sh/hook" "post-install,post-upgrade" }}
{{- /* Helm does not mark a hook as the release's, and the next revision can adopt only what is marked. */}}
{{- $_ := set $annotations "meta.helm.sh/release-name" $.Release.Name }}
{{- $_ := set $annotations "meta.helm.sh/release-namespace" $.Release.Namespace }}
{{- end }}
{{- $_ := merge $runtime.metadata.labels (include "muster.labels" $ | fromYaml) }}
---
{{ toYaml $runtime }}
{{- end }}
{{- end }}
