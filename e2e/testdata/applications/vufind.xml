<searchComponent name="speller" class="solr.SpellCheckComponent">
  <str name="queryAnalyzerFieldType">text_general</str>
  <lst name="spellchecker"><str name="name">basicSpell</str><str name="field">body_t</str><str name="classname">solr.DirectSolrSpellChecker</str><str name="accuracy">0.75</str></lst>
</searchComponent>
<requestHandler name="/search" class="solr.SearchHandler">
  <lst name="defaults">
    <str name="echoParams">explicit</str>
    <str name="df">body_t</str>
    <str name="spellcheck.extendedResults">true</str>
    <str name="spellcheck.onlyMorePopular">true</str>
    <str name="spellcheck.count">20</str>
  </lst>
  <arr name="last-components"><str>speller</str></arr>
</requestHandler>
