# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
group_eval_order: [pertoken-recording, pertoken-alerts]
tests:
  - name: tokens add up over machines without drafts, and the ledger gives shares
    interval: 1m
    input_series:
      - {series: 'pertoken_output_tokens_total{instance="a", service="chat", model="m", role="main"}', values: 0+600x10}
      - {series: 'pertoken_output_tokens_total{instance="b", service="chat", model="m", role="main"}', values: 0+1200x10}
      - {series: 'pertoken_output_tokens_total{instance="b", service="chat", model="m", role="draft"}', values: 0+6000x10}
      - {series: 'pertoken_ledger_seconds_total{service="chat", model="m", role="main", phase="decode", line="op"}', values: 0+45x10}
      - {series: 'pertoken_ledger_seconds_total{service="chat", model="m", role="main", phase="decode", line="host"}', values: 0+15x10}
      - {series: 'pertoken_ledger_seconds_total{service="chat", model="m", role="main", phase="prefill", line="op"}', values: 0+60x10}
    promql_expr_test:
      - expr: service_model:pertoken_output_tokens:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{service="chat", model="m"}', value: 30}]
      - expr: service_model_line:pertoken_decode_ledger:ratio_rate5m + 0
        eval_time: 10m
        exp_samples:
          - {labels: '{service="chat", model="m", line="op"}', value: 0.75}
          - {labels: '{service="chat", model="m", line="host"}', value: 0.25}

  - name: a restart is no outage, and an end is
    interval: 1m
    input_series:
      - {series: 'pertoken_engine_up{instance="a", service="chat", process="1"}', values: 1 1 0 0 0 0}
      - {series: 'pertoken_engine_up{instance="a", service="chat", process="2"}', values: _ _ _ 1 1 1}
      - {series: 'pertoken_engine_up{instance="b", service="chat", process="3"}', values: 1 1 0 0 0 0}
    alert_rule_test:
      - alertname: PertokenServiceDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: b, service: chat, severity: critical}
            exp_annotations: {summary: "chat on b has ended, and nothing has replaced it."}

  - name: only the slow service is reported
    interval: 1m
    input_series:
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{service="slow", le="5"}', values: 0+90x20}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{service="slow", le="10"}', values: 0+100x20}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{service="slow", le="+Inf"}', values: 0+100x20}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{service="quick", le="5"}', values: 0+100x20}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{service="quick", le="+Inf"}', values: 0+100x20}
      - {series: 'pertoken_inter_token_latency_seconds_bucket{service="slow", role="main", le="0.5"}', values: 0+90x20}
      - {series: 'pertoken_inter_token_latency_seconds_bucket{service="slow", role="main", le="1"}', values: 0+100x20}
      - {series: 'pertoken_inter_token_latency_seconds_bucket{service="slow", role="main", le="+Inf"}', values: 0+100x20}
      - {series: 'pertoken_inter_token_latency_seconds_bucket{service="quick", role="main", le="0.5"}', values: 0+100x20}
      - {series: 'pertoken_inter_token_latency_seconds_bucket{service="quick", role="main", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - {alertname: PertokenSlowFirstToken, eval_time: 5m, exp_alerts: []}
      - alertname: PertokenSlowFirstToken
        eval_time: 15m
        exp_alerts:
          - exp_labels: {service: slow, severity: warning}
            exp_annotations: {summary: "Over 1% of the requests to slow wait more than 5 s for a first token."}
      - alertname: PertokenSlowTokens
        eval_time: 15m
        exp_alerts:
          - exp_labels: {service: slow, severity: warning}
            exp_annotations: {summary: "Over 1% of the tokens of slow come more than 0.5 s after the one before."}

  - name: faults are reported where they last, on machine a, and not where they have passed
    interval: 1m
    input_series:
      - {series: 'pertoken_failed_reads_total{instance="a", service="chat"}', values: 0+1x20}
      - {series: 'pertoken_failed_reads_total{instance="b", service="chat"}', values: 3+0x20}
      - {series: 'pertoken_reader_losses_total{instance="a", service="chat", loss="ring_overrun"}', values: 0+50x20}
      - {series: 'pertoken_losses_total{instance="b", service="chat", loss="text_cut"}', values: 2+0x20}
      - {series: 'pertoken_sidecar_unusable_segments{instance="a", reason="unreadable"}', values: 1+0x20}
      - {series: 'pertoken_sidecar_unusable_segments{instance="b", reason="unreadable"}', values: 0+0x20}
      - {series: 'pertoken_sidecar_pushes_total{instance="a", result="failed"}', values: 0+1x20}
      - {series: 'pertoken_sidecar_pushes_total{instance="a", result="accepted"}', values: 7+0x20}
      - {series: 'pertoken_sidecar_pushes_total{instance="b", result="failed"}', values: 0+1x20}
      - {series: 'pertoken_sidecar_pushes_total{instance="b", result="accepted"}', values: 0+1x20}
    alert_rule_test:
      - alertname: PertokenReadsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, service: chat, severity: warning}
            exp_annotations: {summary: "chat on a is failing to read weights."}
      - alertname: PertokenTelemetryLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, service: chat, loss: ring_overrun, severity: info}
            exp_annotations: {summary: "Telemetry of chat on a is being lost: ring_overrun."}
      - alertname: PertokenSegmentsSkipped
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, reason: unreadable, severity: warning}
            exp_annotations: {summary: "The sidecar on a is missing an engine (unreadable). Its log says why."}
      - alertname: PertokenPushesFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, result: failed, severity: warning}
            exp_annotations: {summary: "The sidecar on a cannot push over OTLP. Its log says why."}

  - interval: 1m
    input_series:
      - {series: 'pertoken_requests_waiting{instance="a", service="chat"}', values: 2+0x20}
      - {series: 'pertoken_requests_waiting{instance="b", service="chat"}', values: 3 0 3 0 3 0 3 0 3 0 3 0 3 0 3 0}
      - {series: 'pertoken_preemptions_total{instance="a", service="chat"}', values: 4+0x20}
      - {series: 'pertoken_preemptions_total{instance="b", service="chat"}', values: 0+1x20}
      - {series: 'pertoken_prompt_cached_tokens_total{service="chat", model="m"}', values: 0+300x20}
      - {series: 'pertoken_prompt_processed_tokens_total{service="chat", model="m"}', values: 0+300x20}
    promql_expr_test:
      - expr: service_model:pertoken_prompt_cache_hits:ratio_rate5m
        eval_time: 15m
        exp_samples:
          - {labels: 'service_model:pertoken_prompt_cache_hits:ratio_rate5m{service="chat", model="m"}', value: 0.5}
    alert_rule_test:
      - alertname: PertokenRequestsQueue
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, service: chat, severity: warning}
            exp_annotations: {summary: "chat on a always has requests waiting for a slot."}
      - alertname: PertokenCacheFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: b, service: chat, severity: warning}
            exp_annotations: {summary: "chat on b preempts requests, since its KV cache is full."}
