version: v2
modules:
  - path: .
lint:
  use:
    - STANDARD
  # Other projects' protocols keep their own names, and the bus is no public API.
  ignore:
    - envoy
    - grpc
    - hearsay/bus
