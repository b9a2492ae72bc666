// What the coordinator has asked for and done, as the stand-ins saw it. Usable from any thread.
#pragma once

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "common/clock.h"

namespace tidewater::bench {

class Witness {
 public:
  void count(const std::string& what) {
    const std::scoped_lock lock(mutex_);
    ++counts_[what];
  }

  void record(std::string_view kind, std::string_view subject, nlohmann::json details = nlohmann::json::object()) {
    details.update({{"kind", kind}, {"subject", subject}, {"unix_ms", wall_now().time_since_epoch().count()}});
    const std::scoped_lock lock(mutex_);
    if (acts_.size() < kMostActsKept) acts_.push_back(std::move(details));
  }

  // The counts since the start, and the acts since the last call.
  nlohmann::json report() {
    const std::scoped_lock lock(mutex_);
    return {{"requests", counts_}, {"acts", std::exchange(acts_, {})}};
  }

 private:
  static constexpr size_t kMostActsKept = 1'000'000;

  std::mutex mutex_;
  std::map<std::string, int64_t> counts_;
  std::vector<nlohmann::json> acts_;
};

}  // namespace tidewater::bench
