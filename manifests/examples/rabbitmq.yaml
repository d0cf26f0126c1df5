# A worker with zero replicas while its queue is empty, and one for every 10 messages.
apiVersion: v1
kind: Secret
metadata:
  name: rabbitmq
stringData:
  # AMQP counts only ready messages. The management API also counts unacknowledged ones.
  management: http://guest:guest@rabbitmq.default.svc:15672
  amqp: amqp://guest:guest@rabbitmq.default.svc:5672
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: rabbitmq
spec:
  secretTargetRef:
    - parameter: host
      name: rabbitmq
      key: management
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  # Each apply resets the count to this. Omit it once the workload exists.
  replicas: 0
  selector:
    matchLabels:
      app: orders
  template:
    metadata:
      labels:
        app: orders
    spec:
      containers:
        - name: worker
          image: example.com/worker:1.0
          env:
            - name: AMQP_URL
              valueFrom:
                secretKeyRef:
                  name: rabbitmq
                  key: amqp
            - name: QUEUE
              value: orders
            - name: WORK_MS
              value: "700"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: orders
spec:
  scaleTargetRef:
    name: orders
  maxReplicaCount: 30
  # Short, for the demo. The default is 300.
  cooldownPeriod: 10
  triggers:
    - type: rabbitmq
      metadata:
        queueName: orders
        mode: QueueLength
        value: "10"
      authenticationRef:
        name: rabbitmq
