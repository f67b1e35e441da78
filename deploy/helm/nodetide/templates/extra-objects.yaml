{{- range .Values.extraObjects }}
---
{{ tpl (include "nodetide.document" .) $ }}
{{- end }}
