{{/* The plural of `Kind.version.group`, by the rule that the daemons use. Takes `root` and `name`. */}}
{{- define "kferry.plural" -}}
{{- $kind := .name | splitList "." | first | lower }}
{{- with dig "kferry" "plurals" .name "" .root.Values.config }}{{ . }}
{{- else }}
  {{- if regexMatch "(s|x|z|ch|sh)$" $kind }}{{ $kind }}es
  {{- else if regexMatch "[^aeiou]y$" $kind }}{{ trimSuffix "y" $kind }}ies
  {{- else }}{{ $kind }}s
  {{- end }}
{{- end }}
{{- end }}

{{/*
The kinds that the configuration enables, as YAML: a map from `plural.group` to `group`, `version`,
`plural`, and whichever of these are true.
  queued      it gets Workloads, and is dispatched
  mutated     it passes the webhook
  gatesPods   it is held through its Pods, and its copy follows its spec
  owner       the webhook reads it, to learn whether its children are queued through it
  dispatched  it is copied to workers
*/}}
{{- define "kferry.kinds" -}}
{{- $config := .Values.config }}
{{- $queued := dict "queued" true "mutated" true "dispatched" true }}
{{- $known := dict
  "batch/job" (merge (dict "apiVersion" "batch/v1" "plural" "jobs" "owner" true) $queued)
  "pod" (merge (dict "apiVersion" "/v1" "plural" "pods") $queued)
  "deployment" (dict "apiVersion" "apps/v1" "plural" "deployments" "mutated" true "needsPods" true)
  "statefulset" (merge (dict "apiVersion" "apps/v1" "plural" "statefulsets" "gatesPods" true "needsPods" true) $queued) }}
{{- $enabled := dig "integrations" "frameworks" (list "batch/job") $config }}
{{- $own := dig "kferry" "kinds" list $config }}
{{- range concat (.Files.Get "kinds.yaml" | fromYamlArray) $own }}
  {{- $name := printf "%s/%s" (dir (required "config.kferry.kinds: an apiVersion is missing" .apiVersion)) (lower .kind) }}
  {{- $kind := dict "apiVersion" .apiVersion "plural" (required "config.kferry.kinds: a plural is missing" .plural) }}
  {{- $held := ternary (dict "owner" true) (dict "gatesPods" true "needsPods" true) (hasKey . "suspend") }}
  {{- $_ := set $known $name (merge $kind $held $queued) }}
  {{- if has . $own }}{{ $enabled = append $enabled $name }}{{ end }}
{{- end }}
{{- $kinds := list }}
{{- range $enabled }}
  {{- $kind := get $known . }}
  {{- if not $kind }}
    {{- fail (printf "config.integrations.frameworks: %q is not one of %s" . (keys $known | sortAlpha | join ", ")) }}
  {{- end }}
  {{- $kinds = append $kinds $kind }}
  {{- if $kind.needsPods }}{{ $kinds = append $kinds $known.pod }}{{ end }}
{{- end }}
{{- /* What an enabled kind makes its Pods through. */}}
{{- if or (has "ray.io/rayjob" $enabled) (has "ray.io/rayservice" $enabled) }}
  {{- $kinds = append $kinds (dict "apiVersion" "ray.io/v1" "plural" "rayclusters" "owner" true) }}
{{- end }}
{{- if has "trainer.kubeflow.org/trainjob" $enabled }}
  {{- $kinds = append $kinds (dict "apiVersion" "jobset.x-k8s.io/v1alpha2" "plural" "jobsets" "owner" true) }}
{{- end }}
{{- $external := list }}
{{- range dig "integrations" "externalFrameworks" list $config }}
  {{- $external = append $external (dict "name" . "owner" true) }}
{{- end }}
{{- range dig "multiKueue" "externalFrameworks" list $config }}
  {{- $external = append $external (dict "name" .name "owner" true "dispatched" true) }}
{{- end }}
{{- range $external }}
  {{- $parts := splitn "." 3 .name }}
  {{- $_ := set . "apiVersion" (printf "%s/%s" $parts._2 $parts._1) }}
  {{- $kinds = append $kinds (set . "plural" (include "kferry.plural" (dict "root" $ "name" .name))) }}
{{- end }}
{{- $all := dict }}
{{- range $kinds }}
  {{- $parts := split "/" .apiVersion }}
  {{- $key := printf "%s.%s" .plural $parts._0 }}
  {{- $_ := set $all $key (merge (get $all $key | default dict) (dict "group" $parts._0 "version" $parts._1) .) }}
{{- end }}
{{- toYaml $all }}
{{- end }}

{{/* One RBAC rule. Takes `kind`, an entry of the above, `verbs`, and perhaps `part`, such as /status. */}}
{{- define "kferry.kindRule" -}}
- apiGroups: [{{ quote .kind.group }}]
  resources: [{{ printf "%s%s" .kind.plural (.part | default "") | quote }}]
  verbs: [{{ .verbs }}]
{{- end }}

{{/* Takes the value `propagate`, and gives a list of `group` and `plural`. */}}
{{- define "kferry.propagated" -}}
{{- $kinds := list }}
{{- range . }}
  {{- $group := eq . "ResourceClaimTemplate" | ternary "resource.k8s.io" "" }}
  {{- $kinds = append $kinds (dict "group" $group "plural" (printf "%ss" (lower .))) }}
{{- end }}
{{- toJson $kinds }}
{{- end }}
