{{- with .Values.podDisruptionBudget }}
{{- /* A budget may have only one of the two, and the default of 1 is merged into whatever the user gives. */}}
{{- if and .minAvailable .maxUnavailable (ne (toString .maxUnavailable) "1") }}
{{- fail "podDisruptionBudget has both minAvailable and maxUnavailable; set only one of them" }}
{{- end }}
{{- $minimum := or .minAvailable (and (eq (toString .minAvailable) "0") (has (toString .maxUnavailable) (list "1" "<nil>"))) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "nodetide.metadata" (dict "root" $ "annotations" .annotations) }}
spec:
  selector:
    matchLabels: {{ include "nodetide.matchLabels" (list $ .selector) }}
  {{- $bound := ternary "maxUnavailable" "minAvailable" (empty $minimum) }}
  {{ $bound }}: {{ index . $bound | toJson }}
{{- end }}
