# A central gateway in front of a SolrCloud with Basic authentication.
zk: zk1:2181,zk2:2181,zk3:2181/solr
listen: 0.0.0.0:8980

# For topology and configs only. Searches carry the caller's own Authorization.
account:
  username: solrgate
  password_file: /run/secrets/solrgate-password

# Keeps each visitor on the same replicas.
session:
  cookie: session_id

# With shards.preference=node.sysprop:sysprop.zone, prefers nodes started with -Dzone=east-1.
locality:
  sysprops: {zone: east-1}

health:
  collections: [products]

# Gives a load balancer time to see /health fail before the port closes.
drain_delay: 5s
