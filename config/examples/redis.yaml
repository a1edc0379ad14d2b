# yaml-language-server: $schema=/usr/share/hearsay/cluster.schema.json
# One Redis or Valkey primary with two replicas, on three hosts.
cluster: shop
key_file: cluster.key # from: hearsay keygen > cluster.key
node_timeout: 1s
voters: [a, b, c]

shards:
  cache:
    driver: redis
    min_replicas_to_write: 1

x-member: &member
  shard: cache
  http: 0.0.0.0:7411
  sentinel: 127.0.0.1:26379
  data_dir: /var/lib/hearsay

members:
  a:
    <<: *member
    bus: 10.0.0.1:7400
    service: 10.0.0.1:6379
    zone: eu-1a
    tags: {tier: gold}
  b:
    <<: *member
    bus: 10.0.0.2:7400
    service: 10.0.0.2:6379
    zone: eu-1b
  c:
    <<: *member
    bus: 10.0.0.3:7400
    service: 10.0.0.3:6379
    zone: eu-1c
