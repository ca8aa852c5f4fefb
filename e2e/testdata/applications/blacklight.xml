<searchComponent name="speller" class="solr.SpellCheckComponent">
  <str name="queryAnalyzerFieldType">text_general</str>
  <lst name="spellchecker"><str name="name">default</str><str name="field">body_t</str><str name="classname">solr.DirectSolrSpellChecker</str></lst>
</searchComponent>
<requestHandler name="/search" class="solr.SearchHandler">
  <lst name="defaults">
    <str name="defType">edismax</str>
    <str name="qf">$${all_qf}</str>
    <str name="all_qf">title_t^10 body_t</str>
    <str name="pf">title_t^20</str>
    <str name="q.alt">*:*</str>
    <str name="mm">2&lt;-1 5&lt;-2</str>
    <str name="ps">3</str>
    <str name="tie">0.01</str>
    <str name="fl">id,score,title_t,format_s,year_i</str>
    <str name="echoParams">explicit</str>
    <str name="facet">true</str>
    <str name="facet.mincount">1</str>
    <str name="facet.limit">10</str>
    <str name="facet.field">format_s</str>
    <str name="facet.field">topic_ss</str>
    <str name="spellcheck">true</str>
    <str name="spellcheck.dictionary">default</str>
    <str name="spellcheck.onlyMorePopular">true</str>
    <str name="spellcheck.extendedResults">true</str>
    <str name="spellcheck.collate">false</str>
    <str name="spellcheck.count">5</str>
  </lst>
  <arr name="last-components"><str>speller</str></arr>
</requestHandler>
