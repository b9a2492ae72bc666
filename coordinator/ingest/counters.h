// What became of the agents' messages since the start. A plain value.
#pragma once

#include <cstdint>

namespace tidewater::ingest {

struct Counters {
  uint64_t received = 0;      // Accepted. Each of the others was dropped.
  uint64_t malformed = 0;     // Truncated, garbage, or in several parts.
  uint64_t oversized = 0;     // Over wire::kMaxSampleBytes.
  uint64_t wrong_key = 0;     // Failed handshakes: with a wrong key, no message gets as far as being sent.
  uint64_t wrong_peer = 0;    // Not from the address of the agent of the node that it names.
  uint64_t out_of_order = 0;  // No newer than the node's last sample.
  bool operator==(const Counters&) const = default;
};

}  // namespace tidewater::ingest
