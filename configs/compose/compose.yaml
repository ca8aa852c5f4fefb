# A gateway in front of two Solr nodes, for trying things out. From this folder of a clone:
#
#   docker compose up --detach
#   curl 'http://127.0.0.1:8980/solr/admin/collections?action=CREATE&name=films&numShards=2&replicationFactor=2'
#
# The second line works once both nodes have started. Nothing here has a login,
# so the ports are published on loopback only.
name: solrgate

services:
  gateway:
    build: ../..
    environment:
      SOLRGATE_SOLR: http://solr1:8983/solr,http://solr2:8983/solr
    ports:
      - 127.0.0.1:8980:8980
      - 127.0.0.1:8981:8981
    # It may start before Solr answers.
    depends_on: [solr1, solr2]
    # Requests under way get 25 seconds, and the last traces 3.
    stop_grace_period: 30s
    restart: unless-stopped
    read_only: true
    # For solrgate audit and reindex. The gateway itself writes no files.
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  solr1: &solr
    image: solr:9.10.1
    # A node's replicas are recorded under its name, which must outlive the container.
    environment: {ZK_HOST: "zookeeper:2181", SOLR_HOST: solr1}
    volumes: ["solr1:/var/solr"]
    depends_on: [zookeeper]
    restart: unless-stopped

  solr2:
    <<: *solr
    environment: {ZK_HOST: "zookeeper:2181", SOLR_HOST: solr2}
    volumes: ["solr2:/var/solr"]

  zookeeper:
    image: zookeeper:3.9
    # Solr's admin UI asks for these.
    environment: {ZOO_4LW_COMMANDS_WHITELIST: "mntr,conf,ruok"}
    volumes: ["zookeeper:/data", "zookeeper-log:/datalog"]
    restart: unless-stopped

volumes:
  solr1:
  solr2:
  zookeeper:
  zookeeper-log:
