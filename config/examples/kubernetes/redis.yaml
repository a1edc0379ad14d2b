# Three Redis servers, each with a sidecar. First build an image that has the .deb installed, and make the secrets:
#   kubectl create secret generic hearsay \
#     --from-literal=cluster.key="$(hearsay keygen)" --from-literal=redis.password="$(hearsay keygen)"
# Then: kubectl exec cache-0 -c hearsay -- hearsay status
# A proxy finds the primary by GET /primary on port 7411 of each pod.
apiVersion: v1
kind: ConfigMap
metadata:
  name: hearsay
data:
  cluster.yaml: |
    cluster: cache
    key_file: /run/hearsay/cluster.key
    shards:
      cache:
        driver: redis
        password_file: /run/hearsay/redis.password
    members:
      cache-0: &pod
        bus: cache-0.cache:7400
        service: cache-0.cache:6379
        bind: 0.0.0.0
        service_local: 127.0.0.1:6379
        http: 0.0.0.0:7411
        data_dir: /data/hearsay
        shard: cache
      cache-1: {<<: *pod, bus: "cache-1.cache:7400", service: "cache-1.cache:6379"}
      cache-2: {<<: *pod, bus: "cache-2.cache:7400", service: "cache-2.cache:6379"}
---
apiVersion: v1
kind: Service
metadata:
  name: cache
spec:
  clusterIP: None
  # The members must find each other before any of them is ready.
  publishNotReadyAddresses: true
  selector: {app: cache}
  ports:
    - {name: redis, port: 6379}
    - {name: http, port: 7411}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cache
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: cache}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
spec:
  serviceName: cache
  replicas: 3
  # The first start needs every voter.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: cache}
      containers:
        - name: redis
          image: redis:7
          args: [--appendonly, "yes", --requirepass, $(PASSWORD)]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: hearsay, key: redis.password}
          lifecycle:
            # Redis keeps running until the sidecar has handed over and exited.
            preStop:
              exec:
                command: [bash, -c, "while (: </dev/tcp/127.0.0.1/7411); do sleep 0.2; done"]
          volumeMounts:
            - {name: data, mountPath: /data}
        - name: hearsay
          image: hearsay:0.1.0
          command: [hearsayd, --config, /etc/hearsay/cluster.yaml, --name, $(POD)]
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          # No CPU limit: a sidecar that is throttled looks like a failed host.
          resources:
            requests: {cpu: 100m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          livenessProbe:
            httpGet: {path: /healthz, port: 7411}
          readinessProbe:
            httpGet: {path: /readyz, port: 7411}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/hearsay}
            - {name: secrets, mountPath: /run/hearsay}
      volumes:
        - name: config
          configMap: {name: hearsay}
        - name: secrets
          secret: {secretName: hearsay, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
