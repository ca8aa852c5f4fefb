<searchComponent name="speller" class="solr.SpellCheckComponent">
  <str name="queryAnalyzerFieldType">text_general</str>
  <lst name="spellchecker"><str name="name">default</str><str name="field">body_t</str><str name="classname">solr.DirectSolrSpellChecker</str></lst>
</searchComponent>
<requestHandler name="/search" class="solr.SearchHandler">
  <lst name="defaults">
    <str name="df">body_t</str>
    <str name="spellcheck.dictionary">default</str>
    <str name="spellcheck.count">10</str>
    <str name="spellcheck.extendedResults">true</str>
    <str name="spellcheck.collateExtendedResults">true</str>
    <str name="spellcheck.maxCollationTries">10</str>
    <str name="spellcheck.maxCollations">5</str>
  </lst>
  <arr name="last-components"><str>speller</str></arr>
</requestHandler>
