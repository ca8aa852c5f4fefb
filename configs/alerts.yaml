# Example alert rules for Prometheus, which must scrape each gateway's admin port
# as the job "solrgate". docs/telemetry.md describes the metrics. The thresholds
# are places to start from.
groups:
  - name: solrgate
    rules:
      - alert: SolrgateDown
        expr: up{job="solrgate"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "The gateway at {{ $labels.instance }} cannot be scraped."

      - alert: SolrgateErrors
        expr: |
          sum by (collection) (rate(solrgate_request_duration_seconds_count{status=~"5.."}[5m]))
            / sum by (collection) (rate(solrgate_request_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Over 1% of the requests to {{ $labels.collection }} fail."

      - alert: SolrgateShardDown
        expr: max by (region, collection) (solrgate_shards_down) > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.collection }} in {{ $labels.region }} has a shard without a usable replica."

      - alert: SolrgateOverloaded
        expr: |
          sum by (instance, setting) (
            rate(solrgate_refusals_total{setting=~"limits.(searches|delegated.*|streams|others|connections|buffered)"}[5m])
          ) > 0.1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} turns requests away at {{ $labels.setting }}."

      - alert: SolrgateSlowSearches
        expr: |
          histogram_quantile(0.99, sum by (collection, le) (
            rate(solrgate_request_duration_seconds_bucket{plan=~"two-phase|single-pass|cached"}[5m])
          )) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "One search of {{ $labels.collection }} in 100 takes over a second. The log has each as a slow search."

      - alert: SolrgatePartialAnswers
        expr: sum by (collection) (rate(solrgate_partial_answers_total[5m])) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.collection }} keeps giving partial answers. The log has each."

      - alert: SolrgateFallingBack
        expr: sum(rate(solrgate_repeats_total{kind="fallback"}[5m])) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Another region is answering in place of home."

      - alert: SolrgateBreakerOpen
        expr: max by (region, kind) (solrgate_breakers_open) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "A {{ $labels.kind }} in {{ $labels.region }} keeps failing. /health names it."

      - alert: SolrgateTopologyStale
        expr: solrgate_topology_age_seconds > 60
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} serves {{ $labels.region }} from an old map of the cluster."

      - alert: SolrgateDuplicates
        expr: max by (region, collection) (solrgate_duplicate_ids) > 0
        for: 6h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.collection }} in {{ $labels.region }} has ids on several shards. solrgate audit lists them."
