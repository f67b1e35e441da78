{{/*
The cloud provider, or nothing for a hub. Upstream's chart defaults to aws and nodetide 0.1.0's to clusterapi, so an
empty cloudProvider is accepted only with values that could work with just one of the two.
*/}}
{{- define "nodetide.provider" -}}
{{- $v := .Values }}
{{- $discovery := $v.autoDiscovery }}
{{- $clusterAPI := or (ne $v.clusterAPIMode "incluster-incluster") $v.clusterAPIKubeconfigSecret $v.clusterAPIConfigMapsNamespace $discovery.namespace $discovery.labels $v.rbac.infrastructureTemplates }}
{{- $settings := toJson (list $v.rbac.serviceAccount.annotations $v.extraEnv $v.extraEnvSecrets $v.extraArgs $v.customArgs) }}
{{- $aws := or $v.awsRegion $v.awsAccessKeyID $v.autoscalingGroups (regexMatch "eks[.]amazonaws[.]com/|\"AWS_|asg:tag=" $settings) }}
{{- if eq $v.mode "hub" }}
{{- else if $v.cloudProvider }}{{ $v.cloudProvider }}
{{- else if and $v.awsRegion (not $clusterAPI) }}aws
{{- else if and (not $aws) (or $clusterAPI (not $discovery.clusterName)) }}clusterapi
{{- else }}
{{- fail "cloudProvider is not set, and the other values leave it in doubt; set cloudProvider to aws if they come from upstream's chart, or to clusterapi if they come from nodetide 0.1.0's" }}
{{- end }}
{{- end }}

{{/* How the workload and the management cluster are reached. A cloud has only the first, and a hub neither. */}}
{{- define "nodetide.reach" -}}
{{- if eq .Values.mode "hub" }}none
{{- else if eq (include "nodetide.provider" .) "clusterapi" }}{{ .Values.clusterAPIMode }}
{{- else }}incluster-cloud
{{- end }}
{{- end }}

{{/* The provider's environment variables, as a YAML map. */}}
{{- define "nodetide.providerEnv" -}}
{{- $v := .Values }}
{{- $provider := include "nodetide.provider" . }}
{{- $all := dict }}
{{- if eq $provider "aws" }}
{{- $all = dict "AWS_REGION" (tpl ($v.awsRegion | default "") .) }}
{{- else if eq $provider "azure" }}
{{- $all = dict
  "ARM_SUBSCRIPTION_ID" $v.azureSubscriptionID
  "ARM_RESOURCE_GROUP" $v.azureResourceGroup
  "ARM_TENANT_ID" $v.azureTenantID
  "ARM_CLIENT_ID" $v.azureClientID
  "ARM_VM_TYPE" $v.azureVMType
  "ARM_USE_WORKLOAD_IDENTITY_EXTENSION" $v.azureUseWorkloadIdentityExtension
  "ARM_USE_MANAGED_IDENTITY_EXTENSION" (and $v.azureUseManagedIdentityExtension (not $v.azureUseWorkloadIdentityExtension))
  "ARM_USER_ASSIGNED_IDENTITY_ID" $v.azureUserAssignedIdentityID
  "AZURE_ENABLE_FORCE_DELETE" $v.azureEnableForceDelete }}
{{- end }}
{{- range $name, $value := $all }}
{{- if $value }}
{{ $name }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}
