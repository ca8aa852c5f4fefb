<statsCache class="org.apache.solr.search.stats.LRUStatsCache"/>
<searchComponent name="elevator" class="solr.QueryElevationComponent">
  <str name="queryFieldType">string</str><str name="config-file">elevate.xml</str>
</searchComponent>
<searchComponent name="speller" class="solr.SpellCheckComponent">
  <str name="queryAnalyzerFieldType">text_general</str>
  <lst name="spellchecker"><str name="name">und</str><str name="field">body_t</str><str name="classname">solr.DirectSolrSpellChecker</str></lst>
</searchComponent>
<requestHandler name="/search" class="solr.SearchHandler">
  <lst name="defaults">
    <str name="defType">lucene</str>
    <str name="df">id</str>
    <str name="echoParams">explicit</str>
    <str name="omitHeader">true</str>
    <str name="timeAllowed">-1</str>
    <str name="spellcheck">false</str>
    <str name="spellcheck.onlyMorePopular">false</str>
    <str name="spellcheck.extendedResults">false</str>
    <str name="spellcheck.count">1</str>
  </lst>
  <arr name="last-components"><str>speller</str><str>elevator</str></arr>
</requestHandler>
