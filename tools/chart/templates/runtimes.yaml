{{- /*
Helm looks up the kind of every object before it creates any, so it cannot install a CRD and an object of that kind
together. A hook is looked up only when it runs. So in the revision that adds the CRD the runtimes are hooks, which carry
the marks by which the next revision adopts them. They do not stay hooks, since Helm deletes a hook to upgrade it.

A runtime outlives the release, as the jobs do: the SDK and Kueue read it for as long as a job names it.
*/}}
{{- $isHook := and .Values.crds.install (not (include "muster.servesRuntimes" .)) }}
{{- range $name := include "muster.runtimeNames" . | fromYamlArray }}
{{- $values := $.Values.trainJobOperator.runtimes }}
{{- $runtime := $.Files.Get (printf "files/runtimes/%s.yaml" $name) | fromYaml }}

{{- $framework := get $runtime.metadata.labels "trainer.kubeflow.org/framework" }}
{{- range $runtime.spec.template.spec.replicatedJobs }}
{{- range $container := .template.spec.template.spec.containers }}
{{- with get ($values.images | default dict) (eq .name "node" | ternary $framework .name) }}{{ $_ := set $container "image" . }}{{ end }}
{{- end }}
{{- end }}

{{- $annotations := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- range $key, $value := get ($values.annotations | default dict) $name | default dict }}
{{- $_ := set $annotations $key (include "muster.jobDefaultText" $value) }}
{{- end }}
{{- if $isHook }}
{{- $_ := set $annotations "helm.sh/hook" "post-install,post-upgrade" }}
{{- $_ := set $annotations "meta.helm.sh/release-name" $.Release.Name }}
{{- $_ := set $annotations "meta.helm.sh/release-namespace" $.Release.Namespace }}
{{- end }}
{{- $_ := set $runtime.metadata "annotations" $annotations }}

{{- /* The webhook may be registered and have no ready pod, as while the release is paused. The chart has checked the values. */}}
{{- $_ := set $runtime.metadata.labels "trainer.kubeflow.org/webhook-validation" "disabled" }}
{{- $_ := merge $runtime.metadata.labels (include "muster.labels" $ | fromYaml) }}
---
{{ toYaml $runtime }}
{{- end }}
