{{- if .Values.service.create }}
apiVersion: v1
kind: Service
{{ include "nodetide.metadata" (dict "root" . "annotations" .Values.service.annotations) }}
spec:
  selector: {{- include "nodetide.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.servicePort }}
      targetPort: http
{{- else if .Values.serviceMonitor.enabled }}
{{- fail "serviceMonitor.enabled needs service.create" }}
{{- end }}

{{- with .Values.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "nodetide.metadata" (dict "root" $ "namespace" .namespace "labels" .selector) }}
spec:
  namespaceSelector:
    matchNames: [{{ quote $.Release.Namespace }}]
  selector:
    matchLabels: {{- include "nodetide.selector" $ | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ quote .interval }}
{{- end }}
{{- end }}

{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $scope := printf "job=%q,namespace=%q" (include "nodetide.fullname" $) $.Release.Namespace }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "nodetide.metadata" (dict "root" $ "namespace" .namespace "labels" .additionalLabels) }}
spec:
  groups:
    - name: nodetide
      rules: {{- concat ($.Files.Get "alerts.yaml" | replace "SCOPE" $scope | fromYamlArray) (.rules | default list) | toYaml | nindent 8 }}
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
