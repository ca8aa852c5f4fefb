<searchComponent name="speller" class="solr.SpellCheckComponent">
  <str name="queryAnalyzerFieldType">text_general</str>
  <lst name="spellchecker">
    <str name="name">default</str>
    <str name="classname">solr.DirectSolrSpellChecker</str>
    <str name="field">body_t</str>
  </lst>
  <lst name="spellchecker">
    <str name="name">title</str>
    <str name="classname">solr.DirectSolrSpellChecker</str>
    <str name="field">title_t</str>
    <str name="maxQueryFrequency">12</str>
  </lst>
  <lst name="spellchecker">
    <str name="name">share</str>
    <str name="classname">solr.DirectSolrSpellChecker</str>
    <str name="field">body_t</str>
    <str name="thresholdTokenFrequency">.01</str>
    <str name="maxQueryFrequency">.05</str>
  </lst>
  <lst name="spellchecker">
    <str name="name">picky</str>
    <str name="classname">solr.DirectSolrSpellChecker</str>
    <str name="field">body_t</str>
    <str name="thresholdTokenFrequency">2</str>
    <str name="comparatorClass">freq</str>
    <str name="maxInspections">1</str>
    <str name="minPrefix">2</str>
    <str name="minQueryLength">3</str>
  </lst>
  <lst name="spellchecker">
    <str name="name">pairs</str>
    <str name="classname">solr.DirectSolrSpellChecker</str>
    <str name="field">pairs</str>
  </lst>
  <lst name="spellchecker">
    <str name="name">built</str>
    <str name="classname">solr.IndexBasedSpellChecker</str>
    <str name="field">body_t</str>
    <str name="buildOnCommit">true</str>
  </lst>
  <lst name="spellchecker">
    <str name="name">breaks</str>
    <str name="classname">solr.WordBreakSolrSpellChecker</str>
    <str name="field">body_t</str>
    <str name="combineWords">true</str>
    <str name="breakWords">true</str>
    <str name="maxChanges">10</str>
  </lst>
  <lst name="spellchecker">
    <str name="name">joins</str>
    <str name="classname">solr.WordBreakSolrSpellChecker</str>
    <str name="field">body_t</str>
    <str name="combineWords">true</str>
    <str name="breakSuggestionTieBreaker">sum_freq</str>
    <str name="minSuggestionFreq">2</str>
  </lst>
  <lst name="spellchecker">
    <str name="name">jaro</str>
    <str name="classname">solr.DirectSolrSpellChecker</str>
    <str name="field">body_t</str>
    <str name="distanceMeasure">org.apache.lucene.search.spell.JaroWinklerDistance</str>
  </lst>
</searchComponent>
<requestHandler name="/check" class="solr.SearchHandler">
  <lst name="defaults">
    <str name="spellcheck">on</str>
    <str name="df">body_t</str>
    <str name="fl">id</str>
    <str name="rows">2</str>
    <str name="sort">id asc</str>
  </lst>
  <arr name="last-components"><str>speller</str></arr>
</requestHandler>
<requestHandler name="/catalog" class="solr.SearchHandler">
  <lst name="defaults">
    <str name="defType">edismax</str>
    <str name="qf">title_t^3 body_t</str>
    <str name="mm">1</str>
    <str name="fl">id,score</str>
    <str name="sort">score desc,id asc</str>
    <str name="facet">true</str>
    <str name="facet.field">k_s</str>
    <str name="spellcheck">true</str>
    <arr name="spellcheck.dictionary"><str>default</str><str>breaks</str></arr>
    <str name="spellcheck.count">5</str>
    <str name="spellcheck.collate">true</str>
    <str name="spellcheck.maxCollationTries">6</str>
    <str name="spellcheck.collateParam.mm">100%</str>
  </lst>
  <lst name="appends"><str name="fq">-k_s:k0</str></lst>
  <arr name="last-components"><str>speller</str></arr>
</requestHandler>
