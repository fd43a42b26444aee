{{- /*
The CRDs are templates, because Helm never upgrades what is in the folder crds/ and applies no values to it. A CRD that
somebody else installed is left as it is. Each carries annotations that keep it when the release is uninstalled.
*/}}
{{- $crds := dict "jobsets.jobset.x-k8s.io" (.Files.Get "files/jobset-stand-in.yaml") }}
{{- $files := list "files/crds.generated.yaml" }}
{{- /* The two versions of MPIJob have one name, so the later file replaces the entry for v1. */}}
{{- if include "muster.hasMpiV2beta1" . }}{{ $files = append $files "files/mpijob-v2beta1.generated.yaml" }}{{ end }}
{{- if include "muster.hasTrainJobs" . }}{{ $files = append $files "files/trainer-crds.generated.yaml" }}{{ end }}
{{- range ternary $files list .Values.crds.install }}
{{- range $.Files.Lines . }}
{{- if hasPrefix "{" . }}{{ $_ := set $crds (fromJson .).metadata.name . }}{{ end }}
{{- end }}
{{- end }}
{{- range include "muster.crdNames" . | fromYamlArray }}
---
{{ get $crds . }}
{{- end }}
