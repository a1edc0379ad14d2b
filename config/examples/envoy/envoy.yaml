# Envoy beside a hearsayd: port 6380 leads to the primary of the shard "cache", and port 6381 to its replicas.
# Hearsay supplies the clusters "cache" and "cache.replicas", and pushes their endpoints.
node: {id: app, cluster: app}

dynamic_resources:
  ads_config:
    api_type: GRPC
    transport_api_version: V3
    set_node_on_first_message_only: true
    grpc_services:
      - envoy_grpc: {cluster_name: _hearsay}
  cds_config: {resource_api_version: V3, ads: {}}

static_resources:
  listeners:
    - name: primary
      address: {socket_address: {address: 127.0.0.1, port_value: 6380}}
      filter_chains:
        - filters:
            - name: envoy.filters.network.tcp_proxy
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
                stat_prefix: primary
                cluster: cache
    - name: replicas
      address: {socket_address: {address: 127.0.0.1, port_value: 6381}}
      filter_chains:
        - filters:
            - name: envoy.filters.network.tcp_proxy
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
                stat_prefix: replicas
                cluster: cache.replicas
  clusters:
    - name: _hearsay # no shard can have this name
      connect_timeout: 1s
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
      load_assignment:
        cluster_name: _hearsay
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 7410}}}
