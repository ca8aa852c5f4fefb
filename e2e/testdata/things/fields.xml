<!-- Added to the schema of Solr's _default configset. -->
<fieldType name="string_first" class="solr.StrField" sortMissingFirst="true" docValues="true"/>
<fieldType name="string_low" class="solr.StrField" docValues="true"/>
<fieldType name="german" class="solr.CollationField" language="de" strength="primary"/>
<fieldType name="size" class="solr.EnumFieldType" enumsConfig="enums.xml" enumName="size" docValues="true"/>
<fieldType name="money" class="solr.CurrencyFieldType" amountLongSuffix="_l_ns" codeStrSuffix="_s_ns" defaultCurrency="USD" currencyConfig="currency.xml"/>
<fieldType name="uuid" class="solr.UUIDField"/>
<fieldType name="vector" class="solr.DenseVectorField" vectorDimension="3"/>
<field name="vector" type="vector"/>
<dynamicField name="*_sfirst" type="string_first"/>
<dynamicField name="*_slow" type="string_low"/>
<dynamicField name="*_de" type="german"/>
<dynamicField name="*_ilast" type="pint" sortMissingLast="true"/>
<dynamicField name="*_ffirst" type="pfloat" sortMissingFirst="true"/>
<dynamicField name="*_enum" type="size"/>
<dynamicField name="*_money" type="money"/>
<dynamicField name="*_l_ns" type="plong" stored="false" docValues="false" uninvertible="true"/>
<dynamicField name="*_s_ns" type="string" stored="false" docValues="false" uninvertible="true"/>
<fieldType name="trie_double" class="solr.TrieDoubleField" precisionStep="8" docValues="true"/>
<field name="x_trie" type="trie_double" stored="false" useDocValuesAsStored="false"/>
<copyField source="x_d" dest="x_trie"/>
<dynamicField name="*_bin" type="binary"/>
<dynamicField name="*_uuid" type="uuid"/>
