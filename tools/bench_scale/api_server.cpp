#include "tools/bench_scale/api_server.h"

#include "common/text.h"
#include "tools/bench_scale/auto_scaling.h"

namespace tidewater::bench {
namespace {

using nlohmann::json;

constexpr size_t kServerThreads = 128;  // A connection keeps one, and each watch has a connection.
constexpr size_t kMostOpenLists = 64;
constexpr const char* kJsonType = "application/json";

std::string status_text(int code, std::string_view message) {
  return json{{"kind", "Status"}, {"apiVersion", "v1"}, {"status", "Failure"}, {"code", code}, {"message", message}}
      .dump();
}

int code_of(ErrorKind kind) {
  if (kind == ErrorKind::NotFound) return 404;
  if (kind == ErrorKind::Conflict) return 409;
  return kind == ErrorKind::Throttled ? 429 : 400;
}

std::string verb_of(const httplib::Request& request, bool of_collection) {
  if (request.method == "POST") return "create";
  if (request.method == "PUT") return "update";
  if (request.method != "GET" || !of_collection) return to_lower(request.method);
  return request.has_param("watch") ? "watch" : "list";
}

std::optional<int64_t> version_in(const json& object) {
  return parse_integer(object.value("/metadata/resourceVersion"_json_pointer, ""));
}

std::string lines_of(const std::vector<WatchEvent>& events) {
  std::string lines;
  for (const auto& [type, object] : events) {
    lines += fmt::format(R"({{"type":"{}","object":)", type);
    object.append_to(lines);
    lines += "}\n";
  }
  return lines;
}

std::string event_line(std::string_view type, const std::string& object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

// Any token is the viewer's.
std::string review_token(json review) {
  review["status"] = {{"authenticated", true},
                      {"audiences", review["spec"]["audiences"]},
                      {"user", {{"username", "system:serviceaccount:tidewater:tidewater-viewer"}}}};
  return review.dump();
}

}  // namespace

ApiServer::ApiServer(const Blueprint& blueprint, ObjectStore& store, LiveCluster& cluster, Witness& witness)
    : store_(store), cluster_(cluster), witness_(witness) {
  server_.new_task_queue = [] { return new httplib::ThreadPool(kServerThreads); };
  server_.set_tcp_nodelay(true).set_keep_alive_max_count(SIZE_MAX).set_keep_alive_timeout(30).set_write_timeout(60);
  server_.set_socket_options([this](int socket) { socket_ = socket; });
  server_.Post("/", [&blueprint, &witness](const httplib::Request& request, httplib::Response& response) {
    answer_as_aws(blueprint, witness, request, response);
  });
  const auto handler = [this](const httplib::Request& request, httplib::Response& response) {
    handle(request, response);
  };
  server_.Get(".*", handler).Post(".*", handler).Put(".*", handler).Patch(".*", handler).Delete(".*", handler);
  port_ = server_.bind_to_any_port("127.0.0.1");
  if (port_ < 0) throw std::runtime_error("the API server cannot listen on 127.0.0.1");
  ::listen(socket_, SOMAXCONN);  // The library's backlog of 5 would drop connections that come together.
  thread_ = std::thread([this] { server_.listen_after_bind(); });
  while (!server_.is_running()) std::this_thread::yield();  // Until then, `stop` would be ignored.
}

ApiServer::~ApiServer() {
  server_.stop();
  thread_.join();
}

// /api/v1/ or /apis/GROUP/VERSION/, then [namespaces/NS/]RESOURCE[/NAME[/SUBRESOURCE]].
ApiServer::Route ApiServer::route_of(std::string_view path) {
  std::vector<std::string_view> parts = split(path, '/');
  size_t next = path.starts_with("/api/") ? 3 : 4;
  const bool is_namespaced = parts.size() > next + 2 && parts[next] == "namespaces";
  parts.resize(next + 5);
  const std::string_view ns = is_namespaced ? parts[next + 1] : "";
  if (is_namespaced) next += 2;
  return {std::string(ns), std::string(parts[next]), std::string(parts[next + 1]), std::string(parts[next + 2])};
}

void ApiServer::handle(const httplib::Request& request, httplib::Response& response) {
  const Route route = route_of(request.path);
  const std::string verb = verb_of(request, route.name.empty());
  witness_.count(
      fmt::format("{} {}{}{}", verb, route.resource, route.subresource.empty() ? "" : "/", route.subresource));
  const bool selects = request.has_param("fieldSelector") || request.has_param("labelSelector") ||
                       (request.method == "GET" && route.name.empty() && !route.ns.empty());
  const bool is_served = !selects && !route.resource.empty();
  if (is_served && verb == "watch") {
    watch(route.resource, request, response);
    return;
  }
  Result<std::string> answer = is_served ? serve(route, request) : fail(ErrorKind::Invalid, "this is not served");
  response.status = answer ? 200 : code_of(answer.error().kind);
  response.body = answer ? std::move(*answer) : status_text(response.status, answer.error().message);
  response.set_header("Content-Type", kJsonType);
  if (response.status == 400) witness_.record("unserved", request.method + " " + request.target);
}

Result<std::string> ApiServer::serve(const Route& route, const httplib::Request& request) {
  if (request.method == "GET") {
    if (route.name.empty()) return list(route.resource, request);
    if (route.subresource == "scale") return cluster_.read_scale(route.key());
    if (const auto stored = store_.find(route.resource, route.key())) return stored->text();
    return fail(ErrorKind::NotFound, "{} {} not found", route.resource, route.key());
  }
  if (request.method == "DELETE" || route.subresource == "eviction") {
    witness_.record("removal", route.resource + "/" + route.key());
    return fail(ErrorKind::Throttled, "no node is due for removal in this benchmark");
  }
  json body = json::parse(request.body, nullptr, false);
  if (!body.is_object()) return fail(ErrorKind::Invalid, "the body is not a JSON object");
  if (route.subresource == "scale") {
    return cluster_.write_scale(route.key(), version_in(body), body.value("/spec/replicas"_json_pointer, 0));
  }
  if (route.resource == "tokenreviews") return review_token(std::move(body));
  if (route.resource == "nodes") record_taints(route.name, body);
  return request.method == "POST" ? create(route, std::move(body)) : update(route, request, body);
}

// All pages come from one snapshot, as a real server's do. A token is the snapshot's number and a position in it.
Result<std::string> ApiServer::list(const std::string& resource, const httplib::Request& request) {
  const std::string token = request.get_param_value("continue");
  const std::vector<std::string_view> parts = split(token, '-');
  std::unique_lock lock(mutex_);
  const int64_t number = token.empty() ? ++last_list_ : parse_integer(parts.front()).value_or(0);
  if (token.empty()) open_lists_[number] = std::make_shared<const Snapshot>(store_.list(resource));
  if (open_lists_.size() > kMostOpenLists) open_lists_.erase(open_lists_.begin());
  if (!open_lists_.contains(number)) return fail(ErrorKind::Invalid, "that list has expired");
  const std::shared_ptr<const Snapshot> snapshot = open_lists_.at(number);
  const int64_t size = std::ssize(snapshot->objects);
  const int64_t first = token.empty() ? 0 : parse_integer(parts.back()).value_or(0);
  const int64_t limit = parse_integer(request.get_param_value("limit")).value_or(0);
  const int64_t end = limit > 0 ? std::min(first + limit, size) : size;
  if (end == size) open_lists_.erase(number);
  lock.unlock();

  std::string page = fmt::format(R"({{"kind":"List","metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[)",
                                 snapshot->version, end == size ? "" : fmt::format("{}-{}", number, end));
  page.reserve(8192 * std::max<int64_t>(0, end - first));
  for (int64_t i = first; i < end; ++i) {
    if (i > first) page += ',';
    snapshot->objects[i].append_to(page);
  }
  page += "]}";
  if (end == size) witness_.record("listed", resource);
  return page;
}

void ApiServer::watch(const std::string& resource, const httplib::Request& request, httplib::Response& response) {
  const std::chrono::seconds timeout(parse_integer(request.get_param_value("timeoutSeconds")).value_or(1800));
  auto provide = [this, resource, end = monotonic_now() + timeout, bookmarks = request.has_param("allowWatchBookmarks"),
                  version = parse_integer(request.get_param_value("resourceVersion")).value_or(0)](
                     size_t /*offset*/, httplib::DataSink& sink) mutable {
    // In slices, so that a server that is stopping need not wait for the end.
    const auto batch = store_.since(resource, version, std::min<Duration>(end - monotonic_now(), 500ms));
    std::string lines = batch ? lines_of(batch->events) : event_line("ERROR", status_text(410, "too old a version"));
    const bool is_over = !batch || monotonic_now() >= end;
    if (batch) version = batch->version;
    if (batch && is_over && bookmarks) {
      lines += event_line("BOOKMARK", fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}}}})", version));
    }
    if (!lines.empty() && !sink.write(lines.data(), lines.size())) return false;
    if (is_over) sink.done();
    return true;
  };
  response.set_chunked_content_provider(kJsonType, std::move(provide));
}

