namespace:
  # Everything goes here. Keep the Helm release itself in another namespace.
  name: hive-sandboxes
  # `helm uninstall` leaves the namespace, and so its claims. If false, its Pod Security labels are yours to set.
  create: true

# privileged, baseline or restricted.
podSecurity:
  enforce: restricted
  warn: restricted
  audit: restricted

rbac:
  # Who else gets the rights of the `hive-launch` account, such as {kind: ServiceAccount, name: app, namespace: web}.
  # The Role cannot read Secrets, but whoever may create Pods can mount any Secret of the namespace in one.
  extraSubjects: []

# These take effect only if the cluster's network plugin enforces NetworkPolicy.
networkPolicy:
  enabled: true
  # The one exception to the ban on egress. Pods labelled hive-launch/network=none do not get it.
  dns:
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
          podSelector: {matchLabels: {k8s-app: kube-dns}}
      ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
  # How the chart's own CronJobs reach the API server. Narrow it with a `to` if you know the address.
  apiServer:
    - ports: [{protocol: TCP, port: 443}, {protocol: TCP, port: 6443}]

# For the namespace as a whole.
quota:
  enabled: true
  hard:
    pods: "50"
    requests.cpu: "16"
    requests.memory: 32Gi
    limits.cpu: "64"
    limits.memory: 128Gi
    persistentvolumeclaims: "100"
    requests.storage: 1Ti

# For a container that sets none of its own. The quota refuses a container that ends up without them.
limitRange:
  enabled: true
  default: {cpu: "2", memory: 4Gi, ephemeral-storage: 8Gi}
  defaultRequest: {cpu: 50m, memory: 64Mi, ephemeral-storage: 64Mi}

# For the chart's own CronJobs.
imagePullSecrets: []

# Deletes claims labelled app.kubernetes.io/managed-by=hive-launch that no Pod has referenced for ttlHours.
reaper:
  enabled: true
  # Required: an image with sh, date and kubectl.
  image: ""
  ttlHours: 168
  schedule: "17 * * * *"
  suspend: false
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {cpu: "1", memory: 256Mi}

# Runs `hive-launch kick` on a schedule, as the `hive-launch` account.
kicks:
  enabled: false
  # Required: an image with hive-launch, git and kubectl.
  image: ""
  schedule: "0 3 * * *"
  suspend: false
  # Required, all three.
  agent: ""
  repo: ""
  prompt: ""
  # At most one of these two.
  backend: ""
  command: []
  # The content of /etc/hive/hive.yaml, as a mapping or as text.
  config:
  # Required: an existing claim, mounted at /data, which is also HOME. With several nodes it must be ReadWriteMany.
  claim: ""
  # A Secret with the GitHub App's key. Each entry becomes a file in /etc/hive-github-app.
  appKeySecret: ""
  # The user and group, who must be able to write to the claim.
  uid: 1000
  # As in a container's `env`.
  env: []
  # How it reaches the git host and its API.
  egress:
    - ports: [{protocol: TCP, port: 443}]
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {cpu: "1", memory: 1Gi}
