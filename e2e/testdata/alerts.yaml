# Unit tests of configs/alerts.yaml, for promtool. Each rule has a series that
# must fire it and one that must not.
rule_files: [../../configs/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="solrgate",instance="a"}', values: 0x400}
      - {series: 'up{job="solrgate",instance="b"}', values: 1x400}
      - {series: 'solrgate_request_duration_seconds_count{collection="ill",status="200"}', values: 0+950x400}
      - {series: 'solrgate_request_duration_seconds_count{collection="ill",status="503"}', values: 0+50x400}
      - {series: 'solrgate_request_duration_seconds_count{collection="well",status="400"}', values: 0+999x400}
      - {series: 'solrgate_request_duration_seconds_count{collection="well",status="503"}', values: 0+1x400}
      - {series: 'solrgate_shards_down{region="east",collection="ill"}', values: 1x400}
      - {series: 'solrgate_shards_down{region="east",collection="well"}', values: 0x400}
      - {series: 'solrgate_refusals_total{instance="a",setting="limits.searches"}', values: 0+60x400}
      - {series: 'solrgate_refusals_total{instance="a",setting="read_only"}', values: 0+60x400}
      - {series: 'solrgate_request_duration_seconds_bucket{collection="ill",plan="two-phase",le="1"}', values: 0+90x400}
      - {series: 'solrgate_request_duration_seconds_bucket{collection="ill",plan="two-phase",le="2.5"}', values: 0+100x400}
      - {series: 'solrgate_request_duration_seconds_bucket{collection="ill",plan="two-phase",le="+Inf"}', values: 0+100x400}
      - {series: 'solrgate_request_duration_seconds_bucket{collection="well",plan="routed",le="2.5"}', values: 0+1x400}
      - {series: 'solrgate_request_duration_seconds_bucket{collection="well",plan="routed",le="+Inf"}', values: 0+100x400}
      - {series: 'solrgate_partial_answers_total{collection="ill"}', values: 0+1x400}
      - {series: 'solrgate_partial_answers_total{collection="well"}', values: 7x400}
      - {series: 'solrgate_repeats_total{kind="fallback"}', values: 0+5x20 100x380}
      - {series: 'solrgate_repeats_total{kind="hedge"}', values: 0+5x400}
      - {series: 'solrgate_breakers_open{region="east",kind="node"}', values: 1x400}
      - {series: 'solrgate_breakers_open{region="east",kind="replica"}', values: 0x400}
      - {series: 'solrgate_topology_age_seconds{instance="a",region="east"}', values: 0+60x400}
      - {series: 'solrgate_topology_age_seconds{instance="b",region="east"}', values: 0.3x400}
      - {series: 'solrgate_duplicate_ids{region="east",collection="ill"}', values: 3x400}
      - {series: 'solrgate_duplicate_ids{region="east",collection="well"}', values: 0x400}
    promql_expr_test:
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: '{alertname="SolrgateDown",job="solrgate",instance="a"}'}
          - {value: 1, labels: '{alertname="SolrgateErrors",collection="ill"}'}
          - {value: 1, labels: '{alertname="SolrgateShardDown",region="east",collection="ill"}'}
          - {value: 1, labels: '{alertname="SolrgateOverloaded",instance="a",setting="limits.searches"}'}
          - {value: 1, labels: '{alertname="SolrgateSlowSearches",collection="ill"}'}
          - {value: 1, labels: '{alertname="SolrgatePartialAnswers",collection="ill"}'}
          - {value: 1, labels: '{alertname="SolrgateFallingBack"}'}
          - {value: 1, labels: '{alertname="SolrgateBreakerOpen",region="east",kind="node"}'}
          - {value: 1, labels: '{alertname="SolrgateTopologyStale",instance="a",region="east"}'}
      - expr: sum without (alertstate, severity) (ALERTS{alertstate="firing",alertname=~"SolrgateDuplicates|SolrgateFallingBack"})
        eval_time: 6h10m
        exp_samples:
          - {value: 1, labels: '{alertname="SolrgateDuplicates",region="east",collection="ill"}'}
