<!-- Added to the solrconfig.xml of Solr's _default configset.
     "$$" keeps a macro from being taken for a system property when the config is loaded. -->
<requestHandler name="/shop" class="solr.SearchHandler" initParams="named">
  <lst name="defaults">
    <str name="defType">edismax</str>
    <str name="qf">$${weights:title_t^2 body_t}</str>
    <str name="q.alt">*:*</str>
    <float name="tie">0.1</float>
    <int name="rows">7</int>
    <str name="fl">id,title_t,score</str>
  </lst>
  <lst name="appends">
    <str name="fq">kind_s:parent</str>
    <str name="fq">-k_s:zebra</str>
  </lst>
  <lst name="invariants"><str name="mm">1</str></lst>
  <arr name="last-components"><str>spellcheck</str></arr>
</requestHandler>
<initParams name="named"><lst name="defaults"><str name="echoParams">all</str></lst></initParams>
<initParams path="/shop,/deep/*">
  <lst name="defaults"><int name="rows">4</int><str name="df">body_t</str></lst>
  <lst name="appends"><str name="fq">seq_i:[10 TO *]</str></lst>
</initParams>

<requestHandler name="/deep/path" class="org.apache.solr.handler.component.SearchHandler" useParams="short,positive">
  <lst name="defaults"><str name="q">*:*</str><str name="wt">xml</str></lst>
</requestHandler>

<requestHandler name="/faceted" class="solr.SearchHandler">
  <lst name="defaults"><str name="facet">on</str><str name="facet.field">k_s</str></lst>
</requestHandler>

<requestHandler name="/sidebar" class="solr.SearchHandler">
  <lst name="defaults"><str name="facet.query">on_b:true</str><int name="f.key_uuid.facet.limit">2</int><int name="facet.offset">1</int></lst>
  <lst name="appends"><str name="facet.field">key_uuid</str><str name="facet.field">{!ex=t}tags_ss</str></lst>
  <lst name="invariants"><bool name="facet">true</bool><int name="facet.limit">3</int><int name="f.tags_ss.facet.mincount">2</int></lst>
</requestHandler>

<requestHandler name="/pinned" class="solr.SearchHandler">
  <lst name="appends"><str name="facet">true</str><str name="facet.query">seq_i:[$${from:390} TO *]</str></lst>
  <lst name="invariants"><int name="f.odd-name_s.facet.limit">2</int></lst>
</requestHandler>

<requestHandler name="/menu" class="solr.SearchHandler">
  <lst name="invariants"><str name="facet.field">k_s</str></lst>
</requestHandler>

<requestHandler name="/paged" class="solr.SearchHandler">
  <lst name="defaults">
    <int name="start">3</int><bool name="omitHeader">true</bool><str name="defType">dismax</str><str name="sort">n_i desc</str>
  </lst>
</requestHandler>

<requestHandler name="/filtered" class="solr.SearchHandler">
  <lst name="appends"><str name="fq">fish</str><int name="start">2</int></lst>
</requestHandler>

<requestHandler name="/more" class="solr.SearchHandler">
  <lst name="appends"><str name="fl">n_i</str></lst>
</requestHandler>

<requestHandler name="/boosted" class="solr.SearchHandler">
  <lst name="defaults"><str name="defType">edismax</str><str name="qf">body_t</str></lst>
  <lst name="appends"><str name="bq">on_b:true^=5</str></lst>
</requestHandler>

<requestHandler name="/template" class="solr.SearchHandler">
  <lst name="defaults"><str name="q">body_t:$${word:fish}</str><str name="sort">$${by:n_i} desc,id asc</str></lst>
</requestHandler>

<requestHandler name="/fenced" class="solr.SearchHandler">
  <lst name="appends"><str name="fq">seq_i:[$${from:390} TO *]</str></lst>
  <lst name="invariants"><str name="q">body_t:$${word:fish}</str></lst>
</requestHandler>

<requestHandler name="/fixed" class="solr.SearchHandler">
  <lst name="invariants"><int name="rows">2</int></lst>
</requestHandler>

<searchComponent name="log" class="solr.ResponseLogComponent"/>
<requestHandler name="/custom" class="solr.SearchHandler">
  <arr name="last-components"><str>log</str></arr>
</requestHandler>

<queryResponseWriter name="text" class="solr.JSONResponseWriter">
  <str name="content-type">text/plain;charset=utf-8</str>
</queryResponseWriter>
