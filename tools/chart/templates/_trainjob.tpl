{{/* Not empty if this release runs TrainJobs. The values are absent after `helm upgrade --reuse-values` from an older release. */}}
{{- define "muster.hasTrainJobs" -}}
{{- if (.Values.trainJobOperator).enabled }}true{{ end }}
{{- end }}

{{/* Not empty if the cluster has the CRD of ClusterTrainingRuntime. Without it, `lookup` of one is an error. */}}
{{- define "muster.servesRuntimes" -}}
{{- if .Capabilities.APIVersions.Has "trainer.kubeflow.org/v1alpha1/ClusterTrainingRuntime" }}true{{ end }}
{{- end }}

{{/* The runtimes that the last revision had, apart from hooks, with commas between them. A template cannot read that revision, so its Deployment lists them. */}}
{{- define "muster.lastRuntimes" -}}
{{- $found := lookup "apps/v1" "Deployment" .Release.Namespace (include "muster.name" (list . "trainjob-operator")) }}
{{- dig "metadata" "annotations" "muster/runtimes" "" $found }}
{{- end }}

{{/* Takes (list $ name), and gives that runtime with the release's images and annotations, as JSON. */}}
{{- define "muster.runtime" -}}
{{- $values := (first .).Values.trainJobOperator.runtimes }}
{{- $runtime := (first .).Files.Get (printf "files/runtimes/%s.yaml" (last .)) | fromYaml }}
{{- $framework := get $runtime.metadata.labels "trainer.kubeflow.org/framework" }}
{{- range $runtime.spec.template.spec.replicatedJobs }}
{{- range $container := .template.spec.template.spec.containers }}
{{- with get ($values.images | default dict) (eq .name "node" | ternary $framework .name) }}{{ $_ := set $container "image" . }}{{ end }}
{{- end }}
{{- end }}
{{- /* A runtime outlives the release, as the jobs do: the SDK and Kueue read it for as long as a job names it. */}}
{{- $annotations := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- range $key, $value := get ($values.annotations | default dict) (last .) | default dict }}
{{- $_ := set $annotations $key (include "muster.jobDefaultText" $value) }}
{{- end }}
{{- $_ := set $runtime.metadata "annotations" $annotations }}
{{- /* The webhook may be registered and have no ready pod, as while the release is paused. The chart has checked the values. */}}
{{- $_ := set $runtime.metadata.labels "trainer.kubeflow.org/webhook-validation" "disabled" }}
{{- toJson $runtime }}
{{- end }}

{{/*
The runtimes that this release installs or upgrades, as JSON: their names under `ordinary` and under `hooks`. Helm
deletes a hook to upgrade it, so a runtime is one only where an ordinary object would not work:

- Helm looks up the kind of every ordinary object before it creates any, so it cannot add one together with its CRD.
  A hook is looked up when it runs, which with --wait is after the CRD is served.
- When Helm 3 adopts a custom resource that the last revision lacked, it does not change it. So one is adopted only if
  it needs no change.
*/}}
{{- define "muster.runtimeNames" -}}
{{- $names := dict "ordinary" list "hooks" list }}
{{- $isServed := include "muster.servesRuntimes" . }}
{{- $last := include "muster.lastRuntimes" . | splitList "," }}
{{- range (.Values.trainJobOperator.runtimes).install }}
{{- $found := and $isServed (lookup "trainer.kubeflow.org/v1alpha1" "ClusterTrainingRuntime" "" .) }}
{{- if or (not $found) (include "muster.isOurs" (list $ $found)) }}
{{- $differs := and $found (ne (get $found.metadata.annotations "chart.muster/digest") (include "muster.runtime" (list $ .) | sha256sum)) }}
{{- $isHook := or (and $.Values.crds.install (not $isServed)) (and $differs (not (has . $last))) }}
{{- $list := empty $isHook | ternary "ordinary" "hooks" }}
{{- $_ := set $names $list (append (get $names $list) .) }}
{{- end }}
{{- end }}
{{- toJson $names }}
{{- end }}

{{/*
The namespace of the ConfigMap that the SDK reads. The SDK's default is kubeflow-system. The chart does not create that
namespace, since Helm could then delete it one day with whatever else had been installed there.
*/}}
{{- define "muster.sdkNamespace" -}}
{{- $usual := empty (lookup "v1" "Namespace" "" "kubeflow-system") | ternary .Release.Namespace "kubeflow-system" }}
{{- .Values.trainJobOperator.sdkNamespace | default $usual }}
{{- end }}
