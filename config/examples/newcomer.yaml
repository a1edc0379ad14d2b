# yaml-language-server: $schema=/usr/share/hearsay/cluster.schema.json
# A member that joins the running cluster of redis.yaml. It needs only its own entry and one seed.
cluster: shop
key_file: cluster.key
seeds: ["10.0.0.1:7400"]

shards:
  cache: {driver: redis}

members:
  d:
    bus: ${HOST_IP:-10.0.0.4}:7400
    data_dir: /var/lib/hearsay
    shard: cache
    service: ${HOST_IP:-10.0.0.4}:6379
