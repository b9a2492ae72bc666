#include "tools/cli/replicas.h"

#include <nlohmann/json.hpp>

#include "common/file.h"
#include "common/log.h"
#include "common/text.h"
#include "coordinator/api/routes.h"
#include "coordinator/history/replay.h"
#include "coordinator/kube/access.h"
#include "coordinator/kube/json_tree.h"

namespace tidewater::cli {
namespace {

constexpr std::string_view kCoordinatorLabels =
    "app.kubernetes.io/name=tidewater,app.kubernetes.io/component=coordinator";
constexpr size_t kMostTokenBytes = 64 << 10;
constexpr Duration kStatusTimeout = 10s;  // So that one frozen replica does not keep the other's answer waiting.
constexpr Duration kPageTimeout = 55s;    // The API server's proxy gives up at 60 s.

tl::unexpected<Error> unreadable(const Error& error) { return fail(ErrorKind::Invalid, "{}", error.message); }

std::string target_of(const api::Request& request) {
  std::string target = request.path;
  for (const auto& [name, value] : request.query) {
    target += fmt::format("{}{}={}", target == request.path ? '?' : '&', name, http::escape(value));
  }
  return target;
}

Duration timeout_of(const api::Request& request) {
  const std::set<std::string> of_the_present{"/v1/status", "/v1/why", "/v1/top", "/v1/containers", "/v1/checkup"};
  return of_the_present.contains(request.path) ? kStatusTimeout : kPageTimeout;
}

// A page has at least one whole row, and a checkpoint of 5,000 nodes alone is near the usual limit.
size_t most_bytes_of(const api::Request& request) {
  return request.path == "/v1/rows" ? size_t{256} << 20 : http::Request{}.max_response_bytes;
}

Result<std::string> body_of(http::Response response) {
  if (response.ok()) return std::move(response.body);
  // The API server's own refusals are Status objects; a coordinator's are plain text.
  const Json status = kube::parse_tree<Json>(response.body);
  const std::string message = status.is_object() ? status.value("message", "") : std::string(trim(response.body));
  return fail(ErrorKind::Unavailable, "{:.500} (HTTP {})", message, response.status);
}

Result<Replica> store_on_disk(const std::filesystem::path& folder) {
  auto opened = history::Store::open_to_read(folder);
  if (!opened) return unreadable(opened.error());
  std::shared_ptr<const history::Store> store = std::move(*opened);
  if (!store->damage().empty()) log::warning("the history in {} opens, but {}", folder.string(), store->damage());
  const auto archive = history::Archive::open(store);
  if (!archive) return unreadable(archive.error());
  const auto status = [archive = *archive] {
    return history::recover(archive).and_then([&](const Engine& engine) -> Result<Json> {
      if (engine.memory().tick == 0)
        return fail(ErrorKind::NotFound, "its journal is empty; `tidewater history info` says what it holds");
      return api::status_view(engine, {archive.replica()});
    });
  };
  const auto inspect = [archive = *archive](const std::function<void(const Engine&)>& read) {
    return history::recover(archive).map(read);
  };
  const api::Backend backend{status, [store] { return store; }, inspect};
  const auto get = [backend](const api::Request& request) -> Result<std::string> {
    api::Response response = api::answer(backend, request);
    if (response.status != 200) return fail(ErrorKind::Invalid, "{}", response.body);
    return std::move(response.body);
  };
  return Replica{archive->replica(), get, "", store};
}

// A store that does not open is like a coordinator that does not answer.
Result<std::vector<Replica>> on_disk(const std::string& folder) {
  std::vector<Replica> replicas;
  std::vector<std::string> failures;
  for (const std::filesystem::path& each : history::Store::folders_in(folder)) {
    auto replica = store_on_disk(each);
    if (replica) {
      replicas.push_back(std::move(*replica));
      continue;
    }
    const auto refuse =
        [cause = failures.emplace_back(replica.error().message)](const api::Request&) -> Result<std::string> {
      return fail(ErrorKind::Unavailable, "{}", cause);
    };
    replicas.push_back({each.filename(), refuse});
  }
  if (failures.size() == replicas.size()) return fail(ErrorKind::Invalid, "{}", join(failures, "; "));
  return replicas;
}

Result<std::shared_ptr<kube::Client>> connect(const Source& source) {
  auto client = kube::connect({source.kubeconfig, source.context});
  if (!client) return unreadable(client.error());
  return std::move(*client);
}

Result<std::string> read_token(const std::string& file) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const auto content = read_file(file, kMostTokenBytes);
  if (!content) return unreadable(content.error());
  const std::string_view token =
      trim(std::string_view(*content).substr(content->starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  if (token.empty()) return fail(ErrorKind::Invalid, "{} is empty; put a token of {} in it", file, api::kViewerAccount);
  if (std::ranges::any_of(token, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    return fail(ErrorKind::Invalid, "{} holds more than a token; save only the token, on one line of UTF-8 text", file);
  }
  return std::string(token);
}

// `client` is null where none was needed so far.
Result<std::string> viewer_token(const Source& source, std::shared_ptr<kube::Client> client) {
  if (!source.token_file.empty()) return read_token(source.token_file);
  if (!client) {
    auto connected = connect(source);
    if (!connected) return fail(ErrorKind::Invalid, "{}; or give --token-file", connected.error().message);
    client = std::move(*connected);
  }
  auto token = kube::request_token(*client, source.tidewater_namespace, api::kViewerAccount, api::kTokenAudience);
  if (!token)
    return fail(ErrorKind::Denied, "cannot get a token of {}: {}", api::kViewerAccount, token.error().message);
  return token;
}

Result<std::vector<Replica>> at_url(const Source& source) {
  if (!to_lower(source.server).starts_with("https://")) {
    return fail(ErrorKind::Invalid, "--server must be an https:// URL, such as https://127.0.0.1:{}",
                api::kDefaultAdminPort);
  }
  const auto token = viewer_token(source, nullptr);
  if (!token) return fail(token.error());
  const std::string base = source.server.substr(0, source.server.find_last_not_of('/') + 1);
  const auto get = [base, token = *token, insecure = source.insecure,
                    client = std::make_shared<http::Client>()](const api::Request& request) -> Result<std::string> {
    auto response = client->send({.url = base + target_of(request),
                                  .headers = {{std::string(api::kTokenHeader), token}},
                                  .timeout = timeout_of(request),
                                  .max_response_bytes = most_bytes_of(request),
                                  .tls = {.insecure = insecure}});
    if (response) return body_of(std::move(*response));
    return fail(ErrorKind::Unavailable, "{}{}", response.error().message,
                insecure ? "" : " (a coordinator's own certificate needs --insecure-skip-tls-verify)");
  };
  return std::vector<Replica>{{base, get}};
}

Result<std::vector<Replica>> through_api_server(const Source& source) {
  const auto client = connect(source);
  if (!client) return fail(ErrorKind::Invalid, "{}; or read a history with --history DIR", client.error().message);
  const std::string& ns = source.tidewater_namespace;
  const auto pods = kube::list_pods(**client, ns, kCoordinatorLabels);
  if (!pods) return fail(ErrorKind::Unavailable, "cannot look for the coordinators: {}", pods.error().message);
  if (pods->empty()) {
    return fail(ErrorKind::NotFound,
                "namespace {} has no coordinator; install Tidewater, or give --tidewater-namespace", ns);
  }
  const auto token = viewer_token(source, *client);
  if (!token) return fail(token.error());

  std::vector<Replica> replicas;
  for (const Pod& pod : *pods) {
    const std::string base = fmt::format("/api/v1/namespaces/{}/pods/https:{}:{}/proxy", http::escape(ns),
                                         http::escape(pod.key.name), api::kDefaultAdminPort);
    const auto get = [base, phase = pod.phase, token = *token,
                      client = *client](const api::Request& request) -> Result<std::string> {
      if (phase != PodPhase::Running) return fail(ErrorKind::Unavailable, "its pod is {}", name_of(phase));
      return client
          ->exchange({.path = base + target_of(request),
                      .headers = {{std::string(api::kTokenHeader), token}},
                      .timeout = timeout_of(request),
                      .max_response_bytes = most_bytes_of(request)})
          .and_then(body_of);
    };
    replicas.push_back({pod.key.name, get, (*client)->default_namespace()});
  }
  return replicas;
}

}  // namespace

Result<Json> Replica::get_json(const api::Request& request) const {
  return get(request).and_then([](const std::string& body) -> Result<Json> {
    Json json = kube::parse_tree<Json>(body);
    if (!json.is_object()) return fail(ErrorKind::Corrupt, "the answer is not from a Tidewater coordinator");
    return json;
  });
}

Result<Json> ask_leader(const std::vector<Replica>& replicas,
                        const std::function<api::Request(const Replica&)>& request) {
  Result<Json> chosen = fail(ErrorKind::Unavailable, "no coordinator answers");
  for (const Replica& replica : replicas) {
    Result<Json> reply = replica.get_json(request(replica));
    if (reply) (*reply)["replica"] = replica.name;
    if (!reply && !replica.tables &&
        std::ranges::any_of(replicas, [](const Replica& each) { return each.tables != nullptr; }))
      log::warning("{}", reply.error().message);  // It may have been the leader.
    if (reply && reply->at("leader") == true && !replica.tables) return reply;
    // On disk, a leader that died is still one at its last tick.
    const auto rank = [](const Json& each) { return std::pair(each.value("time", ""), each.at("leader") == true); };
    if (chosen && (!reply || !replica.tables || rank(*reply) <= rank(*chosen))) continue;
    chosen = reply ? std::move(reply) : fail(reply.error().kind, "{}: {}", replica.name, reply.error().message);
  }
  return chosen;
}

Result<std::vector<Replica>> find_replicas(const Source& source) {
  if (!source.history.empty()) return on_disk(source.history);
  return source.server.empty() ? through_api_server(source) : at_url(source);
}

}  // namespace tidewater::cli
