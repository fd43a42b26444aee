{{/* The API groups that the webhook serves, as a YAML list. */}}
{{- define "muster.webhookGroups" -}}
{{- if .Values.webhookServer.enabled }}
{{- if and .Values.trainingOperator.enabled .Values.webhookServer.validateJobs }}
- kubeflow.org
{{- end }}
{{- if .Values.rssOperator.enabled }}
- uniffle.apache.org
{{- end }}
{{- end }}
{{- end }}

{{/*
One entry for each Deployment, as a YAML list. Its RBAC rules are split by where they are granted: `served` in the
watched namespaces, `own` in the release's, and `cluster` by the name of the ClusterRole that holds them.
*/}}
{{- define "muster.workloads" -}}
{{- $rbac := .Files.Get "files/rbac.generated.yaml" | fromYaml }}
{{- $context := dict "root" . "rbac" $rbac }}
{{- with .Values.trainingOperator }}
{{- if and .enabled .deploymentPerKind }}
{{- range .kinds }}
{{ include "muster.training" (merge (dict "suffix" (printf "training-operator-%s" (lower .)) "kinds" (list .)) $context) }}
{{- end }}
{{- else if .enabled }}
{{ include "muster.training" (merge (dict "suffix" "training-operator" "kinds" .kinds) $context) }}
{{- end }}
{{- end }}
{{- if .Values.rssOperator.enabled }}
- suffix: rss-operator
  component: rss-operator
  key: rssOperator
  args: [--leader-election=true]
  served: {{ toJson $rbac.shuffle.served }}
  own: {{ toJson $rbac.shuffle.own }}
{{- end }}
{{- if include "muster.webhookGroups" . }}
{{ include "muster.webhook" $context }}
{{- end }}
{{- end }}

{{- define "muster.training" -}}
{{- $values := .root.Values.trainingOperator }}
{{- $parts := list .rbac.training.always }}
{{- range .kinds }}{{ $parts = append $parts (get $.rbac.training.kinds .) }}{{ end }}
{{- if $values.gangScheduler }}{{ $parts = append $parts .rbac.training.gang }}{{ end }}
{{- /* It is absent after `helm upgrade --reuse-values` from a release that did not have it. */}}
{{- $readsNamespaces := ne (toJson $values.namespaceDefaults) "false" }}
{{- if $readsNamespaces }}{{ $parts = append $parts .rbac.training.namespaceDefaults }}{{ end }}
{{- $rules := dict "served" list "own" list "cluster" list }}
{{- range $part := $parts }}
{{- range $scope, $more := $part }}{{ $_ := set $rules $scope (concat (get $rules $scope) $more) }}{{ end }}
{{- end }}
- suffix: {{ .suffix }}
  component: training-operator
  key: trainingOperator
  args:
    - --leader-elect=true
    {{- /* OpenShift gives each pod a user from its namespace's range, and refuses a container that names another. */}}
    {{- if .root.Capabilities.APIVersions.Has "security.openshift.io/v1" }}
    - --init-container-user=0
    {{- end }}
    - --leader-election-id={{ include "muster.name" (list .root .suffix) }}
    {{- /* A kind that --enable-scheme names raises an alert while its CRD is missing. Without the flag the operator runs the kinds whose CRDs exist, which suits CRDs that are installed separately. */}}
    {{- if or .root.Values.crds.install (lt (len .kinds) (len .rbac.training.kinds)) }}
    {{- range .kinds }}
    - --enable-scheme={{ . }}
    {{- end }}
    {{- end }}
    {{- with $values.gangScheduler }}
    - {{ printf "--gang-scheduler-name=%s" . | toJson }}
    {{- end }}
    {{- if not $readsNamespaces }}
    - --namespace-defaults=false
    {{- end }}
    {{- range $key, $value := $values.jobDefaults }}
    - {{ printf "--job-default=%s=%s" $key (include "muster.jobDefaultText" $value) | toJson }}
    {{- end }}
  served: {{ toJson $rules.served }}
  own: {{ toJson $rules.own }}
  cluster:
    {{ include "muster.clusterName" (list .root (printf "%s-cluster" .suffix)) }}: {{ toJson $rules.cluster }}
{{- end }}

{{- define "muster.webhook" -}}
{{- $groups := include "muster.webhookGroups" .root | fromYamlArray }}
{{- $secret := include "muster.name" (list .root "webhook-certificate") }}
{{- $served := list }}
{{- range $groups }}{{ $served = concat $served (get $.rbac.webhook.groups .).served }}{{ end }}
- suffix: webhook-server
  component: webhook-server
  key: webhookServer
  args:
    - --port=9443
    - --external-service={{ include "muster.name" (list .root "webhook-server") }}
    - --webhook-secret-name={{ $secret }}
    {{- range $groups }}
    - --api-group={{ . }}
    - --owner={{ . }}={{ include "muster.ownerName" (list $.root .) }}
    {{- end }}
    {{- if has "kubeflow.org" $groups }}
    {{- range .root.Values.trainingOperator.kinds }}
    - --enable-scheme={{ . }}
    {{- end }}
    {{- end }}
  served: {{ toJson $served }}
  own: {{ toJson .rbac.webhook.own | replace "$SECRET" $secret }}
  cluster:
    {{- range $groups }}
    {{- $owner := include "muster.ownerName" (list $.root .) }}
    {{ $owner }}: {{ toJson (get $.rbac.webhook.groups .).cluster | replace "$OWNER" $owner }}
    {{- end }}
{{- end }}
