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

{{/* The program's arguments, as a YAML list. */}}
{{- define "nodetide.args" -}}
{{- $mode := .Values.clusterAPIMode }}
{{- $modes := list "incluster-incluster" "incluster-kubeconfig" "kubeconfig-incluster" "kubeconfig-kubeconfig" "single-kubeconfig" }}
{{- if not (has $mode $modes) }}
{{- fail (printf "clusterAPIMode is %v; use one of %s" $mode (join ", " $modes)) }}
{{- end }}
{{- if ne .Values.cloudProvider "clusterapi" }}
{{- fail (printf "cloudProvider is %v, but this release has only clusterapi" .Values.cloudProvider) }}
{{- end }}
- --cloud-provider=clusterapi
- {{ print "--namespace=" (.Values.clusterAPIConfigMapsNamespace | default .Release.Namespace) | quote }}
{{- if not (hasPrefix "incluster" $mode) }}
- {{ print "--kubeconfig=" .Values.clusterAPIWorkloadKubeconfigPath | quote }}
{{- end }}
{{- if eq $mode "kubeconfig-incluster" }}
- --clusterapi-cloud-config-authoritative
{{- else if has $mode (list "incluster-kubeconfig" "kubeconfig-kubeconfig") }}
- {{ print "--cloud-config=" .Values.clusterAPICloudConfigPath | quote }}
{{- end }}
{{- $terms := list }}
{{- range concat (list (pick .Values.autoDiscovery "clusterName" "namespace")) (.Values.autoDiscovery.labels | default list) }}
{{- range $key, $value := . }}
{{- if not (has $value (list "" nil)) }}
{{- $terms = append $terms (printf "%s=%s" $key (include "nodetide.scalar" $value)) }}
{{- end }}
{{- end }}
{{- end }}
{{- with $terms }}
- {{ print "--node-group-auto-discovery=clusterapi:" (join "," .) | quote }}
{{- end }}
{{- if .Values.explain.tokenSecret }}
- --explain-token-file=/etc/nodetide/explain/token
{{- end }}
{{- range $key, $value := .Values.extraArgs }}
{{- $flag := print "--" (splitList "_" $key | first) }}
- {{ ternary $flag (print $flag "=" (include "nodetide.scalar" $value)) (kindIs "invalid" $value) | quote }}
{{- end }}
{{- range .Values.customArgs }}
- {{ quote . }}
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
