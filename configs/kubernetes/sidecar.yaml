# An application with a gateway of its own in each pod, at http://127.0.0.1:8980/solr.
# Set Solr's address and both images. It needs Kubernetes 1.29 or newer.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-solrgate
data:
  solrgate.yaml: |
    solr: [http://solr:8983/solr]
    # These three and 256MiB to work in make up the memory limit.
    cache: {size: 64MiB}
    limits:
      buffered: 128MiB
      stream_memory: 64MiB
      # With the defaults, one search could take more than the container has.
      result_window: 50000
      shard_reply: 64MiB
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: shop}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shop}
    spec:
      # 30 seconds for the application, then 25 for requests under way and 3 for the last traces.
      terminationGracePeriodSeconds: 60
      initContainers:
        - name: solrgate
          image: solrgate:local # Built from the Dockerfile, and pushed to your registry.
          # It starts before the application and stops after it, and so needs no drain_delay.
          restartPolicy: Always
          args: [serve, --config, /etc/solrgate/solrgate.yaml]
          env:
            # The image's own values, which overrule the file, would let other pods in.
            - {name: SOLRGATE_LISTEN, value: "127.0.0.1:8980"}
            - {name: SOLRGATE_ADMIN_LISTEN, value: "127.0.0.1:8981"}
            - {name: GOMEMLIMIT, value: 450MiB}
          # An httpGet cannot reach loopback. None of these fails when Solr does.
          startupProbe:
            exec: {command: [solrgate, health, --probe, readyz]}
            periodSeconds: 1
            timeoutSeconds: 6
            failureThreshold: 60
          readinessProbe:
            exec: {command: [solrgate, health, --probe, readyz]}
            periodSeconds: 10
            timeoutSeconds: 6
          livenessProbe:
            exec: {command: [solrgate, health, --probe, livez]}
            periodSeconds: 10
            timeoutSeconds: 6
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext: &unprivileged
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            # Without subPath, an edit of the ConfigMap reaches the running gateway.
            - {name: solrgate, mountPath: /etc/solrgate, readOnly: true}
      containers:
        - name: shop
          image: shop:local # Your application.
          env:
            - {name: SOLR_URL, value: "http://127.0.0.1:8980/solr"}
          securityContext: *unprivileged
      volumes:
        - name: solrgate
          configMap: {name: shop-solrgate}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shop
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: shop}
