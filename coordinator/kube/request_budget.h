// Limits the rate of our requests to the API server. Every request spends from it, but only some wait for it: the Lease
// and the watches must not, and a write may not once its lease has been checked. Thread-safe.
#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>

#include "common/time.h"

namespace tidewater::kube {

enum class Urgency : uint8_t {
  Scaling,    // May use it all.
  Polling,    // Leaves a quarter of the burst, but always has a tenth of the rate.
  Informing,  // Leaves three quarters.
};

// The urgency with which a request asks, once it has waited that long.
Urgency rank_after(Urgency urgency, Duration waited);

class RequestBudget {
 public:
  // It saves up for two seconds. Without a rate, nothing waits.
  void set_rate(int64_t requests_per_second);

  void spend(Duration now);
  // Until a request of that urgency may go; zero if it may now.
  Duration delay(Urgency urgency, Duration now);
  // Whether a poll may go all the same, so that a backlog of writes cannot let the metrics go stale.
  bool take_turn_to_poll(Duration now);
  void wait(Urgency urgency, const std::stop_token& stop);
  uint64_t delayed_requests() const { return delayed_; }

 private:
  using Seconds = std::chrono::duration<double>;

  void refill(Duration now);

  std::atomic<uint64_t> delayed_ = 0;
  std::mutex mutex_;
  double per_second_ = 0;
  double spent_ = 0;  // Over the burst, it is a debt.
  Duration refilled_{};
  Seconds next_turn_to_poll_{};
};

}  // namespace tidewater::kube
