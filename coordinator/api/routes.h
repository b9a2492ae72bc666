// The read-only admin API. The coordinator serves it, and the CLI calls it directly on a store from a disk.
#pragma once

#include "coordinator/api/messages.h"
#include "coordinator/api/views.h"
#include "coordinator/history/store.h"

namespace tidewater::api {

struct Backend {
  std::function<Result<Json>()> status;
  std::function<std::shared_ptr<const history::Store>()> store;  // May give null.
  // Calls its argument with the engine as of its last tick.
  std::function<Result<>(const std::function<void(const Engine&)>&)> inspect;
  size_t pods_at_once = SIZE_MAX;  // For each call of `inspect`.
};

// docs/coordinator.md lists the routes.
Response answer(const Backend& backend, const Request& request);

}  // namespace tidewater::api
