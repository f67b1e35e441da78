# A request wants four nodes at once. The machines of the preferred group fail, so it is given up as a whole and the
# other group is tried. The request is Provisioned only when all four are ready, and then its job starts at once.
version: 1
duration: 1h
flags:
  - --enable-provisioning-requests
  - --expander=priority

groups:
  - name: spot
    machines: fail
    node:
      resources: {cpu: 16, memory: 64Gi}
  - name: on-demand
    bootTime: 2m
    node:
      resources: {cpu: 16, memory: 64Gi}

changes:
  - at: 1m
    apply:
      apiVersion: autoscaling.x-k8s.io/v1
      kind: ProvisioningRequest
      metadata: {name: training}
      spec:
        provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
        podSets:
          - {podTemplateRef: {name: trainer}, count: 4}
  # Kueue would admit the job once the request is Provisioned.
  - at: 6m
    apply:
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: training
        annotations:
          simulate.nodetide.io/run-time: 20m
      spec:
        parallelism: 4
        completions: 4
        template:
          metadata:
            annotations:
              autoscaling.x-k8s.io/consume-provisioning-request: training
          spec:
            restartPolicy: Never
            containers:
              - name: train
                image: train
                resources:
                  requests: {cpu: 12, memory: 48Gi}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: trainer}
template:
  spec:
    containers:
      - name: train
        image: train
        resources:
          requests: {cpu: 12, memory: 48Gi}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
data:
  priorities: |
    20: [spot]
    10: [on-demand]
