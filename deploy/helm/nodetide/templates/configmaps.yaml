{{- /* A value may be YAML, or a string that holds YAML. */}}
{{- define "nodetide.document" -}}
{{ if kindIs "string" . }}{{ . }}{{ else }}{{ toYaml . }}{{ end }}
{{- end }}

{{- $inWorkloadCluster := hasPrefix "incluster" .Values.clusterAPIMode }}
{{- $namespace := ternary (include "nodetide.stateNamespace" .) "" $inWorkloadCluster }}
{{- with .Values.expanderPriorities }}
---
apiVersion: v1
kind: ConfigMap
{{ include "nodetide.metadata" (dict "root" $ "name" "cluster-autoscaler-priority-expander" "namespace" $namespace "annotations" $.Values.priorityConfigMapAnnotations) }}
data:
  {{- /* Helm turns the priorities into strings; upstream, after a roll-back, reads only numbers. */}}
  priorities: {{ regexReplaceAll "(?m)^\"(-?[0-9]+)\":" (include "nodetide.document" .) "${1}:" | toJson }}
{{- end }}
{{- with .Values.groups }}
---
apiVersion: v1
kind: ConfigMap
{{ include "nodetide.metadata" (dict "root" $ "name" (include "nodetide.flag" (list $ "group-config-map-name" "nodetide-groups")) "namespace" $namespace) }}
data:
  {{- /* A list is the rules alone; anything else is the whole document. */}}
  groups: {{ include "nodetide.document" (ternary (dict "version" 1 "rules" .) . (kindIs "slice" .)) | toJson }}
{{- end }}
