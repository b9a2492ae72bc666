mode: active
drive_hpas: true
replicas: {tolerance: 0.1, downscale_stabilization: 5m, sync_period: 15s}
history: {path: /var/lib/tidewater, max_size: 20Gi, retention: 90d}
volumes: {mode: active, cooldown: 6h}
metrics_api: {enabled: false}
providers:
  aws: {region: us-east-1, discovery: {tags: {team: shop}}}
  gce:
    project: shop-prod
    credentials: {source: metadata}
    discovery: {prefix: gke-prod-, max: 20}
node_autoscaling:
  mode: active
  cluster_id: prod-1
  unneeded_duration: 10m
  utilization_threshold: 0.5
  expander: priority,least-waste
  memory_total: "0:6400000"
  max_nodes_total: 100
  pools:
    - &general
      name: general
      headroom: {cpu: 2, memory: 1Gi}
      provider: aws
      id: general-asg
      min: 0
      max: 20
      price_per_hour: 0.19
      node_selector: {pool: general}
      template:
        allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
        labels: {pool: general, topology.kubernetes.io/zone: a}
        taints: [{key: spot, value: "yes", effect: PreferNoSchedule}]
    - <<: *general
      name: large
      id: large-asg
      node_selector: {pool: large}
