<?php
// For each query string on standard input, prints what php-solr reads from each pair of a base URL and a collection.

function search(string $url, string $collection, string $line): array
{
    $at = parse_url($url);
    $client = new SolrClient(['hostname' => $at['host'], 'port' => $at['port'], 'path' => "solr/$collection"]);
    $client->setServlet(SolrClient::SEARCH_SERVLET_TYPE, 'page');
    $pages = [];
    $mark = '*';
    do {
        $query = new SolrQuery();
        foreach (explode('&', $line) as $pair) {
            [$name, $value] = array_map('urldecode', explode('=', $pair, 2));
            $query->addParam($name, $name === 'cursorMark' ? $mark : $value);
        }
        $page = $client->query($query)->getArrayResponse();
        unset($page['responseHeader']);
        // These are maps, in whatever order.
        foreach (['highlighting', 'expanded'] as $section) {
            if (isset($page[$section])) {
                ksort($page[$section]);
            }
        }
        ksort($page);
        $pages[] = $page;
        [$last, $mark] = [$mark, $page['nextCursorMark'] ?? $mark];
    } while ($mark !== $last);
    return $pages;
}

while (($line = fgets(STDIN)) !== false) {
    foreach (array_chunk(array_slice($argv, 1), 2) as [$url, $collection]) {
        echo json_encode(search($url, $collection, trim($line)), JSON_UNESCAPED_UNICODE | JSON_PRESERVE_ZERO_FRACTION | JSON_THROW_ON_ERROR), "\n";
    }
}
