# All that a gateway needs. docs/settings.md lists the rest.
solr:
  - http://127.0.0.1:8983/solr
