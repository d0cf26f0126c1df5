# Denied once rabbitmq.yaml is applied: another ScaledObject already scales the Deployment.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: orders-at-night
spec:
  scaleTargetRef:
    name: orders
  triggers:
    - type: cron
      metadata:
        timezone: UTC
        start: 0 22 * * *
        end: 0 6 * * *
        desiredReplicas: "2"
