# Every key of format 1. Later releases must still read this file, so never edit it.
version: 1
duration: 50m
flags: [--expander=priority, --scale-down-unneeded-time=2m]
groups:
  - name: main
    min: 1
    max: 4
    size: 2
    bootTime: 30s
    deleteTime: 5s
    node:
      resources: {cpu: 4, memory: 16Gi, pods: 20, example.com/card: 1}
      reserved: {cpu: 100m}
      labels: {topology.kubernetes.io/zone: a, disk: fast}
      taints: ["spot=yes:PreferNoSchedule"]
    declared:
      resources: {cpu: 4, memory: 16Gi}
      labels: {topology.kubernetes.io/zone: a}
      taints: []
    startup:
      time: 10s
      taints: ["startup-taint.cluster-autoscaler.kubernetes.io/agent:NoSchedule"]
      missingResources: [example.com/card]
      missingLabels: [disk]
    options:
      scale-down-utilization-threshold: 0.6
      scale-down-gpu-utilization-threshold: 0.6
      scale-down-unneeded-time: 1m
      scale-down-unready-time: 10m
      max-node-provision-time: 5m
      max-node-startup-time: 5m
      scale-down-delay-after-add: 1m
      scale-down-delay-after-delete: 0s
      scale-down-delay-after-failure: 1m
      ignore-daemonsets-utilization: true
  - name: spot
    machines: fail
    calls: work
    discovered: true
    paused: false
    pinned: false
    node: {resources: {cpu: 4, memory: 16Gi}}
manifests:
  - {kind: PriorityClass, metadata: {name: high}, value: 1000, preemptionPolicy: Never}
  - kind: ConfigMap
    metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
    data:
      priorities: |
        20: [spot]
        10: [main]
  - {kind: Service, metadata: {name: web}}
  - kind: PodDisruptionBudget
    metadata: {name: web, namespace: shop}
    spec: {maxUnavailable: 50%, selector: {matchLabels: {app: web}}}
  - kind: PersistentVolume
    metadata: {name: disk, labels: {topology.kubernetes.io/zone: a}}
    spec: {capacity: {storage: 1Gi}, claimRef: {namespace: default, name: data-db-0}}
  - {kind: PersistentVolumeClaim, metadata: {name: data-db-0}, spec: {volumeName: disk}}
changes:
  - {at: 1m, scale: deployment/shop/web, replicas: 3}
  - {at: 5m, group: {name: spot, max: 0}}
  - {at: 6m, cordon: main-1}
  - {at: 6m10s, uncordon: main-1}
  - {at: 7m, unready: main-2}
  - {at: 7m10s, ready: main-2}
  - {at: 8m, restart: 30s}
  - {at: 10m, roll: main}
  - {at: 20m, delete: deployment/shop/web}
  - at: 21m
    apply:
      - kind: Pod
        metadata:
          name: once
          annotations:
            simulate.nodetide.io/run-time: 1m
            simulate.nodetide.io/start-time: 5s
            simulate.nodetide.io/stop-time: 5s
        spec: {containers: [{name: once}]}
---
kind: List
items:
  - kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      template:
        metadata: {labels: {app: web}}
        spec:
          priorityClassName: high
          containers: [{name: web, resources: {requests: {cpu: 3}}}]
  - kind: StatefulSet
    metadata: {name: db}
    spec:
      template:
        spec: {containers: [{name: db, resources: {requests: {cpu: 500m}}}]}
      volumeClaimTemplates: [{metadata: {name: data}}]
  - kind: DaemonSet
    metadata: {name: agent}
    spec:
      template:
        spec: {containers: [{name: agent, resources: {requests: {cpu: 100m}}}]}
