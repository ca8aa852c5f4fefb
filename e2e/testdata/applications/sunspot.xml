<searchComponent name="speller" class="solr.SpellCheckComponent">
  <str name="queryAnalyzerFieldType">text_general</str>
  <lst name="spellchecker"><str name="name">default</str><str name="field">body_t</str><str name="classname">solr.DirectSolrSpellChecker</str></lst>
</searchComponent>
<requestHandler name="/search" class="solr.SearchHandler">
  <lst name="defaults">
    <str name="echoParams">explicit</str>
  </lst>
  <arr name="last-components"><str>speller</str></arr>
</requestHandler>
