{{/* The custom resources that this release runs, as a YAML list of kind, group, version and plural. */}}
{{- define "muster.kinds" -}}
{{- $wanted := ternary .Values.trainingOperator.kinds list .Values.trainingOperator.enabled }}
{{- if .Values.rssOperator.enabled }}{{ $wanted = append $wanted "RemoteShuffleService" }}{{ end }}
{{- if include "muster.hasTrainJobs" . }}{{ $wanted = concat $wanted (list "TrainJob" "TrainingRuntime" "ClusterTrainingRuntime") }}{{ end }}
{{- range .Files.Get "files/kinds.generated.yaml" | fromYamlArray }}
{{- if has .kind $wanted }}
{{- if eq .kind "MPIJob" }}{{ $_ := set . "version" (include "muster.mpiJobVersion" $) }}{{ end }}
- {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}
