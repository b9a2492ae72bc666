// `node_autoscaling` of the configuration. Fields have the names of their keys; docs/configuration.md explains them.
#pragma once

#include "coordinator/model/pool.h"

namespace tidewater {

TIDEWATER_ENUM(Mode, Observe, Active)

TIDEWATER_ENUM(Expander, LeastWaste, Random, Priority, MostPods, LeastNodes, Price)

struct PoolRef {
  std::string name;  // Also the name of its NodePoolState.
  std::string provider;
  std::string id;  // The cloud's name for the group.
  TIDEWATER_RECORD(PoolRef, name, provider, id);
};

// A pool's own values for the NodeSettings of the same names.
struct PoolOverrides {
  std::optional<Duration> cool_down_duration;
  std::optional<Duration> unneeded_duration;
  std::optional<double> utilization_threshold;
  std::optional<double> gpu_utilization_threshold;
  std::optional<bool> scale_down_enabled;
  std::optional<bool> skip_nodes_with_system_pods;
  std::optional<bool> skip_nodes_with_local_storage;
  std::optional<bool> daemonset_eviction_for_nodes;
  std::optional<Duration> max_graceful_termination;
  std::optional<int64_t> min_replica_count;
  std::optional<bool> recycle_node_deletion_enabled;
  std::optional<bool> scale_up_from_zero;
  std::optional<Duration> scale_down_unready_time;
  std::optional<bool> ignore_daemonsets_utilization;
  std::optional<Duration> max_node_provision_time;
  TIDEWATER_RECORD(PoolOverrides, cool_down_duration, unneeded_duration, utilization_threshold,
                   gpu_utilization_threshold, scale_down_enabled, skip_nodes_with_system_pods,
                   skip_nodes_with_local_storage, daemonset_eviction_for_nodes, max_graceful_termination,
                   min_replica_count, recycle_node_deletion_enabled, scale_up_from_zero, scale_down_unready_time,
                   ignore_daemonsets_utilization, max_node_provision_time);
};

// The room that a pool keeps free. At most one of the two is set.
struct Headroom {
  Resources resources;
  double share = 0;  // Of what its nodes offer.
  TIDEWATER_RECORD(Headroom, resources, share);
};

struct PoolSettings {
  PoolRef ref;
  int64_t min = 0;
  int64_t max = 0;
  Mode mode = Mode::Observe;  // The pool's own, or else `node_autoscaling.mode`.
  std::optional<NodeTemplate> node_template;
  std::optional<double> price_per_hour;
  Labels node_selector;  // Only `plan` and `why -f` go by it.
  PoolOverrides overrides;
  std::optional<Headroom> headroom;
  TIDEWATER_RECORD(PoolSettings, ref, min, max, mode, node_template, price_per_hour, node_selector, overrides,
                   headroom);
};

struct Bounds {
  int64_t min = 0;
  int64_t max = 0;
  TIDEWATER_RECORD(Bounds, min, max);
};

// Pods of this priority and above, up to the next band's.
struct DrainBand {
  int64_t priority = 0;
  Duration grace{};
  TIDEWATER_RECORD(DrainBand, priority, grace);
};

struct NodeSettings {
  std::string cluster_id;
  Duration cool_down_duration = 10min;
  Duration unneeded_duration = 10min;
  Duration scan_interval = 30s;
  Duration node_delete_delay_after_taint = 5s;
  bool scale_down_enabled = true;
  int64_t max_nodes_per_scaleup = 1000;
  std::vector<PoolSettings> pools;

  double utilization_threshold = 0.5;
  double gpu_utilization_threshold = 0.5;
  std::vector<Expander> expander{Expander::LeastWaste};
  bool skip_nodes_with_system_pods = true;
  bool skip_nodes_with_local_storage = false;
  bool daemonset_eviction_for_nodes = false;
  Duration max_graceful_termination = 4h;  // `max_graceful_termination_sec`
  int64_t min_replica_count = 0;
  bool recycle_node_deletion_enabled = false;
  bool scale_up_from_zero = true;

