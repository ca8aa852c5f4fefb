# The gateways of the east. Those of the west have the two regions the other way round.
region: east
zk: zk1.east:2181,zk2.east:2181,zk3.east:2181
account: {username: solrgate, password: east-secret}

fallback:
  - region: west
    solr: [https://solr1.west:8983/solr, https://solr2.west:8983/solr]
    # Without this, the account above is used there too.
    account: {username: solrgate, password: west-secret}
    # For an application whose login differs there. Other callers keep their own.
    logins:
      - home: {username: shop, password: shop-east-secret}
        there: {username: shop, password: shop-west-secret}

# Writes go to the east alone.
writes: local

collections:
  # Suggestions are better partial than late.
  suggestions: {partial_first: true}
  # A tenth of the sessions try the gateway's own merging.
  products: {native_share: 0.1}
