# Gateways that all applications share, at http://solrgate:8980/solr.
# Set Solr's address, the image, and who may connect.
apiVersion: v1
kind: ConfigMap
metadata:
  name: solrgate
data:
  solrgate.yaml: |
    solr: [http://solr:8983/solr]
    # A stopping pod still serves while the Service learns that it is going.
    drain_delay: 10s
    # These three and 256MiB to work in make up the memory limit.
    cache: {size: 256MiB}
    limits:
      buffered: 256MiB
      stream_memory: 256MiB
      # With the defaults, one search could take more than the pod has.
      result_window: 100000
      shard_reply: 128MiB
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: solrgate
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: solrgate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: solrgate}
    spec:
      # More than drain_delay, 25 seconds for requests under way, and 3 for the last traces.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      # They would add SOLRGATE_* variables that are not settings.
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: solrgate}
      containers:
        - name: solrgate
          image: solrgate:local # Built from the Dockerfile, and pushed to your registry.
          args: [serve, --config, /etc/solrgate/solrgate.yaml]
          env:
            - {name: GOMEMLIMIT, value: 900MiB}
          ports:
            - {name: http, containerPort: 8980}
            - {name: admin, containerPort: 8981}
          # Not /health, which would take every pod out at once when Solr is in trouble.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1024Mi}
            limits: {memory: 1024Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            # Without subPath, an edit of the ConfigMap reaches the running gateway.
            - {name: settings, mountPath: /etc/solrgate, readOnly: true}
            # For solrgate audit and reindex. The gateway itself writes no files.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: solrgate}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: solrgate
spec:
  selector: {app.kubernetes.io/name: solrgate}
  ports:
    - {name: http, port: 8980, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: solrgate
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: solrgate}
---
# The admin port has no login. If your network plugin does not enforce policies,
# set SOLRGATE_ADMIN_LISTEN to 127.0.0.1:8981, where kubectl port-forward still reaches it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: solrgate
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: solrgate}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
      from:
        - podSelector: {} # Every pod of this namespace.
    - ports: [{port: admin}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
