# yaml-language-server: $schema=/usr/share/hearsay/cluster.schema.json
# Two PostgreSQL servers, and a third host that only votes.
cluster: billing
key_file: cluster.key
node_timeout: 2s

shards:
  db:
    driver: postgres
    user: postgres
    password_file: postgres.password
    service_timeout: 10s

members:
  db1:
    bus: 10.0.0.1:7400
    http: 10.0.0.1:7411
    data_dir: /var/lib/hearsay
    shard: db
    service: 10.0.0.1:5432
    pgdata: /var/lib/postgresql/data
  db2:
    bus: 10.0.0.2:7400
    http: 10.0.0.2:7411
    data_dir: /var/lib/hearsay
    shard: db
    service: 10.0.0.2:5432
    pgdata: /var/lib/postgresql/data
  witness:
    bus: 10.0.0.3:7400
    data_dir: /var/lib/hearsay
