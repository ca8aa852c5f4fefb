version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nilnil
    - noctx
    - nolintlint
    - revive
    - spancheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprintf
        - fmt.Fprintln
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    misspell:
      ignore-rules: [hardend] # An option of range facets.
    # Imports run one way:
    # cmd > proxy, admin, pipeline, doctor, audit, compare > stream, update > search
    # > stats, dedup > export, cache > router > cluster > transport > solr
    depguard:
      rules:
        solr:
          list-mode: lax
          files: ["**/internal/solr/**"]
          allow: [github.com/solrgate/solrgate/internal/solr]
          deny: &the-rest
            - pkg: github.com/solrgate/solrgate
              desc: imports run one way; see docs/architecture.md
        transport:
          list-mode: lax
          files: ["**/internal/transport/**"]
          allow: [github.com/solrgate/solrgate/internal/solr]
          deny: *the-rest
        cluster:
          list-mode: lax
          files: ["**/internal/cluster/**"]
          allow:
            - github.com/solrgate/solrgate/internal/solr
            - github.com/solrgate/solrgate/internal/transport
          deny: *the-rest
        router:
          list-mode: lax
          files: ["**/router/**"]
          allow:
            - github.com/solrgate/solrgate/internal/metrics
            - github.com/solrgate/solrgate/internal/solr
            - github.com/solrgate/solrgate/internal/transport
            - github.com/solrgate/solrgate/internal/cluster
          deny: *the-rest
        cache-and-export:
          list-mode: lax
          files: ["**/cache/**", "**/internal/export/**"]
          allow:
            - github.com/solrgate/solrgate/internal/solr
            - github.com/solrgate/solrgate/internal/transport
            - github.com/solrgate/solrgate/internal/cluster
            - github.com/solrgate/solrgate/router
          deny: *the-rest
        stats-and-dedup:
          list-mode: lax
          files: ["**/stats/**", "**/internal/dedup/**"]
          allow:
            - github.com/solrgate/solrgate/internal/solr
            - github.com/solrgate/solrgate/internal/cluster
            - github.com/solrgate/solrgate/router
            - github.com/solrgate/solrgate/cache
            - github.com/solrgate/solrgate/internal/export
          deny: *the-rest
        search:
          list-mode: lax
          files: ["**/internal/search/**"]
          allow:
            - github.com/solrgate/solrgate/internal/solr
            - github.com/solrgate/solrgate/internal/cluster
            - github.com/solrgate/solrgate/router
            - github.com/solrgate/solrgate/cache
            - github.com/solrgate/solrgate/stats
            - github.com/solrgate/solrgate/internal/dedup
            - github.com/solrgate/solrgate/internal/search
          deny: *the-rest
        stream:
          list-mode: lax
          files: ["**/internal/stream/**"]
          allow:
            - github.com/solrgate/solrgate/internal/solr
            - github.com/solrgate/solrgate/internal/cluster
            - github.com/solrgate/solrgate/router
            - github.com/solrgate/solrgate/internal/export
            - github.com/solrgate/solrgate/internal/search
            - github.com/solrgate/solrgate/internal/stream
          deny: *the-rest
        update:
          list-mode: lax
          files: ["**/internal/update/**"]
          allow:
            - github.com/solrgate/solrgate/internal/solr
            - github.com/solrgate/solrgate/internal/cluster
            - github.com/solrgate/solrgate/router
          deny: *the-rest
        edge:
          list-mode: lax
          files: ["**/proxy/**", "**/internal/admin/**", "**/internal/doctor/**", "**/internal/audit/**", "**/internal/compare/**"]
          allow:
            - github.com/solrgate/solrgate/internal/metrics
            - github.com/solrgate/solrgate/internal/terminal
            - github.com/solrgate/solrgate/internal/spool
            - github.com/solrgate/solrgate/internal/stored
            - github.com/solrgate/solrgate/internal/direct
            - github.com/solrgate/solrgate/internal/stream
            - github.com/solrgate/solrgate/internal/solr
            - github.com/solrgate/solrgate/internal/cluster
            - github.com/solrgate/solrgate/router
            - github.com/solrgate/solrgate/internal/transport
            - github.com/solrgate/solrgate/cache
            - github.com/solrgate/solrgate/internal/export
            - github.com/solrgate/solrgate/stats
            - github.com/solrgate/solrgate/internal/dedup
            - github.com/solrgate/solrgate/internal/search
            - github.com/solrgate/solrgate/internal/update
          deny: *the-rest
        config:
          files: ["$all", "!**/cmd/**"]
          deny:
            - pkg: github.com/solrgate/solrgate/internal/config
              desc: each package takes its own options
        fasthttp:
          files: ["$all", "!**/proxy/**", "!**/internal/transport/**", "!**/loadtest/**"]
          deny:
            - pkg: github.com/valyala/fasthttp
              desc: its recycled buffers must not spread
  exclusions:
    rules:
      # Closing something that was only read cannot lose data.
      - linters: [errcheck]
        source: "^\\s*defer .*(Close|Remove|RemoveAll)\\(.*\\)$"

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/solrgate/solrgate]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
