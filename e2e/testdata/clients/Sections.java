import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.*;
import java.lang.reflect.*;
import java.net.URLDecoder;
import java.util.*;
import org.apache.solr.client.solrj.SolrClient;
import org.apache.solr.client.solrj.impl.HttpJdkSolrClient;
import org.apache.solr.client.solrj.request.QueryRequest;
import org.apache.solr.client.solrj.response.QueryResponse;
import org.apache.solr.common.SolrDocumentList;
import org.apache.solr.common.params.ModifiableSolrParams;

/** For each query string on standard input, prints what SolrJ reads from each pair of a base URL and a collection. */
public class Sections {
  public static void main(String[] args) throws Exception {
    PrintStream out = new PrintStream(System.out, true, UTF_8);
    Map<String, SolrClient> clients = new HashMap<>();
    for (String line : new String(System.in.readAllBytes(), UTF_8).split("\n")) {
      for (int i = 0; i < args.length; i += 2) {
        out.println(search(clients.computeIfAbsent(args[i], url -> new HttpJdkSolrClient.Builder(url).build()), args[i + 1], line));
      }
    }
    System.exit(0);
  }

  static String search(SolrClient client, String collection, String line) throws Exception {
    ModifiableSolrParams params = new ModifiableSolrParams();
    for (String pair : line.split("&")) {
      String[] parts = pair.split("=", 2);
      params.add(parts[0], URLDecoder.decode(parts[1], UTF_8));
    }
    StringBuilder pages = new StringBuilder();
    while (true) {
      QueryRequest request = new QueryRequest(params);
      request.setPath("/page");
      QueryResponse r = request.process(client, collection);
      pages.append(spelt(Arrays.asList(r.getResults(), r.getFacetFields(), r.getFacetQuery(), r.getFacetRanges(), r.getIntervalFacets(),
          r.getFacetPivot(), r.getHighlighting(), r.getSpellCheckResponse(), r.getFieldStatsInfo(), r.getJsonFacetingResponse(),
          r.getExpandedResults(), r.getNextCursorMark()), Collections.newSetFromMap(new IdentityHashMap<>())));
      if (Objects.equals(r.getNextCursorMark(), params.get("cursorMark"))) return pages.toString();
      params.set("cursorMark", r.getNextCursorMark());
    }
  }

  /** Spells out all that a value holds, with its Java types. A count refers back to its facet, which is among the owners. */
  static String spelt(Object value, Set<Object> owners) throws Exception {
    if (value == null || !owners.add(value)) return "-";
    List<String> parts = new ArrayList<>();
    if (value instanceof Map<?, ?> map) {
      for (Object name : map.keySet()) parts.add(name + "=" + spelt(map.get(name), owners));
      Collections.sort(parts);
    } else if (value instanceof Map.Entry<?, ?> entry) {
      parts.add(entry.getKey() + "=" + spelt(entry.getValue(), owners));
    } else if (value instanceof Iterable<?> items) {
      if (value instanceof SolrDocumentList list) parts.add("numFound=" + list.getNumFound());
      for (Object item : items) parts.add(spelt(item, owners));
    } else if (value.getClass().getName().startsWith("org.apache.solr.")) {
      for (Class<?> type = value.getClass(); type != Object.class; type = type.getSuperclass()) {
        for (Field field : type.getDeclaredFields()) {
          if (Modifier.isStatic(field.getModifiers())) continue;
          field.setAccessible(true);
          parts.add(field.getName() + "=" + spelt(field.get(value), owners));
        }
      }
    } else {
      parts.add(value.getClass().getSimpleName() + " " + value);
    }
    owners.remove(value);
    return parts.toString();
  }
}
