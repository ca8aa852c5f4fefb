# Solr without ZooKeeper. Applications search /solr/books/select.
static:
  books:
    # A shard's first core is its leader.
    old: [http://solr1:8983/solr/books_old, http://solr2:8983/solr/books_old]
    new: [http://solr2:8983/solr/books_new, http://solr1:8983/solr/books_new]
