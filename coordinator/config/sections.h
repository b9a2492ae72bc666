// The readers of the configuration's larger sections, and what they share.
#pragma once

#include "coordinator/config/config.h"
#include "coordinator/config/field.h"

namespace tidewater::config {

inline constexpr int64_t kMaxNodes = 1'000'000;

Mode read_mode(const Field& field, Mode fallback);
// `nodes` is the section node_autoscaling.
cloud::Options read_providers(const Field& section, const Field& nodes);
// A pool's provider and id. Live, `options` must configure that provider. Offline, both may be left out.
PoolRef read_group(const Field& pool, const cloud::Options& options, Purpose purpose);
NodeSettings read_node_autoscaling(const Field& section, const cloud::Options& providers, Purpose purpose);
NodeTemplate read_template(const Field& section);
// Absent if it asks for none.
std::optional<Headroom> read_headroom(const Field& field);

// Everything but the pools. Neither of these two checks for unknown keys.
NodeSettings read_node_settings(const Field& section);
PoolOverrides read_pool_overrides(const Field& pool);
// The keys that those two read.
const Names& node_setting_keys();
const Names& pool_override_keys();

}  // namespace tidewater::config
