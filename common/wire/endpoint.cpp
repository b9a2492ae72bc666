#include "common/wire/endpoint.h"

#include <arpa/inet.h>

#include <array>

#include "common/text.h"

namespace tidewater::wire {

std::string Endpoint::url() const {
  return is_ipv6() ? fmt::format("tcp://[{}]:{}", ip, port) : fmt::format("tcp://{}:{}", ip, port);
}

Endpoint endpoint_of(std::string_view url) {
  url.remove_prefix(url.rfind('/') + 1);
  const size_t colon = url.rfind(':');
  const std::string_view ip = url.starts_with('[') ? url.substr(1, colon - 2) : url.substr(0, colon);
  return {std::string(ip), static_cast<uint16_t>(parse_integer(url.substr(colon + 1)).value_or(0))};
}

Result<Endpoint> make_endpoint(const std::string& ip, uint16_t port) {
  const int family = ip.find(':') == std::string::npos ? AF_INET : AF_INET6;
  in6_addr address{};
  if (inet_pton(family, ip.c_str(), &address) != 1) {
    return fail(ErrorKind::Invalid, "\"{}\" is not an IP address such as 10.0.0.7 or fd00::7", ip);
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, &address, text.data(), text.size());
  return Endpoint{.ip = text.data(), .port = port};
}

}  // namespace tidewater::wire
