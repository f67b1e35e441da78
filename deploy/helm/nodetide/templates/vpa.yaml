{{- if (.Values.vpa).enabled }}
{{- $vpa := .Values.vpa }}
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
{{ include "nodetide.metadata" (dict "root" .) }}
spec:
  targetRef: {{ dict "apiVersion" "apps/v1" "kind" "Deployment" "name" (include "nodetide.fullname" .) | toJson }}
  updatePolicy: {{ dict "updateMode" ($vpa.updateMode | default "Auto") | toJson }}
  recommenders: [{{ dict "name" ($vpa.recommender | default "default") | toJson }}]
  resourcePolicy:
    containerPolicies: [{{ merge (dict "containerName" "nodetide") ($vpa.containerPolicy | default dict) | toJson }}]
{{- end }}
