#include "coordinator/ingest/link_log.h"

#include <algorithm>

#include "common/lookup.h"
#include "common/wire/endpoint.h"

namespace tidewater::ingest {
namespace {

// Far more handshakes than an agent can refuse between two samples. It keeps a false figure from overflowing the sum.
constexpr int64_t kMostRefusalsPerSample = 1'000'000;

std::string ip_of(std::string_view peer) {
  return peer.starts_with("tcp://") ? wire::endpoint_of(peer).ip : std::string(peer);
}

}  // namespace

void LinkLog::want(const std::set<std::string>& peers, Duration now) {
  std::set<std::string> ips;
  for (const std::string& peer : peers) ips.insert(ip_of(peer));
  std::erase_if(records_, [&ips](const auto& entry) { return !ips.contains(entry.first); });
  for (const std::string& ip : ips) records_.try_emplace(ip, LinkRecord{.wanted_at = now});
}

void LinkLog::heard(std::string_view peer, const wire::Sample& sample, Duration now, WallTime wall) {
  LinkRecord* record = lookup(records_, ip_of(peer));
  if (record == nullptr) return;
  record->drop.reset();
  record->heard_at = now;
  record->agent_version = sample.agent_version;
  record->clock_ahead = sample.unix_ms > 0 ? std::optional(WallTime(Duration(sample.unix_ms)) - wall) : std::nullopt;
  if (record->refused_clients && sample.refused_clients) {
    const bool restarted = *sample.refused_clients < *record->refused_clients;
    const int64_t fresh = *sample.refused_clients - (restarted ? 0 : *record->refused_clients);
    refused_clients_ += std::min(fresh, kMostRefusalsPerSample);
  }
  record->refused_clients = sample.refused_clients;
}

void LinkLog::dropped(std::string_view peer, Drop drop) {
  if (LinkRecord* record = lookup(records_, ip_of(peer))) record->drop = std::move(drop);
}

const LinkRecord* LinkLog::find(const std::string& ip) const {
  const auto endpoint = wire::make_endpoint(ip, 0);
  return endpoint ? lookup(records_, endpoint->ip) : nullptr;
}

}  // namespace tidewater::ingest
