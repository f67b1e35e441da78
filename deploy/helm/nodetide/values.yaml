# A value that the Cluster Autoscaler's chart also has keeps its name and meaning.

image:
  # Where you pushed the output of tools/image or of deploy/Containerfile.
  repository: nodetide
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

cloudProvider: clusterapi

# How the workload cluster, and then the management cluster, is reached: incluster-incluster, incluster-kubeconfig,
# kubeconfig-incluster, kubeconfig-kubeconfig, or single-kubeconfig for one file that serves both.
clusterAPIMode: incluster-incluster
# A Secret with the kubeconfigs, under the keys `value` (workload) and `mgmt-kubeconfig` (management).
clusterAPIKubeconfigSecret: ""
clusterAPIWorkloadKubeconfigPath: /etc/kubernetes/value
clusterAPICloudConfigPath: /etc/kubernetes/mgmt-kubeconfig
# The workload cluster's namespace for the Lease and the ConfigMaps. Empty for the release's.
clusterAPIConfigMapsNamespace: ""

# Which groups to manage. With all three empty, every annotated group of every cluster.
autoDiscovery:
  clusterName: ""
  namespace: ""
  # Such as [{team: search}].
  labels: []

# Flags without their dashes. `_` ends the name, so startup-taint_1 and startup-taint_2 repeat a flag.
extraArgs: {}
# Whole arguments, passed last.
customArgs: []

# For the priority expander, such as {50: [".*spot.*"], 10: [".*"]}.
expanderPriorities: {}
priorityConfigMapAnnotations: {}

# Rules for single groups, such as [{match: {name: gpu-*}, max: 8}]; see docs/configuration.md. They become the
# ConfigMap nodetide-groups.
groups: []

explain:
  # A Secret whose key `token` opens the explain routes and the web page beyond loopback.
  tokenSecret: ""

rbac:
  create: true
  # False confines the Cluster API grant to autoDiscovery.namespace.
  clusterScoped: true
  # Templates that may be read to learn the size of a group at zero, such as
  # [{apiGroup: infrastructure.cluster.x-k8s.io, resources: [dockermachinetemplates]}].
  infrastructureTemplates: []
  additionalRules: []
  serviceAccount:
    create: true
    name: ""
    annotations: {}

# One leads; the other keeps a warm view.
replicaCount: 2
podDisruptionBudget:
  maxUnavailable: 1
priorityClassName: system-cluster-critical
resources:
  requests:
    cpu: 100m
    memory: 256Mi
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
nodeSelector: {}
tolerations: []
# Empty prefers a different node for each replica.
affinity: {}
topologySpreadConstraints: []
hostNetwork: false
dnsPolicy: ClusterFirst

nameOverride: ""
fullnameOverride: ""
additionalLabels: {}
podLabels: {}
podAnnotations: {}

# NAME: value
extraEnv: {}
# NAME: {name: OBJECT, key: KEY}
extraEnvSecrets: {}
extraEnvConfigMaps: {}
envFromSecret: ""
envFromConfigMap: ""
extraVolumes: []
extraVolumeMounts: []
# VOLUME: {name: SECRET, mountPath: PATH}
extraVolumeSecrets: {}

service:
  create: true
  servicePort: 8085
  annotations: {}

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  # Empty for the release's.
  namespace: ""
  interval: 10s
  # Labels by which Prometheus selects it.
  selector: {}
prometheusRule:
  enabled: false
  namespace: ""
  additionalLabels: {}
  # Added to the chart's own alerts.
  rules: []

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  namespace: ""
  labels:
    grafana_dashboard: "1"
