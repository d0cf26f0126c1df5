# A Temporal worker that gets a replica for every 5 waiting tasks, and is not scaled to zero while any workflow runs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: renders
spec:
  replicas: 0
  selector:
    matchLabels:
      app: renders
  template:
    metadata:
      labels:
        app: renders
    spec:
      containers:
        - name: worker
          image: example.com/worker:1.0
          env:
            - name: TEMPORAL_ADDRESS
              value: temporal-frontend.temporal.svc:7233
            - name: TASK_QUEUE
              value: renders
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: renders
spec:
  scaleTargetRef:
    name: renders
  maxReplicaCount: 2
  # Short, for the demo. The default is 300.
  cooldownPeriod: 10
  triggers:
    - type: temporal
      metadata:
        endpoint: temporal-frontend.temporal.svc:7233
        namespace: default
        taskQueue: renders
        targetQueueSize: "5"
        includeRunningWorkflowCount: "true"
