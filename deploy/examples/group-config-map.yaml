# The cloud says nothing of this group's GPUs, so its pod waits until the group ConfigMap describes them. A pause
# then keeps the idle node, outlasts a bad edit, and ends when the ConfigMap is deleted.
version: 1
duration: 1h

groups:
  - name: gpu-a
    labels: {team: ml}
    max: 4
    node:
      resources: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
    declared:
      resources: {cpu: 8, memory: 32Gi}

changes:
  - at: 5m
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: nodetide-groups, namespace: kube-system}
      data:
        groups: |
          version: 1
          rules:
            - match: {name: gpu-*}
              node:
                resources: {nvidia.com/gpu: 1}
            - match: {labels: {team: ml}}
              pause: shrinking
  - {at: 15m, scale: deployment/train, replicas: 0}
  - at: 20m
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: nodetide-groups, namespace: kube-system}
      data:
        groups: |
          version: 1
          rules:
            - match: {name: gpu-*}
              paused: false
  - {at: 40m, delete: configmap/kube-system/nodetide-groups}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: train
spec:
  replicas: 1
  selector:
    matchLabels: {app: train}
  template:
    metadata:
      labels: {app: train}
    spec:
      containers:
        - name: train
          image: train
          resources:
            limits: {cpu: 4, nvidia.com/gpu: 1}
