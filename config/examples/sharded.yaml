# yaml-language-server: $schema=/usr/share/hearsay/cluster.schema.json
# Three shards that split the slots, with the API open to other hosts.
cluster: sessions
key_file: cluster.key
detector: phi
phi_threshold: 10
gossip: {mode: push-pull, interval: 500ms, fanout: 2}
require_full_coverage: false
voters: [a1, b1, c1]
log: {format: json}

tls: {cert_file: api.crt, key_file: api.key, ca_file: ca.crt}
api:
  admin: {certificates: [operator]}
  read_only: {token_file: read.token}

x-shard: &shard
  driver: redis
  password_file: redis.password
  voters: primaries
x-member: &member
  grpc: 0.0.0.0:7410
  data_dir: /var/lib/hearsay

shards:
  a: {<<: *shard, slots: 0-5460}
  b: {<<: *shard, slots: 5461-10922}
  c: {<<: *shard, slots: 10923-16383}

members:
  a1: {<<: *member, shard: a, bus: "10.0.1.1:7400", service: "10.0.1.1:6379", zone: east}
  a2: {<<: *member, shard: a, bus: "10.0.2.1:7400", service: "10.0.2.1:6379", zone: west}
  b1: {<<: *member, shard: b, bus: "10.0.2.2:7400", service: "10.0.2.2:6379", zone: west}
  b2: {<<: *member, shard: b, bus: "10.0.3.2:7400", service: "10.0.3.2:6379", zone: north}
  c1: {<<: *member, shard: c, bus: "10.0.3.3:7400", service: "10.0.3.3:6379", zone: north}
  c2: {<<: *member, shard: c, bus: "10.0.1.3:7400", service: "10.0.1.3:6379", zone: east}
