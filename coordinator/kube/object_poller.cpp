#include "coordinator/kube/object_poller.h"

#include <algorithm>

#include "common/log.h"
#include "coordinator/kube/parse.h"
#include "coordinator/kube/resources.h"

namespace tidewater::kube {

ObjectPoller::ObjectPoller(Client& client, PollOptions options)
    : client_(client),
      options_(std::move(options)),
      discovery_(client, stop_.get_token()),
      rota_([this](const ObjectRef& ref) { poll(ref); }, stop_),
      unbudgeted_rota_([this](const ObjectRef& ref) { poll(ref); }, stop_) {
  follow({});
}

void ObjectPoller::follow(const std::map<ObjectRef, Scaler>& scalers) {
  std::map<ObjectRef, Duration> periods;
  for (const auto& [ref, scaler] : scalers) {
    if (ObjectRef target = target_of(scaler); target.kind == Kind::Scale) {
      periods.emplace(std::move(target), options_.scale_period);
    }
    if (const auto& proportional = scaler.spec.proportional; proportional && !proportional->config_map.empty()) {
      periods.emplace(ObjectRef{Kind::ConfigMap, {ref.key.ns, proportional->config_map}}, options_.config_map_period);
    }
  }
  const std::scoped_lock lock(mutex_);
  periods_ = std::move(periods);
  assign();
}

void ObjectPoller::follow_priorities(const NodeSettings& settings) {
  const std::scoped_lock lock(mutex_);
  priorities_.reset();
  priorities_problem_.clear();
  if (!settings.pools.empty() && std::ranges::count(settings.expander, Expander::Priority) > 0) {
    priorities_ = ObjectRef{Kind::Priorities, {settings.config_map_namespace, std::string(kPriorityConfigMap)}};
  }
  assign();
}

void ObjectPoller::assign() {
  std::map<ObjectRef, Duration> unbudgeted{{ObjectRef{Kind::Freeze}, options_.freeze_period}};
  if (priorities_) unbudgeted.emplace(*priorities_, options_.config_map_period);
  for (auto& [ref, slot] : slots_) slot.wanted = false;
  for (const auto& [ref, period] : periods_) slots_[ref].wanted = true;
  for (const auto& [ref, period] : unbudgeted) slots_[ref].wanted = true;
  rota_.assign(periods_);
  unbudgeted_rota_.assign(unbudgeted);
}

void ObjectPoller::drain(ClusterChanges& changes) {
  const std::scoped_lock lock(mutex_);
  for (auto& [ref, slot] : slots_) {
    if (!slot.wanted) slot.latest.reset();
    if (slot.latest == slot.delivered) continue;
    slot.delivered = slot.latest;
    if (slot.latest) {
      changes.upserted.push_back(*slot.latest);
    } else {
      changes.removed.push_back(ref);
    }
  }
  std::erase_if(slots_, [](const auto& entry) { return !entry.second.wanted; });
  changes.current_kinds.insert(changes.current_kinds.end(), {Kind::Scale, Kind::ConfigMap});
  if (monotonic_now() < freeze_current_until_) changes.current_kinds.push_back(Kind::Freeze);
  if (!priorities_ || slots_.at(*priorities_).read) changes.current_kinds.push_back(Kind::Priorities);
}

std::string ObjectPoller::problem() const {
  const std::scoped_lock lock(mutex_);
  return problem_.empty() ? priorities_problem_ : problem_;
}

void ObjectPoller::poll(const ObjectRef& ref) {
  if (ref.kind == Kind::Freeze) {
    poll_freeze();
    return;
  }
  if (ref.kind == Kind::Priorities) {
    poll_priorities(ref);
    return;
  }
  client_.budget().wait(Urgency::Polling, stop_.get_token());
  Object object = ref.kind == Kind::Scale ? Object(fetch_scale(ref)) : Object(fetch_config_map(ref));
  const std::scoped_lock lock(mutex_);
  if (const auto slot = slots_.find(ref); slot != slots_.end()) slot->second.latest = std::move(object);
}

void ObjectPoller::poll_freeze() {
  const ObjectRef source{Kind::ConfigMap, {options_.own_namespace, std::string(kFreezeConfigMap)}};
  const Duration asked = monotonic_now();
  auto parsed =
      get(object_path(source)).and_then([](const std::string& body) { return parse_object(Kind::Freeze, body); });
  if (stop_.stop_requested()) return;

  std::string problem;
  const std::scoped_lock lock(mutex_);
  if (parsed || parsed.error().kind == ErrorKind::NotFound) {
    slots_[ObjectRef{Kind::Freeze}].latest = parsed ? std::optional(std::move(parsed->object)) : std::nullopt;
    freeze_current_until_ = asked + options_.freeze_lifetime;
    if (parsed && !parsed->fault.empty()) {
      problem = fmt::format("scale-in is frozen until {} is repaired or deleted: {}", describe(source), parsed->fault);
    }
  } else {
    problem = fmt::format("cannot tell whether there is a freeze, and nothing is scaled once that lasts {}: {}",
                          format_duration(options_.freeze_lifetime), parsed.error().message);
  }
  if (problem_.empty() && !problem.empty()) log::warning("{}", problem);
  problem_ = std::move(problem);
}

// A passing failure leaves what was last read in force.
void ObjectPoller::poll_priorities(const ObjectRef& ref) {
  auto parsed =
      get(object_path(ref)).and_then([](const std::string& body) { return parse_object(Kind::Priorities, body); });
  const std::scoped_lock lock(mutex_);
  if (priorities_ != ref) return;
  Slot& slot = slots_.at(ref);
  priorities_problem_.clear();
  if (parsed) {
    std::get<Priorities>(parsed->object).key = ref.key;
    slot.latest = std::move(parsed->object);
  } else if (parsed.error().kind == ErrorKind::NotFound) {
    slot.latest.reset();
  } else if (parsed.error().kind == ErrorKind::Denied) {
    slot.latest = Priorities{.key = ref.key, .invalid = "cannot be read: " + parsed.error().message};
  } else {
    priorities_problem_ = fmt::format("cannot read {}: {}", describe(ref), parsed.error().message);
    return;
  }
  slot.read = true;
}

Result<std::string> ObjectPoller::get(const std::string& path) {
  return client_.call({.path = path, .timeout = options_.timeout, .stop = stop_.get_token()});
}

Workload ObjectPoller::fetch_scale(const ObjectRef& ref) {
  auto workload = discovery_.scale_path(ref, options_.timeout)
                      .and_then([this](const std::string& path) { return get(path); })
                      .and_then([&ref](const std::string& body) { return parse_scale(ref, body); });
  if (!workload) return {.ref = ref, .error = workload.error().message};
  // Some other JSON object must not read as a workload of one replica.
  if (workload->uid.empty()) return {.ref = ref, .error = "the API server's answer is not a Scale"};
  return std::move(*workload);
}

ProportionalMap ObjectPoller::fetch_config_map(const ObjectRef& ref) {
  auto parsed =
      get(object_path(ref)).and_then([](const std::string& body) { return parse_object(Kind::ConfigMap, body); });
  ProportionalMap map;
  if (parsed) {
    map = std::get<ProportionalMap>(std::move(parsed->object));
  } else if (parsed.error().kind == ErrorKind::NotFound) {
    map.settings.invalid = "not found; create it in the scaler's namespace, or correct configMapRef.name";
  } else {
    map.settings.invalid = "cannot be read: " + parsed.error().message;
  }
  map.key = ref.key;
  for (std::string* remark : {&map.settings.invalid, &map.warning}) {
    if (!remark->empty()) *remark = fmt::format("ConfigMap {}: {}", printable(ref.key.name), *remark);
  }
  return map;
}

}  // namespace tidewater::kube
