<requestHandler name="/search" class="solr.SearchHandler">
  <lst name="defaults">
    <str name="defType">edismax</str>
    <str name="qf">title_t^3 body_t</str>
    <str name="boost">log(sum(10,year_i))</str>
  </lst>
  <lst name="appends">
    <str name="fq">kind_s:item</str>
  </lst>
</requestHandler>
