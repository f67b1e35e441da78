{{- /* A role and its binding. Takes `root`, `suffix`, `rules`, and `namespace` unless it is cluster-wide. */}}
{{- define "nodetide.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $name := printf "%s-%s" (include "nodetide.fullname" .root) .suffix }}
{{- $annotations := include "nodetide.filledIn" (list .root .root.Values.rbac.annotations) | fromJson }}
{{- $metadata := include "nodetide.metadata" (dict "root" .root "name" $name "namespace" .namespace "clusterWide" (empty .namespace) "annotations" $annotations) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ $metadata }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ $metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "nodetide.serviceAccount" .root | quote }}
    namespace: {{ quote .root.Release.Namespace }}
{{- end }}

{{- define "nodetide.workloadRules" }}
- apiGroups: [""]
  resources: [namespaces, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, update]
- apiGroups: [""]
  resources: [events, pods/eviction]
  verbs: [create]
- apiGroups: [apps]
  resources: [daemonsets, replicasets, statefulsets]
  verbs: [list, watch]
{{- if include "nodetide.isOn" (list . "surge-before-evict") }}
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, watch, patch]
{{- end }}
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list, watch]
{{- include "nodetide.capacityRules" . }}
{{- end }}

{{- define "nodetide.statusRules" }}
- apiGroups: [autoscaling.x-k8s.io]
  resources: [{{ . }}]
  verbs: [get, list, watch]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [{{ . }}/status]
  verbs: [patch]
{{- end }}

{{- define "nodetide.capacityRules" }}
{{- $controller := include "nodetide.isOn" (list . "capacity-buffer-controller-enabled") }}
{{- $buffers := or $controller (include "nodetide.isOn" (list . "capacity-buffer-pod-injection-enabled")) }}
{{- $requests := include "nodetide.isOn" (list . "enable-provisioning-requests") }}
{{- if include "nodetide.isOn" (list . "enable-dynamic-resource-allocation" true) }}
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceclaims, resourceslices{{ if or $buffers $requests }}, resourceclaimtemplates{{ end }}]
  verbs: [list, watch]
{{- end }}
{{- if or $buffers $requests }}
- apiGroups: [""]
  resources: [podtemplates]
  verbs: [list, watch{{ if $controller }}, create, patch{{ end }}]
{{- end }}
{{- if $buffers }}
{{- include "nodetide.statusRules" "capacitybuffers" }}
{{- end }}
{{- if $controller }}
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [list, watch]
{{- /* The PodTemplate of a buffer that names a workload is copied from one of these. */}}
- apiGroups: [""]
  resources: [pods, replicationcontrollers]
  verbs: [get]
- apiGroups: [apps]
  resources: [replicasets, statefulsets]
  verbs: [get]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get]
{{- end }}
{{- if $requests }}
{{- include "nodetide.statusRules" "provisioningrequests" }}
{{- end }}
{{- if include "nodetide.isOn" (list . "capacity-quotas-enabled") }}
{{- include "nodetide.statusRules" "capacityquotas" }}
{{- end }}
{{- end }}

{{- define "nodetide.stateRules" }}
{{- $status := include "nodetide.flag" (list . "status-config-map-name" "cluster-autoscaler-status") }}
{{- $groups := include "nodetide.flag" (list . "group-config-map-name" "nodetide-groups") }}
{{- $lease := include "nodetide.flag" (list . "lease-resource-name" "cluster-autoscaler") }}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: {{ list $status $groups "cluster-autoscaler-priority-expander" | toJson }}
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ quote $status }}]
  verbs: [update]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "nodetide.flag" (list . "leader-elect-resource-name" $lease) | quote }}]
  verbs: [get, update]
{{- end }}

{{- define "nodetide.managementRules" }}
{{- $group := get (.Values.extraEnv | default dict) "CAPI_GROUP" | default "cluster.x-k8s.io" | quote }}
- apiGroups: [{{ $group }}]
  resources: [machinedeployments, machinepools, machines, machinesets]
  verbs: [get, list, watch]
- apiGroups: [{{ $group }}]
  resources: [machines, machinesets]
  verbs: [update]
- apiGroups: [{{ $group }}]
  resources: [machinedeployments/scale, machinepools/scale]
  verbs: [patch]
{{- range .Values.rbac.infrastructureTemplates }}
- apiGroups: [{{ .apiGroup | default "infrastructure.cluster.x-k8s.io" | quote }}]
  resources: {{ required "each of rbac.infrastructureTemplates needs resources" .resources | toJson }}
  verbs: [get, list, watch]
{{- end }}
{{- end }}

{{- $rbac := .Values.rbac }}
{{- if include "nodetide.makesServiceAccount" . }}
{{- $annotations := include "nodetide.filledIn" (list . $rbac.serviceAccount.annotations) | fromJson }}
apiVersion: v1
kind: ServiceAccount
{{ include "nodetide.metadata" (dict "root" . "name" (include "nodetide.serviceAccount" .) "annotations" $annotations) }}
automountServiceAccountToken: {{ ne (toString $rbac.serviceAccount.automountServiceAccountToken) "false" }}
{{- end }}

{{- /* A cluster that is reached by kubeconfig needs nothing from the service account. */}}
{{- $reach := include "nodetide.reach" . }}
{{- if and $rbac.create (ne $reach "none") }}
{{- $confined := ternary "" (.Values.autoDiscovery.namespace | default .Release.Namespace) $rbac.clusterScoped }}
{{- if hasPrefix "incluster" $reach }}
{{- include "nodetide.grant" (dict "root" . "suffix" "workload" "rules" (include "nodetide.workloadRules" .)) }}
{{- include "nodetide.grant" (dict "root" . "suffix" "state" "namespace" (include "nodetide.stateNamespace" .) "rules" (include "nodetide.stateRules" .)) }}
{{- end }}
{{- if hasSuffix "incluster" $reach }}
{{- if and $confined (not .Values.autoDiscovery.namespace) }}
{{- fail "rbac.clusterScoped is false; set autoDiscovery.namespace to where the groups are" }}
{{- end }}
{{- include "nodetide.grant" (dict "root" . "suffix" "management" "namespace" $confined "rules" (include "nodetide.managementRules" .)) }}
{{- end }}
{{- with $rbac.additionalRules }}
{{- include "nodetide.grant" (dict "root" $ "suffix" "additional" "namespace" $confined "rules" (toYaml .)) }}
{{- end }}
{{- end }}
