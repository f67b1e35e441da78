{{- define "nodetide.name" -}}
{{ .Values.nameOverride | default .Chart.Name }}
{{- end }}

{{- define "nodetide.fullname" -}}
{{- $name := include "nodetide.name" . -}}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{ .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "nodetide.selector" -}}
app.kubernetes.io/name: {{ include "nodetide.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the chart's context as `root`, and optionally `name`, `namespace`, `clusterWide`, `labels`, `annotations`. */}}
{{- define "nodetide.metadata" -}}
metadata:
  name: {{ .name | default (include "nodetide.fullname" .root) | quote }}
  {{- if not .clusterWide }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  {{- end }}
  {{- $labels := merge (dict) (.labels | default dict) (.root.Values.additionalLabels | default dict) (dict "app.kubernetes.io/managed-by" .root.Release.Service) }}
  labels: {{ include "nodetide.strings" (merge (include "nodetide.selector" .root | fromYaml) $labels) }}
  {{- with .annotations }}
  annotations: {{ include "nodetide.strings" . }}
  {{- end }}
{{- end }}

{{/* A map of labels or annotations, in which Kubernetes takes only strings. */}}
{{- define "nodetide.strings" -}}
{{- $strings := dict }}
{{- range $key, $value := . }}
{{- if not (kindIs "invalid" $value) }}
{{- $_ := set $strings $key (include "nodetide.scalar" $value) }}
{{- end }}
{{- end }}
{{- toJson $strings }}
{{- end }}

{{/* (list CONTEXT MAP): the map as JSON, with the templates in its keys and values filled in. */}}
{{- define "nodetide.filledIn" -}}
{{- $filled := dict }}
{{- range $key, $value := include "nodetide.strings" (last .) | fromJson }}
{{- $_ := set $filled (tpl $key (first $)) (tpl $value (first $)) }}
{{- end }}
{{- toJson $filled }}
{{- end }}

{{/* (list CONTEXT LABELS): the labels that select the pods, which are the chart's own unless some are given. */}}
{{- define "nodetide.matchLabels" -}}
{{ include "nodetide.strings" (last . | default (include "nodetide.selector" (first .) | fromYaml)) }}
{{- end }}

{{/* "true", or nothing. Without rbac.create, upstream's chart makes no service account, and nodetide 0.1.0's did. */}}
{{- define "nodetide.makesServiceAccount" -}}
{{- $create := .Values.rbac.serviceAccount.create }}
{{- if kindIs "bool" $create }}{{ ternary "true" "" $create }}
{{- else if .Values.rbac.create }}true
{{- else }}
{{- fail "rbac.create is false; set rbac.serviceAccount.create to false to use an existing account, as upstream's chart does, or to true to have one made, as nodetide 0.1.0's did" }}
{{- end }}
{{- end }}

{{- define "nodetide.serviceAccount" -}}
{{ .Values.rbac.serviceAccount.name | default (ternary "default" (include "nodetide.fullname" .) (empty (include "nodetide.makesServiceAccount" .))) }}
{{- end }}

{{/* Helm reads numbers as floats, and would print a million as 1e+06. */}}
{{- define "nodetide.scalar" -}}
{{ if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}

{{/* A value may be YAML, or a string that holds YAML. */}}
{{- define "nodetide.document" -}}
{{ if kindIs "string" . }}{{ . }}{{ else }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* (list CONTEXT FLAG DEFAULT): the value that a flag ends up with, so that roles and ports follow it. */}}
{{- define "nodetide.flag" -}}
{{- $prefix := printf "--%s=" (index . 1) -}}
{{- $value := index . 2 -}}
{{- range include "nodetide.args" (first .) | fromYamlArray -}}
{{- if hasPrefix $prefix . }}{{ $value = trimPrefix $prefix . }}{{ end -}}
{{- end -}}
{{ $value }}
{{- end }}

{{/* (list CONTEXT FLAG [DEFAULT]): not empty if a boolean flag ends up on. It may be given with no value. */}}
{{- define "nodetide.isOn" -}}
{{- $on := eq (toString (last .)) "true" -}}
{{- range include "nodetide.args" (first .) | fromYamlArray -}}
{{- $given := splitn "=" 2 . -}}
{{- if eq (trimAll "-" $given._0 | replace "_" "-") (index $ 1) }}{{ $on = has (lower ($given._1 | default "true")) (list "1" "t" "true") }}{{ end -}}
{{- end -}}
{{ ternary "true" "" $on }}
{{- end }}

{{- define "nodetide.stateNamespace" -}}
{{ include "nodetide.flag" (list . "namespace" "") }}
{{- end }}

{{/* Not empty if extraArgs or customArgs sets --namespace. */}}
{{- define "nodetide.givenNamespace" -}}
{{ regexFind "\"--namespace[=\"]" (include "nodetide.userArgs" .) }}
{{- end }}

{{/* The limit of the recordings' emptyDir: a multiple of --record-total-size, in the same unit. */}}
{{- define "nodetide.recordingLimit" -}}
{{- $total := include "nodetide.flag" (list . "record-total-size" "1Gi") }}
{{- $number := regexFind "^[0-9.]+" $total }}
{{- $limit := mulf $number (ternary 20 2 (eq .Values.mode "hub")) | ceil | int64 }}
{{- include "nodetide.scalar" (.Values.recording.sizeLimit | default (print $limit (trimPrefix $number $total))) }}
{{- end }}
