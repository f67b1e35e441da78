# A CapacityBuffer keeps room for half as many pods again as the shop has, and headroom warms two build nodes from 00:20
# to 01:00. So when both workloads grow at 00:30, no pod waits. The room that they take is made up at once.
version: 1
duration: 90m
flags:
  - --capacity-buffer-controller-enabled
  - --capacity-buffer-pod-injection-enabled

groups:
  - name: web
    size: 2
    node:
      resources: {cpu: 4, memory: 16Gi}
      labels: {pool: web}
  - name: builds
    node:
      resources: {cpu: 8, memory: 32Gi}
      labels: {pool: builds}

changes:
  - {at: 30m, scale: deployment/shop, replicas: 6}
  - {at: 30m, scale: deployment/runner, replicas: 1}
  - {at: 50m, scale: deployment/runner, replicas: 0}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: shop-surge}
spec:
  scalableRef: {apiGroup: apps, kind: Deployment, name: shop}
  percentage: 50
---
apiVersion: v1
kind: ConfigMap
metadata: {name: nodetide-groups, namespace: kube-system}
data:
  groups: |
    version: 1
    rules:
      - match: {name: builds}
        headroom:
          - {pods: 2, resources: {cpu: 6}, schedule: "20 0 * * *", duration: 40m}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 4
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      nodeSelector: {pool: web}
      containers:
        - name: shop
          image: shop
          resources:
            requests: {cpu: 2, memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: runner}
spec:
  replicas: 0
  selector:
    matchLabels: {app: runner}
  template:
    metadata:
      labels: {app: runner}
    spec:
      nodeSelector: {pool: builds}
      containers:
        - name: runner
          image: runner
          resources:
            requests: {cpu: 6}
