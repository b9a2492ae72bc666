// Where an agent listens. Only literal addresses, so that no link waits on DNS. A plain value.
#pragma once

#include <cstdint>
#include <string>

#include "common/result.h"

namespace tidewater::wire {

// At each end of a link. The kernel doubles it. Left to grow, it would hold minutes of samples for a slow coordinator.
inline constexpr int kSocketBufferBytes = 64 << 10;

struct Endpoint {
  std::string ip;  // In the one spelling that ZeroMQ reports, so that addresses compare as text.
  uint16_t port = 0;

  bool is_ipv6() const { return ip.find(':') != std::string::npos; }
  std::string url() const;
  bool operator==(const Endpoint&) const = default;
};

Result<Endpoint> make_endpoint(const std::string& ip, uint16_t port);

// The reverse of Endpoint::url.
Endpoint endpoint_of(std::string_view url);

}  // namespace tidewater::wire
