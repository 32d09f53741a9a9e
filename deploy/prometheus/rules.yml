# Recording and alert rules for pertoken's sidecars. The latency thresholds are examples: set your own.
groups:
  - name: pertoken-recording
    rules:
      - record: service_model:pertoken_output_tokens:rate5m
        expr: sum by (service, model) (rate(pertoken_output_tokens_total{role="main"}[5m]))
      - record: service_model:gen_ai_server_time_to_first_token_seconds:p99_5m
        expr: |
          histogram_quantile(0.99, sum by (service, model, le) (rate(gen_ai_server_time_to_first_token_seconds_bucket[5m])))
      - record: service_model:pertoken_inter_token_latency_seconds:p99_5m
        expr: |
          histogram_quantile(0.99,
            sum by (service, model, le) (rate(pertoken_inter_token_latency_seconds_bucket{role="main"}[5m])))
      - record: service_model:pertoken_request_queue_time_seconds:p99_5m
        expr: |
          histogram_quantile(0.99, sum by (service, model, le) (rate(pertoken_request_queue_time_seconds_bucket[5m])))
      - record: service_model:pertoken_prompt_cache_hits:ratio_rate5m
        expr: |
          sum by (service, model) (rate(pertoken_prompt_cached_tokens_total[5m]))
            / sum by (service, model) (
              rate(pertoken_prompt_cached_tokens_total[5m]) + rate(pertoken_prompt_processed_tokens_total[5m]))
      - record: service_model_line:pertoken_decode_ledger:ratio_rate5m
        expr: |
          sum by (service, model, line) (rate(pertoken_ledger_seconds_total{role="main", phase="decode"}[5m]))
            / ignoring (line) group_left
          sum by (service, model) (rate(pertoken_ledger_seconds_total{role="main", phase="decode"}[5m]))

  - name: pertoken-alerts
    rules:
      - alert: PertokenServiceDown
        # The sidecar goes on showing an engine that has ended, for 5 minutes by default.
        expr: max by (instance, service) (pertoken_engine_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} has ended, and nothing has replaced it."
      - alert: PertokenSlowFirstToken
        expr: service_model:gen_ai_server_time_to_first_token_seconds:p99_5m > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the requests to {{ $labels.service }} wait more than 5 s for a first token."
      - alert: PertokenSlowTokens
        expr: service_model:pertoken_inter_token_latency_seconds:p99_5m > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the tokens of {{ $labels.service }} come more than 0.5 s after the one before."
      - alert: PertokenRequestsQueue
        expr: sum by (instance, service) (min_over_time(pertoken_requests_waiting[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} always has requests waiting for a slot."
      - alert: PertokenCacheFull
        expr: sum by (instance, service) (rate(pertoken_preemptions_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} preempts requests, since its KV cache is full."
      - alert: PertokenReadsFailing
        expr: sum by (instance, service) (rate(pertoken_failed_reads_total[5m])) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} is failing to read weights."
      - alert: PertokenTelemetryLost
        expr: |
          sum by (instance, service, loss) (rate(pertoken_losses_total[5m]) > 0 or rate(pertoken_reader_losses_total[5m]) > 0)
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "Telemetry of {{ $labels.service }} on {{ $labels.instance }} is being lost: {{ $labels.loss }}."
      - alert: PertokenSegmentsSkipped
        expr: pertoken_sidecar_unusable_segments > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The sidecar on {{ $labels.instance }} is missing an engine ({{ $labels.reason }}). Its log says why."
      - alert: PertokenPushesFailing
        expr: |
          rate(pertoken_sidecar_pushes_total{result="failed"}[10m]) > 0
            unless ignoring (result) rate(pertoken_sidecar_pushes_total{result="accepted"}[10m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The sidecar on {{ $labels.instance }} cannot push over OTLP. Its log says why."
