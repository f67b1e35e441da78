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
  {{- $own := include "nodetide.selector" .root | fromYaml }}
  {{- $_ := set $own "app.kubernetes.io/managed-by" .root.Release.Service }}
  labels: {{ merge $own (.labels | default dict) (.root.Values.additionalLabels | default dict) | toJson }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "nodetide.serviceAccount" -}}
{{- $account := .Values.rbac.serviceAccount -}}
{{ $account.name | default (ternary (include "nodetide.fullname" .) "default" $account.create) }}
{{- end }}

{{/* Helm reads numbers as floats, and would print a million as 1e+06. */}}
{{- define "nodetide.scalar" -}}
{{ if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}

{{/* A value may be YAML, or a string that holds YAML. */}}
{{- define "nodetide.document" -}}
{{ if kindIs "string" . }}{{ . }}{{ else }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* How the workload and the management cluster are reached. A cloud has only the first, and a hub neither. */}}
{{- define "nodetide.reach" -}}
{{- if eq .Values.mode "hub" }}none
{{- else if eq .Values.cloudProvider "clusterapi" }}{{ .Values.clusterAPIMode }}
{{- else }}incluster-cloud
{{- end }}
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

{{- define "nodetide.stateNamespace" -}}
{{ include "nodetide.flag" (list . "namespace" "") }}
{{- end }}
