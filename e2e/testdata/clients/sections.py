"""For each query string on standard input, prints what pysolr reads from each pair of a base URL and a collection."""
import json
import sys
from urllib.parse import parse_qs

import pysolr


def pages(client, line):
    params = {name: values if len(values) > 1 else values[0] for name, values in parse_qs(line).items()}
    while True:
        results = client.search(search_handler="page", **params)
        read = {name: getattr(results, name) for name in ("hits", "docs", "facets", "highlighting", "spellcheck", "stats", "nextCursorMark")}
        yield [read, results.raw_response.get("facets"), results.raw_response.get("expanded")]
        if results.nextCursorMark == params.get("cursorMark"):
            return
        params["cursorMark"] = results.nextCursorMark


sys.stdout.reconfigure(encoding="utf-8")
for line in sys.stdin:
    for url, collection in zip(sys.argv[1::2], sys.argv[2::2]):
        print(json.dumps(list(pages(pysolr.Solr(f"{url}/{collection}"), line.strip())), sort_keys=True, ensure_ascii=False))
