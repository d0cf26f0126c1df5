# A web server that scales on cpu, and has at least 5 replicas in office hours.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
    spec:
      containers:
        - name: web
          image: example.com/shop:1.0
          resources:
            requests:
              cpu: 250m
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: shop
spec:
  scaleTargetRef:
    name: shop
  minReplicaCount: 2
  maxReplicaCount: 20
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          policies:
            - type: Pods
              value: 2
              periodSeconds: 60
  triggers:
    - type: cron
      name: office
      metadata:
        timezone: Europe/Lisbon
        start: 0 8 * * 1-5
        end: 0 19 * * 1-5
        desiredReplicas: "5"
    - type: cpu
      name: cpu
      metricType: Utilization
      metadata:
        value: "70"
