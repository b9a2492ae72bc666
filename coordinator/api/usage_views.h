// What nodes, pods and claims use at present, as the JSON that `top` and `sizing` rest on. An empty `ns` means all.
#pragma once

#include "coordinator/api/views.h"

namespace tidewater::api {

Json top_nodes_view(const Engine& engine);
// Those among the next `most` pods after `cursor`, which it moves on, and resets at the end.
Json top_pods_view(const Engine& engine, const std::string& ns, std::optional<ObjectKey>& cursor, size_t most);
Json top_volumes_view(const Engine& engine, const std::string& ns);

// An entry of the last, and of the status's list.
Json claim_view(const Engine& engine, const Verdict& verdict);

// The running containers by owner and name, with what they ask for, and the same for the whole cluster.
Json containers_view(const Engine& engine, const std::string& ns);

}  // namespace tidewater::api
