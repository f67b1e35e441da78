# An hour that ends with something of every kind to explain.
version: 1
duration: 1h
groups:
  - {name: batch, min: 0, max: 20, size: 2, node: {resources: {cpu: 16, memory: 64Gi}, labels: {pool: batch}}}
  - {name: cache, min: 1, max: 3, size: 3, node: {resources: {cpu: 8, memory: 64Gi}, labels: {pool: cache}}}
  - {name: spot, min: 0, max: 30, size: 0, machines: fail, node: {resources: {cpu: 16, memory: 64Gi}, labels: {pool: spot}}}
  - {name: web, min: 2, max: 40, size: 4, bootTime: 2m, node: {resources: {cpu: 4, memory: 16Gi}, labels: {pool: web}}}
changes:
  - {at: 6m, scale: deployment/shop/web, replicas: 9}
  - {at: 9m, scale: deployment/shop/report, replicas: 8}
  - {at: 14m, scale: deployment/shop/web, replicas: 14}
  - {at: 22m, scale: deployment/shop/web, replicas: 18}
  - {at: 24m, scale: deployment/shop/report, replicas: 1}
  - {at: 31m, scale: deployment/shop/web, replicas: 11}
  - {at: 40m, scale: deployment/shop/report, replicas: 5}
  - {at: 50m, scale: deployment/shop/web, replicas: 15}
  - {at: 54m, scale: deployment/shop/report, replicas: 2}
  - {at: 57m, scale: deployment/shop/render, replicas: 4}
  - {at: 58m, scale: deployment/shop/warehouse, replicas: 1}
  - {at: 59m, scale: deployment/shop/web, replicas: 19}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {pool: web}
      containers: [{name: main, image: main, resources: {requests: {cpu: 3, memory: 4Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: report, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: report}}
  template:
    metadata: {labels: {app: report}}
    spec:
      nodeSelector: {pool: batch}
      containers: [{name: main, image: main, resources: {requests: {cpu: 12, memory: 24Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: render, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: render}}
  template:
    metadata: {labels: {app: render}}
    spec:
      nodeSelector: {pool: spot}
      containers: [{name: main, image: main, resources: {requests: {cpu: 12, memory: 16Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: warehouse, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: warehouse}}
  template:
    metadata: {labels: {app: warehouse}}
    spec:
      containers: [{name: main, image: main, resources: {requests: {cpu: 64, memory: 8Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sessions, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: sessions}}
  template:
    metadata: {labels: {app: sessions}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
    spec:
      nodeSelector: {pool: cache}
      containers: [{name: main, image: main, resources: {requests: {cpu: 1, memory: 8Gi}}}]
