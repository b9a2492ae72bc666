#include "coordinator/kube/adapters.h"

#include "coordinator/kube/readers.h"
#include "coordinator/kube/resources.h"

namespace tidewater::kube {
namespace {

constexpr std::string_view kCustomMetricsGroup = "custom.metrics.k8s.io";
// libcurl gives up within this of a deadline, by a clock of its own.
constexpr Duration kTimerSlack = 20ms;

std::string with_selectors(std::string path, const std::string& labels, const std::string& metric_labels = "") {
  if (!labels.empty()) path += "?labelSelector=" + http::escape(labels);
  if (!metric_labels.empty()) {
    path += fmt::format("{}metricLabelSelector={}", labels.empty() ? '?' : '&', http::escape(metric_labels));
  }
  return path;
}

}  // namespace

Adapters::Adapters(Client& client, const AdapterOptions& options)
    : client_(client),
      timeout_(options.timeout),
      discovery_(client, stop_.get_token()),
      rota_([this](const MetricQuery& query) { poll(query); }, stop_, options.limits) {}

void Adapters::ask(const std::vector<MetricQuery>& queries, Duration period) {
  const std::scoped_lock lock(mutex_);
  periods_.clear();
  for (const MetricQuery& query : queries) periods_.emplace(query, period);
  std::erase_if(answers_, [this](const auto& answer) { return !periods_.contains(answer.first); });
  rota_.assign(periods_);
}

void Adapters::drain(TickInput& input) {
  const std::scoped_lock lock(mutex_);
  for (auto& [query, answer] : answers_) {
    input.metrics.push_back(std::move(answer.reading));
    std::ranges::move(answer.pods, std::back_inserter(input.pod_metrics));
  }
  answers_.clear();
}

void Adapters::poll(const MetricQuery& query) {
  client_.budget().wait(Urgency::Polling, stop_.get_token());
  Answer answer = fetch(query);
  const std::scoped_lock lock(mutex_);
  if (periods_.contains(query)) answers_[query] = std::move(answer);
}

Adapters::Answer Adapters::fetch(const MetricQuery& query) {
  const Duration deadline = monotonic_now() + timeout_;
  const auto body = path_of(query, deadline).and_then([&](const std::string& path) { return get(path, deadline); });
  if (!body && monotonic_now() + kTimerSlack >= deadline) {
    return {{query, fmt::format("the request to its adapter timed out after {}", format_duration(timeout_))}};
  }
  if (!body) return {{query, body.error().message}};

  Answer answer{parse_metric_list(query, *body)};
  if (query.source == MetricSource::Resource) {
    Document document;
    answer.pods = document.parse(*body).map(read_pod_metrics_list).value_or(std::vector<PodMetrics>{});
    std::erase_if(answer.pods, [&query](const PodMetrics& item) { return item.pod.ns != query.ns; });
  }
  return answer;
}

Result<std::string> Adapters::get(const std::string& path, Duration deadline) {
  const Request request{.path = path, .timeout = deadline - monotonic_now(), .stop = stop_.get_token()};
  auto response = client_.exchange(request);
  if (!response) return fail(response.error());
  if (response->headers.contains(std::string(kOwnMetricsHeader))) {
    return fail(ErrorKind::NotFound, "Tidewater serves metrics.k8s.io itself, from the same agents");
  }
  if (!response->ok()) return fail(error_of(request, *response));
  return std::move(response->body);
}

// Every path lies under the query's own namespace.
Result<std::string> Adapters::path_of(const MetricQuery& query, Duration deadline) {
  const bool of_usage = query.source == MetricSource::Resource;
  if (!is_path_segment(query.ns) || (!of_usage && !is_path_segment(query.name))) {
    return fail(ErrorKind::Invalid, "\"{}\" is not the name of a metric", printable(query.name));
  }
  if ((of_usage || query.source == MetricSource::Pods) && query.pod_selector.empty()) {
    return fail(ErrorKind::Invalid, "the target's scale has no selector, so its pods are unknown");
  }
  const std::string scope = "/namespaces/" + http::escape(query.ns);
  if (of_usage) return with_selectors(fmt::format("/apis/metrics.k8s.io/v1beta1{}/pods", scope), query.pod_selector);
  const std::string metric = http::escape(query.name);
  if (query.source == MetricSource::External) {
    return with_selectors(fmt::format("/apis/external.metrics.k8s.io/v1beta1{}/{}", scope, metric), query.selector);
  }
  const auto root = custom_metrics_root(deadline);
  if (!root) return fail(root.error());
  const auto subject = subject_path(query, deadline);
  if (!subject) return fail(subject.error());
  return with_selectors(fmt::format("{}{}/{}/{}", *root, scope, *subject, metric), query.pod_selector, query.selector);
}

Result<std::string> Adapters::custom_metrics_root(Duration deadline) {
  const auto served = discovery_.versions(std::string(kCustomMetricsGroup), deadline - monotonic_now());
  if (!served && served.error().kind != ErrorKind::NotFound) return fail(served.error());
  for (const std::string& version : served.value_or(std::vector<std::string>{})) {
    if (version == "v1beta2" || version == "v1beta1") return fmt::format("/apis/{}/{}", kCustomMetricsGroup, version);
  }
  return fail(ErrorKind::NotFound, "nothing serves {} v1beta2 or v1beta1; install a metrics adapter",
              kCustomMetricsGroup);
}

Result<std::string> Adapters::subject_path(const MetricQuery& query, Duration deadline) {
  if (query.source == MetricSource::Pods) return "pods/*";
  const TargetRef& object = query.object;
  if (object.group.empty() && object.kind == "Namespace") return "metrics";  // Its own, whatever name is given.
  if (!is_path_segment(object.name)) {
    return fail(ErrorKind::Invalid, "\"{}\" is not the name of an object", printable(object.name));
  }
  const auto resource = discovery_.find(object.group, object.kind, deadline - monotonic_now());
  if (!resource) return fail(resource.error());
  if (!resource->namespaced) {
    return fail(ErrorKind::Invalid, "a {} is in no namespace, and a scaler reaches only its own",
                printable(object.kind));
  }
  const std::string qualified = resource->plural + (object.group.empty() ? "" : ".") + object.group;
  return http::escape(qualified) + "/" + http::escape(object.name);
}

}  // namespace tidewater::kube
