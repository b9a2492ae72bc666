# Deleting these deletes every WorkloadScaler.
# Rendered from the chart by `tools/run manifests`. docs/manifests.md says how to use it.
---
# The spec of autoscaling/v2 with the HPA API's validation, and Tidewater's own fields. What a schema cannot express, the
# coordinator refuses by name in the ScalingActive or ProportionalValid condition.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadscalers.tidewater.dev
  labels: {app.kubernetes.io/name: tidewater}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: tidewater.dev
  scope: Namespaced
  names:
    kind: WorkloadScaler
    listKind: WorkloadScalerList
    plural: workloadscalers
    singular: workloadscaler
    categories: [tidewater]
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .spec.scaleTargetRef.kind, priority: 1}
        - {name: Target, type: string, jsonPath: .spec.scaleTargetRef.name}
        - {name: Metrics, type: string, jsonPath: .status.metricsSummary}
        - {name: Min, type: integer, jsonPath: .spec.minReplicas}
        - {name: Max, type: integer, jsonPath: .spec.maxReplicas}
        - {name: Current, type: integer, jsonPath: .status.currentReplicas}
        - {name: Desired, type: integer, jsonPath: .status.desiredReplicas}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="ScalingActive")].reason'}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="ScalingActive")].message', priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Sets the replica count of a workload from its load, from the size of the cluster, or from both.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The spec of an autoscaling/v2 HorizontalPodAutoscaler, with a few more fields.
              type: object
              required: [scaleTargetRef]
              x-kubernetes-validations:
                - rule: '!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas'
                  message: minReplicas must not exceed maxReplicas
                - rule: has(self.maxReplicas) || (has(self.proportional) && (!has(self.metrics) || size(self.metrics) == 0))
                  message: maxReplicas is required unless the scaler has only proportional
                - rule: >-
                    !has(self.minReplicas) || self.minReplicas > 0 || has(self.proportional) ||
                    (has(self.metrics) && self.metrics.exists(m, m.type == 'Object' || m.type == 'External'))
                  message: minReplicas may be 0 only with proportional, or with an Object or External metric
              properties:
                scaleTargetRef:
                  description: The workload to scale, in the scaler's own namespace.
                  type: object
                  required: [kind, name]
                  x-kubernetes-validations:
                    - rule: "self.kind == 'ReplicationController' || (has(self.apiVersion) && self.apiVersion.contains('/'))"
                      message: apiVersion must name the target's API group, as apps/v1 does
                    - rule: "!has(self.apiVersion) || !self.apiVersion.contains('cluster.x-k8s.io/')"
                      message: a scaler may not reach the machines of Cluster API
                  properties: &reference
                    apiVersion:
                      description: Its API group and version, such as apps/v1.
                      type: string
                      maxLength: 320
                      pattern: '^[^/]*(/[^/]*)?$'
                    kind:
                      description: Its kind, such as Deployment.
                      type: string
                      maxLength: 253
                      # One segment of a path: not . or .., and with no / or %.
                      pattern: &segment '^([^/%]{3,}|[^/%.][^/%]?|\.[^/%.])$'
                    name: {description: Its name., type: string, maxLength: 253, pattern: *segment}
                minReplicas:
                  description: The lowest count.
                  type: integer
                  format: int32
                  minimum: 0
                maxReplicas:
                  description: The highest count. Optional if only proportional is set.
                  type: integer
                  format: int32
                  minimum: 1
                metrics:
                  description: The load to follow. With neither this nor proportional, CPU at 80% of requests.
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required: [type]
                    x-kubernetes-validations:
                      - rule: >-
                          has(self.resource) == (self.type == 'Resource') &&
                          has(self.containerResource) == (self.type == 'ContainerResource') &&
                          has(self.pods) == (self.type == 'Pods') &&
                          has(self.object) == (self.type == 'Object') &&
                          has(self.external) == (self.type == 'External')
                        message: set the one source that type names, and no other
                    properties:
                      type:
                        description: Which of the sources beside this field is set.
                        type: string
                        enum: [Resource, ContainerResource, Pods, Object, External]
                      resource:
                        description: A resource that the pods use, summed over each pod's containers.
                        type: object
                        required: [name, target]
                        properties:
                          name: {description: 'The resource, such as cpu.', type: string, minLength: 1}
                          target: &resourceTarget
                            description: The level to hold it at, with exactly one of averageUtilization and averageValue.
                            type: object
                            required: [type]
                            oneOf: [{required: [averageUtilization]}, {required: [averageValue]}]
                            properties: &target
                              type:
                                description: Which of the figures beside this field applies.
                                type: string
                                enum: [Utilization, AverageValue, Value]
                              averageUtilization:
                                description: The mean use of the pods, in percent of their requests.
                                type: integer
                                format: int32
                                minimum: 1
                              # The HPA API takes 2, 0.5 and "500m" alike, and a schema has no type for that.
                              averageValue:
                                description: The value for each pod, as a quantity above 0.
                                x-kubernetes-preserve-unknown-fields: true
                                minimum: 0
                                exclusiveMinimum: true
                                pattern: &positive '^\+?(0*[1-9][0-9]*(\.[0-9]*)?|0*\.0*[1-9][0-9]*)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                              value:
                                description: The value as a whole, as a quantity above 0.
                                x-kubernetes-preserve-unknown-fields: true
                                minimum: 0
                                exclusiveMinimum: true
                                pattern: *positive
                      containerResource:
                        description: A resource that one container of each pod uses.
                        type: object
                        required: [name, container, target]
                        properties:
                          name:
                            description: The resource, such as cpu.
                            type: string
                            pattern: '^(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$'
                          container:
                            description: The container's name.
                            type: string
                            maxLength: 63
                            pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                          target: *resourceTarget
                      pods:
                        description: A custom metric of each pod.
                        type: object
                        required: [metric, target]
                        properties:
                          metric: &metric
                            description: Which metric to read.
                            type: object
                            required: [name]
                            properties:
                              name: {description: The metric's name., type: string, pattern: *segment}
                              selector:
                                description: A label selector that narrows the metric's series.
                                type: object
                                properties:
                                  matchLabels: {type: object, additionalProperties: {type: string}}
                                  matchExpressions:
                                    type: array
                                    items:
                                      type: object
                                      required: [key, operator]
                                      properties:
                                        key: {type: string}
                                        operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                                        values: {type: array, items: {type: string}}
                          target:
                            description: The level to hold it at, as averageValue.
                            type: object
                            required: [type, averageValue]
                            properties: *target
                      object:
                        description: A custom metric of one other object in the namespace.
                        type: object
                        required: [describedObject, metric, target]
                        properties:
                          describedObject:
                            description: The object that the metric is about.
                            type: object
                            required: [kind, name]
                            properties: *reference
                          metric: *metric
                          target:
                            description: The level to hold it at, as the value or averageValue that type names.
                            type: object
                            required: [type]
                            oneOf:
                              - {required: [value], properties: {type: {enum: [Value]}}}
                              - {required: [averageValue], properties: {type: {enum: [AverageValue]}}}
                            properties: *target
                      external:
                        description: A metric from outside the cluster.
                        type: object
                        required: [metric, target]
                        properties:
                          metric: *metric
                          target:
                            description: The level to hold it at, with exactly one of value and averageValue.
                            type: object
                            required: [type]
                            oneOf: [{required: [value]}, {required: [averageValue]}]
                            properties: *target
                behavior:
                  description: How fast the count may move.
                  type: object
                  properties:
                    scaleUp:
                      description: The rules for raising the count.
                      type: object
                      properties: &rules
                        stabilizationWindowSeconds:
                          description: Move only as far as every recommendation of this many seconds agrees.
                          type: integer
                          format: int32
                          minimum: 0
                          maximum: 3600
                        selectPolicy:
                          description: Follow the policy that allows the most (Max) or the least (Min), or never move.
                          type: string
                          enum: [Max, Min, Disabled]
                        policies:
                          description: Limits on the change within a period.
                          type: array
                          minItems: 1
                          maxItems: 64
                          items:
                            type: object
                            required: [type, value, periodSeconds]
                            properties:
                              type: {description: The unit of value., type: string, enum: [Pods, Percent]}
                              value: {description: The largest change., type: integer, format: int32, minimum: 1}
                              periodSeconds:
                                description: The length of the period.
                                type: integer
                                format: int32
                                minimum: 1
                                maximum: 1800
                        tolerance:
                          description: The share by which a metric may miss its target, such as 0.05 or 50m.
                          x-kubernetes-preserve-unknown-fields: true
                          minimum: 0
                          pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                    scaleDown:
                      description: The rules for lowering the count.
                      type: object
                      properties: *rules
                proportional:
                  description: Follow the size of the cluster. Beside metrics, the larger count wins.
                  type: object
                  x-kubernetes-validations:
                    - rule: '[has(self.linear), has(self.ladder), has(self.configMapRef)].exists_one(given, given)'
                      message: set exactly one of linear, ladder and configMapRef
                  properties:
                    linear:
                      description: One replica for so many cores or nodes, whichever gives more.
                      type: object
                      x-kubernetes-validations:
                        - rule: >-
                            (has(self.coresPerReplica) && self.coresPerReplica > 0.0) ||
                            (has(self.nodesPerReplica) && self.nodesPerReplica > 0.0)
                          message: set coresPerReplica or nodesPerReplica above 0
                      properties: &linear
                        coresPerReplica: {description: Allocatable cores for each replica., type: number, minimum: 0}
                        nodesPerReplica: {description: Nodes for each replica., type: number, minimum: 0}
                        min: {description: The lowest result; 0 means 1., type: integer, format: int32, minimum: 0}
                        max: {description: The highest result; 0 means none., type: integer, format: int32, minimum: 0}
                        preventSinglePointFailure:
                          description: Keep at least two replicas when there is more than one node.
                          type: boolean
                        includeUnschedulableNodes: &includeUnschedulableNodes
                          description: Count cordoned and unready nodes too.
                          type: boolean
                    ladder:
                      description: Steps of [threshold, replicas]. Of the two lists, the one that gives more wins.
                      type: object
                      x-kubernetes-validations:
                        - rule: >-
                            (has(self.coresToReplicas) && size(self.coresToReplicas) > 0) ||
                            (has(self.nodesToReplicas) && size(self.nodesToReplicas) > 0)
                          message: give at least one step in coresToReplicas or nodesToReplicas
                      properties: &ladder
                        coresToReplicas:
                          description: Steps by the number of allocatable cores.
                          type: array
                          items: &step
                            type: array
                            minItems: 2
                            maxItems: 2
                            items: {type: integer, format: int64, minimum: 0}
                        nodesToReplicas:
                          description: Steps by the number of nodes.
                          type: array
                          items: *step
                        includeUnschedulableNodes: *includeUnschedulableNodes
                    configMapRef:
                      description: A cluster-proportional-autoscaler ConfigMap in the scaler's own namespace.
                      type: object
                      required: [name]
                      properties:
                        name: {description: Its name., type: string, maxLength: 253, pattern: *segment}
                    nodeLabelSelector:
                      description: Count only the nodes that match this selector, in kubectl's syntax.
                      type: string
                mode:
                  description: Active, the default, scales if the coordinator's mode allows it. Observe only records.
                  type: string
                  enum: [Active, Observe]
                warmUpSeconds:
                  description: Ignore a pod's CPU for this long after it turns Ready.
                  type: integer
                  format: int32
                  minimum: 0
                scaleOnThrottling:
                  description: Double the count while most pods are held at their CPU limit.
                  type: boolean
                forecast:
                  description: Scaling ahead of daily and weekly cycles.
                  type: object
                  properties:
                    enabled: {description: Whether to use a forecast., type: boolean}
                spareReplicas:
                  description: Keep this many replicas beyond those that the load calls for.
                  type: integer
                  format: int32
                  minimum: 0
            status:
              description: What the leading coordinator last saw and decided.
              type: object
              properties:
                observedGeneration: {description: The generation that this describes., type: integer, format: int64}
                currentReplicas: {description: The target's count., type: integer, format: int32}
                desiredReplicas: {description: The count that the target should have., type: integer, format: int32}
                lastScaleTime: {description: When Tidewater last changed the count., type: string, format: date-time}
                currentMetrics:
                  description: One entry for each of the spec's metrics, as for an HPA. One that failed has only its type.
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      resource:
                        type: object
                        properties:
                          name: {type: string}
                          current: &current
                            type: object
                            properties:
                              averageUtilization: {type: integer, format: int32}
                              averageValue: {x-kubernetes-int-or-string: true}
                              value: {x-kubernetes-int-or-string: true}
                      containerResource:
                        type: object
                        properties: {name: {type: string}, container: {type: string}, current: *current}
                      pods:
                        type: object
                        properties: {metric: *metric, current: *current}
                      object:
                        type: object
                        properties:
                          describedObject: {type: object, properties: *reference}
                          metric: *metric
                          current: *current
                      external:
                        type: object
                        properties: {metric: *metric, current: *current}
                metricsSummary: {description: 'The same in one line, for people.', type: string}
                lastGoodProportional:
                  description: The proportional settings that stay in force while newer ones are invalid.
                  type: object
                  properties:
                    linear: {type: object, properties: *linear}
                    ladder: {type: object, properties: *ladder}
                    nodeLabelSelector: {type: string}
                conditions:
                  description: Those of an HPA, and NoWriter, OtherWriter, ProportionalValid and Saturated.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ['True', 'False', Unknown]}
                      reason: {description: A stable code., type: string}
                      message: {description: The same for people., type: string}
                      lastTransitionTime: {type: string, format: date-time}
                recentScaleEvents:
                  description: Recent changes of the count, kept so that rate policies hold across a failover.
                  type: array
                  items:
                    type: object
                    properties:
                      time: {description: When the change was made., type: string, format: date-time}
                      from: {description: The count before., type: integer, format: int32}
                      to: {description: The count after., type: integer, format: int32}
                      targetGeneration:
                        description: The generation of the target that the change belongs to.
                        type: integer
                        format: int64
                      exempt:
                        description: It spends no rate budget, since it follows a pin or undoes another writer's cut.
                        type: boolean
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepoolstates.tidewater.dev
  labels: {app.kubernetes.io/name: tidewater}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: tidewater.dev
  scope: Cluster
  names:
    kind: NodePoolState
    listKind: NodePoolStateList
    plural: nodepoolstates
    singular: nodepoolstate
    categories: [tidewater]
  versions:
    - name: v1
      served: true
      storage: true
      # No status subresource: creating the object and recording its first intent must be one write.
      additionalPrinterColumns:
        - {name: Intent, type: string, jsonPath: .status.intent.kind}
        - {name: From, type: integer, jsonPath: .status.intent.from}
        - {name: To, type: integer, jsonPath: .status.intent.to}
        - {name: Last scale-out, type: date, jsonPath: .status.lastScaleOutTime}
        # Not a date, which kubectl shows as an age, and so as <invalid> while it lies ahead.
        - {name: Back-off until, type: string, jsonPath: .status.backoffUntil}
        - {name: Error, type: string, jsonPath: .status.lastError}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            What a new leader must know about the node pool of this name. Only the coordinator writes its status; its
            annotations hold the pool's freeze and its pin.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            status:
              type: object
              properties:
                revision: {description: Rises with each write., type: integer, format: int64, minimum: 0}
                intent:
                  description: A cloud call that may have been sent. It is written first, and cleared once resolved.
                  type: object
                  required: [token, kind]
                  properties:
                    token: {description: Identifies this one call., type: string}
                    kind:
                      description: Whether the pool grows, loses a machine, or gives up slots that have no machine.
                      type: string
                      enum: [Grow, Remove, Shrink]
                    from: {description: The pool's size before., type: integer, format: int32, minimum: 0}
                    to: {description: The pool's size after., type: integer, format: int32, minimum: 0}
                    node: {description: The node to remove., type: string}
                    instance: {description: That node's instance at the provider., type: string}
                    time: {description: When the intent was recorded., type: string, format: date-time}
                lastScaleOutTime:
                  description: When the pool last grew. The cool-down runs from here.
                  type: string
                  format: date-time
                backoffUntil:
                  description: After a failure, the pool is left alone until this time.
                  type: string
                  format: date-time
                lastError: {description: Why the last cloud call failed., type: string}
                orders:
                  description: The latest growth that the cloud accepted, oldest first. Each has its own deadline.
                  type: array
                  items:
                    type: object
                    required: [time, nodes]
                    properties:
                      time: {description: When the nodes were ordered., type: string, format: date-time}
                      nodes: {description: How many., type: integer, format: int32, minimum: 0}
                      to: {description: The pool's size after., type: integer, format: int32, minimum: 0}
                lostOrder:
                  description: An intent to grow that never showed. The next repeats its token, in case it yet does.
                  type: object
                  properties:
                    token: {type: string}
                    kind: {type: string}
                    from: {type: integer, format: int32}
                    to: {type: integer, format: int32}
                    time: {type: string, format: date-time}
                setback:
                  description: The last time that the pool failed to grow.
                  type: object
                  required: [time, fault, backoff]
                  properties:
                    time: {description: When it failed., type: string, format: date-time}
                    fault:
                      description: How it failed.
                      type: string
                      enum: [Refused, Timeout, LaunchFailed, StockOut, Quota, Denied]
                    backoff: {description: How long the pool was then left alone., type: string}
                lastScaleInTime:
                  description: When the pool last lost a node.
                  type: string
                  format: date-time
                lastScaleInFailureTime:
                  description: When a removal last failed.
                  type: string
                  format: date-time
