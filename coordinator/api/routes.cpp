#include "coordinator/api/routes.h"

#include <nlohmann/json.hpp>

#include "common/lookup.h"
#include "common/text.h"
#include "coordinator/api/usage_views.h"
#include "coordinator/api/why.h"
#include "coordinator/history/codec.h"

namespace tidewater::api {
namespace {

std::string parameter(const Request& request, const std::string& name, const std::string& otherwise) {
  const std::string* value = lookup(request.query, name);
  return value ? *value : otherwise;
}

Response as_json(const Json& json) { return {200, to_text(json), "application/json"}; }

Result<Response> timeline(const history::Archive& archive, const Request& request) {
  const auto since = parse_rfc3339(parameter(request, "since", "1970-01-01T00:00:00Z"));
  if (!since) return fail(since.error());
  const auto page = archive.decisions({*since}, parameter(request, "cursor", ""));
  if (!page) return fail(page.error());
  const auto spans = archive.leading_spans();
  if (!spans) return fail(spans.error());

  Json answer{{"events", Json::array()}, {"led", Json::array()}, {"cursor", page->next}};
  const bool all = parameter(request, "all", "") == "true";
  for (const Decision& decision : page->decisions) {
    if (all || is_notable(decision)) answer["events"].push_back(event_view(decision, archive.replica()));
  }
  for (const history::Span& span : *spans) {
    if (span.to < *since) continue;
    answer["led"].push_back({{"from", format_rfc3339(span.from, 3)}, {"to", format_rfc3339(span.to, 3)}});
  }
  return as_json(answer);
}

Response as_bytes(std::string bytes) { return {200, std::move(bytes), "application/octet-stream"}; }

// With their samples in them, so that a page stands alone.
Result<Response> journal(const history::Archive& archive, const Request& request) {
  constexpr size_t kPageBytes = size_t{4} << 20;
  const auto from = parse_integer(parameter(request, "from", "0"));
  if (!from || *from < 0) return fail(ErrorKind::Invalid, "from must be a tick number");
  const auto first = static_cast<uint64_t>(*from);
  const auto mark = archive.tables().first({history::Table::Checkpoints, "", history::key_of(first + 1), true});
  if (!mark) return fail(mark.error());
  std::string page;
  const Result<> read =
      archive.read_journal(*mark ? history::number_in((*mark)->key) : 0, [&](const history::JournalEntry& entry) {
        if (entry.input.tick >= first) page += history::encode(entry);
        return page.size() < kPageBytes;
      });
  return read.map([&page] { return as_bytes(std::move(page)); });
}

Result<Response> rows(const history::Tables& tables, const Request& request) {
  const auto* table = std::ranges::find(history::kTableNames, parameter(request, "table", ""));
  if (table == history::kTableNames.end()) return fail(ErrorKind::Invalid, "there is no such table");
  const auto limit = parse_integer(parameter(request, "limit", std::to_string(INT32_MAX)));
  if (!limit || *limit < 1) return fail(ErrorKind::Invalid, "limit must be a number of rows");
  const history::RowRange range{static_cast<history::Table>(table - history::kTableNames.begin()),
                                parameter(request, "from", ""), parameter(request, "before", ""),
                                parameter(request, "backward", "") == "true", static_cast<size_t>(*limit)};
  return tables.page(range).map(history::join_rows).map(as_bytes);
}

Json heading_of(const Engine& engine) {
  return {{"leader", engine.memory().term != 0}, {"time", format_rfc3339(engine.memory().wall)}};
}

// A subject that cannot be found is an answer too, since it matters which replica says so.
Result<Response> of_the_present(const Backend& backend, const std::function<Result<Json>(const Engine&)>& view_of) {
  Json reply;
  const Result<> inspected = backend.inspect([&](const Engine& engine) {
    reply = heading_of(engine);
    if (Result<Json> view = view_of(engine)) {
      reply["answer"] = std::move(*view);
    } else {
      reply[view.error().kind == ErrorKind::NotFound ? "unknown" : "invalid"] = view.error().message;
    }
  });
  if (!inspected) return fail(inspected.error());
  return as_json(reply);
}

Result<Json> present_view(const Engine& engine, const Request& request) {
  const std::string ns = parameter(request, "namespace", "");
  if (request.path == "/v1/why") return why_view(engine, parameter(request, "subject", ""), ns);
  if (request.path == "/v1/containers") return containers_view(engine, ns);
  const std::string of = parameter(request, "of", "");
  if (of == "nodes") return top_nodes_view(engine);
  if (of == "volumes") return top_volumes_view(engine, ns);
  return fail(ErrorKind::Invalid, "of must be nodes, pods or volumes");
}

// In slices, each put into words at once: all the pods of a large cluster would hold the engine for seconds, and take
// a gigabyte as a tree.
Result<Response> top_pods(const Backend& backend, const Request& request) {
  constexpr size_t kPageBytes = size_t{4} << 20;
  const std::string ns = parameter(request, "namespace", "");
  const std::string after = parameter(request, "cursor", "");
  const size_t slash = after.find('/');
  std::optional cursor =
      slash == std::string::npos ? ObjectKey{ns} : ObjectKey{after.substr(0, slash), after.substr(slash + 1)};
  std::string text = R"({"answer":[)";
  Json rest;
  while (cursor && (text.size() < kPageBytes || !request.query.contains("cursor"))) {
    Json slice;
    const Result<> inspected = backend.inspect([&](const Engine& engine) {
      rest = heading_of(engine);
      slice = top_pods_view(engine, ns, cursor, backend.pods_at_once);
    });
    if (!inspected) return fail(inspected.error());
    for (const Json& pod : slice) text.append(text.ends_with('[') ? "" : ",").append(to_text(pod));
  }
  if (cursor) rest["cursor"] = cursor->ns + "/" + cursor->name;
  text.append("],").append(to_text(rest).substr(1));
  return Response{200, std::move(text), "application/json"};
}

Result<Response> route(const Backend& backend, const Request& request) {
  if (request.path == "/v1/status") return backend.status().map(as_json);
  if (request.path == "/v1/top" && parameter(request, "of", "") == "pods") return top_pods(backend, request);
  if (request.path == "/v1/why" || request.path == "/v1/top" || request.path == "/v1/containers")
    return of_the_present(backend, [&request](const Engine& engine) { return present_view(engine, request); });
  const std::set<std::string> history_routes{"/v1/timeline", "/v1/journal", "/v1/rows", "/v1/sizes"};
  if (!history_routes.contains(request.path)) return Response{404, "there is no such route"};
  const auto store = backend.store();
  if (!store) return fail(ErrorKind::Unavailable, "its history cannot be opened; `tidewater status` says why");
  if (request.path == "/v1/rows") return rows(*store, request);
  if (request.path == "/v1/sizes") return store->bytes().map([](const auto& sizes) { return as_json(sizes); });
  return history::Archive::open(store).and_then([&request](const history::Archive& archive) {
    return request.path == "/v1/timeline" ? timeline(archive, request) : journal(archive, request);
  });
}

}  // namespace

Response answer(const Backend& backend, const Request& request) {
  Result<Response> response = route(backend, request);
  if (response) return std::move(*response);
  return {response.error().kind == ErrorKind::Invalid ? 400 : 500, response.error().message};
}

}  // namespace tidewater::api