Result<std::string> ApiServer::create(Route route, json object) {
  json& metadata = object["metadata"];
  route.name = metadata.value("name", "");
  metadata["uid"] = Dice(std::hash<std::string>{}(route.key())).uuid();
  if (route.resource == "events") {  // Nothing reads them, so they are not kept.
    metadata["resourceVersion"] = "1";
    return object.dump();
  }
  if (route.name.empty()) return fail(ErrorKind::Invalid, "the object has no name");
  const auto stored = store_.put_if(route.resource, route.key(), 0, renderer_of(std::move(object)));
  if (!stored) return fail(ErrorKind::Conflict, "{} already exists", route.key());
  return stored->text();
}

// A PUT, a merge patch, or an apply, which is taken for one.
Result<std::string> ApiServer::update(const Route& route, const httplib::Request& request, const json& body) {
  const std::optional<int64_t> version = version_in(body);
  while (const auto stored = store_.find(route.resource, route.key())) {
    if (version.value_or(stored->version) != stored->version) {
      return fail(ErrorKind::Conflict, "{} has changed", route.key());
    }
    json object = request.method == "PUT" ? json::object() : json::parse(stored->text());
    object.merge_patch(body);
    const auto written = store_.put_if(route.resource, route.key(), stored->version, renderer_of(std::move(object)));
    if (written) return written->text();
  }
  if (request.get_header_value("Content-Type").starts_with("application/apply-patch")) return create(route, body);
  return fail(ErrorKind::NotFound, "{} {} not found", route.resource, route.key());
}

void ApiServer::record_taints(const std::string& node, const json& patch) {
  if (!store_.find("nodes", node)) return;
  for (const json& taint : patch.value("/spec/taints"_json_pointer, json::array())) {
    const bool is_soft = taint.value("effect", "") == "PreferNoSchedule";
    witness_.record(is_soft ? "candidate" : "removal", "nodes/" + node,
                    {{"requested_share", cluster_.requested_share(node)}});
  }
}

}  // namespace tidewater::bench
