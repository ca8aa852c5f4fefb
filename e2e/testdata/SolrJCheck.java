import java.util.*;
import org.apache.solr.client.solrj.*;
import org.apache.solr.client.solrj.impl.HttpJdkSolrClient;
import org.apache.solr.client.solrj.response.QueryResponse;
import org.apache.solr.common.*;
import org.apache.solr.common.params.*;

/** Indexes and searches through the gateway, and compares with what SolrJ gets from Solr. */
public class SolrJCheck {
  public static void main(String[] args) throws Exception {
    String gateway = args[0], solr = args[1], collection = args[2];
    try (SolrClient direct = http2Client(solr);
        SolrClient http2 = http2Client(gateway);
        SolrClient jdk = new HttpJdkSolrClient.Builder(gateway).build()) {
      int indexed = 0;
      for (SolrClient client : List.of(http2, jdk)) {
        List<SolrInputDocument> docs = new ArrayList<>();
        for (int i = 0; i < 50; i++) docs.add(document(indexed++));
        client.add(collection, docs);
        client.commit(collection);

        SolrParams params = new MapSolrParams(Map.of(
            "q", "body_t:shark", "sort", "n_i desc", "rows", "40", "fl", "*,score,[child fl=id]"));
        SolrDocumentList want = direct.query(collection, params).getResults();
        for (SolrRequest.METHOD method : List.of(SolrRequest.METHOD.GET, SolrRequest.METHOD.POST)) {
          QueryResponse got = client.query(collection, params, method);
          same(0, got.getStatus());
          same((long) indexed, got.getResults().getNumFound());
          same(40, got.getResults().size());
          same(want.getMaxScore(), got.getResults().getMaxScore());
          same(typed(want), typed(got.getResults()));
        }

        try {
          client.query(collection, new MapSolrParams(Map.of("q", "nowhere:x")));
          throw new AssertionError("a bad query raised nothing");
        } catch (SolrException e) {
          same(400, e.code());
          same(true, e.getMessage().contains("undefined field nowhere"));
        }
      }
    }
    System.out.println("all checks passed");
    System.exit(0);
  }

  /** The HTTP/2 client has another name in Solr 10. */
  static SolrClient http2Client(String url) throws Exception {
    Class<?> builder;
    try {
      builder = Class.forName("org.apache.solr.client.solrj.jetty.HttpJettySolrClient$Builder");
    } catch (ClassNotFoundException e) {
      builder = Class.forName("org.apache.solr.client.solrj.impl.Http2SolrClient$Builder");
    }
    return (SolrClient) builder.getMethod("build").invoke(builder.getConstructor(String.class).newInstance(url));
  }

  static SolrInputDocument document(int n) {
    SolrInputDocument doc = new SolrInputDocument("id", "doc" + n, "body_t", "shark \u00e9\ud83d\ude00 " + "fish ".repeat(n));
    doc.addField("n_i", n - 70);
    doc.addField("n_l", n % 2 == 0 ? Long.MAX_VALUE - n : (long) n * n);
    doc.addField("x_f", n / 7f);
    doc.addField("x_d", -n / 7d);
    doc.addField("on_b", n % 2 == 0);
    doc.addField("at_dt", new Date(n * 123_456_789_012L - 5_000_000_000_000L));
    doc.addField("tags_ss", List.of("a", "b" + n));
    doc.addField("size_enum", "medium");
    doc.addField("blob_bin", new byte[] {(byte) n, -1});
    doc.addField("parts", List.of(new SolrInputDocument("id", "part" + n)));
    return doc;
  }

  /** Spells a value out with its Java types, whatever the order of a document's fields. */
  static String typed(Object value) {
    if (value instanceof SolrDocument) {
      Map<String, String> fields = new TreeMap<>();
      ((SolrDocument) value).forEach((name, field) -> fields.put(name, typed(field)));
      return fields.toString();
    }
    if (value instanceof List) {
      StringJoiner items = new StringJoiner(",", "[", "]");
      for (Object item : (List<?>) value) items.add(typed(item));
      return items.toString();
    }
    if (value instanceof Date) return "Date " + ((Date) value).getTime();
    return value instanceof byte[] ? Arrays.toString((byte[]) value) : value.getClass().getSimpleName() + " " + value;
  }

  static void same(Object want, Object got) {
    if (!want.equals(got)) throw new AssertionError("got " + got + "\nwant " + want);
  }
}
