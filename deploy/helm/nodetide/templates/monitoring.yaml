{{- $service := .Values.service }}
{{- $portName := $service.portName | default "http" }}
{{- if $service.create }}
apiVersion: v1
kind: Service
{{ include "nodetide.metadata" (dict "root" . "labels" $service.labels "annotations" $service.annotations) }}
spec:
  {{- range $field := list "type" "clusterIP" "externalIPs" "loadBalancerIP" "loadBalancerSourceRanges" }}
  {{- with get $service $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  selector: {{ include "nodetide.matchLabels" (list . $service.selector) }}
  ports:
    - name: {{ quote $portName }}
      port: {{ $service.servicePort }}
      targetPort: http
{{- else if .Values.serviceMonitor.enabled }}
{{- fail "serviceMonitor.enabled needs service.create" }}
{{- end }}

{{- with .Values.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "nodetide.metadata" (dict "root" $ "namespace" (.namespace | default $.Release.Namespace) "labels" .selector "annotations" .annotations) }}
spec:
  namespaceSelector:
    matchNames: [{{ quote $.Release.Namespace }}]
  selector:
    matchLabels: {{- include "nodetide.selector" $ | nindent 6 }}
  endpoints:
    - port: {{ quote $portName }}
      path: {{ .path | default "/metrics" | quote }}
      {{- with .interval }}
      interval: {{ quote . }}
      {{- end }}
      {{- range $field, $rules := pick . "relabelings" "metricRelabelings" }}
      {{- with $rules }}
      {{ $field }}: {{- tpl (toYaml .) $ | nindent 8 }}
      {{- end }}
      {{- end }}
{{- end }}
{{- end }}

{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $scope := printf "job=%q,namespace=%q" (include "nodetide.fullname" $) $.Release.Namespace }}
{{- $rules := .rules | default list }}
{{- /* Prometheus has the same braces as Helm. Rules are a template only if they use Helm's objects or escape braces. */}}
{{- if regexMatch "[{][{][^}]*([{][{]|[.](Values|Release|Chart|Capabilities)\\b|include )" (toJson $rules) }}
{{- $rules = tpl (toYaml $rules) $ | fromYamlArray }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "nodetide.metadata" (dict "root" $ "namespace" (.namespace | default $.Release.Namespace) "labels" .additionalLabels) }}
spec:
  groups:
    - name: nodetide
      {{- with .interval }}
      interval: {{ quote . }}
      {{- end }}
      rules: {{- concat ($.Files.Get "alerts.yaml" | replace "SCOPE" $scope | fromYamlArray) $rules | toYaml | nindent 8 }}
{{- end }}
{{- end }}

{{- with .Values.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "nodetide.metadata" (dict "root" $ "name" (print (include "nodetide.fullname" $) "-dashboard") "namespace" .namespace "labels" .labels) }}
data:
  nodetide.json: {{ $.Files.Get "dashboard.json" | toJson }}
{{- end }}
{{- end }}
