# Prometheus renames an object's namespace label to exported_namespace if the scrape target has a namespace label.
# Series are aggregated over pods, so that a change of leader does not restart an alert.
groups:
  - name: keda-ts
    rules:
      - alert: KedaNoLeader
        expr: absent(keda_ts_leader == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No keda-ts replica holds the Lease, so nothing is scaled.
          description: Run kubectl keda doctor.
      - alert: KedaScaledObjectNotReady
        expr: max without (instance, pod) (keda_scaled_object_ready) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "ScaledObject {{ $labels.scaledObject }} is not ready: {{ $labels.reason }}."
          description: Run kubectl keda explain {{ $labels.scaledObject }} -n {{ or $labels.exported_namespace $labels.namespace }}.
      - alert: KedaScaledJobNotReady
        expr: max without (instance, pod) (keda_scaled_job_ready) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "ScaledJob {{ $labels.scaledJob }} is not ready: {{ $labels.reason }}."
          description: Run kubectl keda explain scaledjob/{{ $labels.scaledJob }} -n {{ or $labels.exported_namespace $labels.namespace }}.
      - alert: KedaReplicasNotWritten
        expr: max without (instance, pod) (keda_scaled_object_desired_replicas != keda_scaled_object_current_replicas)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The workload of {{ $labels.scaledObject }} does not have its desired replica count.
          description: Run kubectl keda history {{ $labels.scaledObject }} -n {{ or $labels.exported_namespace $labels.namespace }}.
      - alert: KedaDemandAboveMaximum
        expr: max without (instance, pod) (keda_scaled_object_recommended_replicas > keda_scaled_object_max_replicas)
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The metrics of {{ $labels.scaledObject }} ask for {{ $value }} replicas, more than maxReplicaCount.
          description: Run kubectl keda explain {{ $labels.scaledObject }} -n {{ or $labels.exported_namespace $labels.namespace }}.
      - alert: KedaPodsNotReady
        expr: max without (instance, pod) (keda_scaled_object_ready_replicas < keda_scaled_object_current_replicas / 2)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Fewer than half of the pods of {{ $labels.scaledObject }} are ready.
          description: Run kubectl keda explain {{ $labels.scaledObject }} -n {{ or $labels.exported_namespace $labels.namespace }}.
      - alert: KedaPollsLate
        expr: max(keda_internal_scale_loop_latency_seconds) > 5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Polls start more than 5 s late.
          description: Give the controller more CPU, or split the objects into shards.
      - alert: KedaCertificateExpiring
        expr: min(keda_ts_certificate_expiration_timestamp_seconds) - time() < 14 * 86400
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The webhook certificate expires within 14 days.
          description: Run kubectl keda doctor.