  // Scale-out
  int64_t expendable_pods_priority_cutoff = -10;
  Duration new_pod_scale_up_delay{};
  std::vector<std::string> bypassed_scheduler_names;
  bool enforce_node_group_min_size = false;
  bool force_ds = false;
  std::vector<std::string> startup_taint;
  std::vector<std::string> status_taint;
  bool balance_similar_node_groups = false;
  double memory_difference_ratio = 0.015;
  double max_allocatable_difference_ratio = 0.05;
  double max_free_difference_ratio = 0.05;
  std::vector<std::string> balancing_ignore_label;
  std::vector<std::string> balancing_label;
  int64_t max_nodes_total = 0;  // 0: no limit.
  Bounds cores_total{0, 320'000};
  Bounds memory_total{0, 6'400'000};        // In GiB.
  std::map<std::string, Bounds> gpu_total;  // By GPU type.

  // Failure
  Duration max_node_provision_time = 15min;
  Duration max_node_startup_time = 15min;
  int64_t ok_total_unready_count = 3;
  double max_total_unready_percentage = 45;
  BackoffRules backoff;
  bool force_delete_unregistered_nodes = false;

  // Scale-in
  bool scale_down_unready_enabled = true;
  Duration scale_down_unready_time = 20min;
  Duration scale_down_delay_after_delete{};
  Duration scale_down_delay_after_failure = 3min;
  bool scale_down_delay_type_local = false;
  bool ignore_daemonsets_utilization = false;
  bool ignore_mirror_pods_utilization = false;
  bool skip_nodes_with_custom_controller_pods = true;
  int64_t max_scale_down_parallelism = 10;
  int64_t max_drain_parallelism = 1;
  int64_t max_bulk_soft_taint_count = 10;
  bool cordon_node_before_terminating = true;
  Duration max_pod_eviction_time = 2min;
  Duration node_deletion_delay_timeout = 2min;
  std::vector<DrainBand> drain_priority_config;  // Lowest priority first.
  // Each outranks the cluster-wide `daemonset_eviction_for_nodes`, but not a pool's.
  std::optional<bool> daemonset_eviction_for_empty_nodes;
  std::optional<bool> daemonset_eviction_for_occupied_nodes;

  // The cluster-autoscaler's ConfigMaps
  std::string config_map_namespace = "kube-system";  // `namespace`
  std::string status_config_map_name = "cluster-autoscaler-status";
  bool write_status_configmap = true;

  bool discovering = false;  // A provider has yet to be asked for its pools, so `pools` may lack some.
  TIDEWATER_RECORD(NodeSettings, cluster_id, cool_down_duration, unneeded_duration, scan_interval,
                   node_delete_delay_after_taint, scale_down_enabled, max_nodes_per_scaleup, pools,
                   utilization_threshold, gpu_utilization_threshold, expander, skip_nodes_with_system_pods,
                   skip_nodes_with_local_storage, daemonset_eviction_for_nodes, max_graceful_termination,
                   min_replica_count, recycle_node_deletion_enabled, scale_up_from_zero,
                   expendable_pods_priority_cutoff, new_pod_scale_up_delay, bypassed_scheduler_names,
                   enforce_node_group_min_size, force_ds, startup_taint, status_taint, balance_similar_node_groups,
                   memory_difference_ratio, max_allocatable_difference_ratio, max_free_difference_ratio,
                   balancing_ignore_label, balancing_label, max_nodes_total, cores_total, memory_total, gpu_total,
                   max_node_provision_time, max_node_startup_time, ok_total_unready_count, max_total_unready_percentage,
                   backoff, force_delete_unregistered_nodes, scale_down_unready_enabled, scale_down_unready_time,
                   scale_down_delay_after_delete, scale_down_delay_after_failure, scale_down_delay_type_local,
                   ignore_daemonsets_utilization, ignore_mirror_pods_utilization,
                   skip_nodes_with_custom_controller_pods, max_scale_down_parallelism, max_drain_parallelism,
                   max_bulk_soft_taint_count, cordon_node_before_terminating, max_pod_eviction_time,
                   node_deletion_delay_timeout, drain_priority_config, daemonset_eviction_for_empty_nodes,
                   daemonset_eviction_for_occupied_nodes, config_map_namespace, status_config_map_name,
                   write_status_configmap, discovering);
};

}  // namespace tidewater
