#include <nlohmann/json.hpp>

#include "common/quantity.h"
#include "tools/cli/sections.h"
#include "tools/usage/amounts.h"
#include "tools/usage/commands.h"

namespace tidewater::cli {
namespace {

// Null where any step of the path is missing.
Json field_at(const Json& entry, const std::string& path) {
  const Json::json_pointer pointer("/" + path);
  return entry.contains(pointer) ? entry.at(pointer) : Json();
}

std::string shown_as(const Json& entry, const std::string& path, std::string (*format)(int64_t)) {
  const Json value = field_at(entry, path);
  return value.is_null() ? "-" : format(value.get<int64_t>());
}

std::string percent_at(const Json& entry, const std::string& path) {
  const Json value = field_at(entry, path);
  return value.is_null() ? "-" : fmt::format("{:.0f}%", value.get<double>());
}

std::string share_of(const Json& entry, const char* part, const char* whole) {
  if (entry.at(part).is_null() || entry.at(whole) == 0) return "-";
  return fmt::format("{:.0f}%", 100 * entry.at(part).get<double>() / entry.at(whole).get<double>());
}

// Absent if it is not filling.
std::optional<Duration> time_until_full(const Json& entry, const std::string& filesystem) {
  if (field_at(entry, filesystem + "/available_bytes") == 0) return 0s;
  const Json inodes = field_at(entry, filesystem + "/inodes");
  if (!inodes.is_null() && inodes == field_at(entry, filesystem + "/inodes_used")) return 0s;
  const Json seconds = field_at(entry, filesystem + "/seconds_until_full");
  if (seconds.is_null()) return std::nullopt;
  return std::chrono::seconds(seconds.get<int64_t>());
}

std::string full_in(const Json& entry, const std::string& filesystem) {
  const std::optional<Duration> time = time_until_full(entry, filesystem);
  if (!time) return field_at(entry, filesystem + "/bytes_per_hour").is_null() ? "-" : "not filling";
  return time == 0s ? "full" : format_roughly(*time);
}

// "cpu 25%, io 12%".
std::string pressure_of(const Json& entry, int64_t least_percent) {
  std::vector<std::string> parts;
  for (const auto& [resource, percent] : entry.at("pressure_percent").items()) {
    if (!percent.is_null() && percent >= least_percent)
      parts.push_back(fmt::format("{} {}%", resource, percent.dump()));
  }
  return parts.empty() ? "-" : join(parts, ", ");
}

// The one that fills first within a day, or else the fuller.
std::string tighter_filesystem(const Json& node) {
  const auto tightness = [&node](const std::string& name) {
    return std::pair(-std::min<Duration>(time_until_full(node, name).value_or(24h), 24h),
                     std::max(field_at(node, name + "/used_percent"), field_at(node, name + "/inodes_used_percent")));
  };
  return tightness("kubelet_filesystem") > tightness("filesystem") ? "kubelet_filesystem" : "filesystem";
}

std::vector<Row> node_rows(const Json& nodes) {
  std::vector<Row> rows{{"NODE", "CPU", "USED", "REQUESTED", "THROTTLED PODS", "MEMORY", "USED", "REQUESTED", "DISK",
                         "INODES", "FULL IN", "PRESSURE"}};
  for (const Json& node : nodes) {
    const std::string disk = tighter_filesystem(node);
    rows.push_back({cell(node, "name"), shown_as(node, "cpu_millicores", usage::format_cpu),
                    share_of(node, "cpu_millicores", "cpu_allocatable_millicores"),
                    share_of(node, "cpu_requested_millicores", "cpu_allocatable_millicores"),
                    cell(node, "throttled_pods"), shown_as(node, "memory_bytes", usage::format_memory),
                    share_of(node, "memory_bytes", "memory_allocatable_bytes"),
                    share_of(node, "memory_requested_bytes", "memory_allocatable_bytes"),
                    percent_at(node, disk + "/used_percent"), percent_at(node, disk + "/inodes_used_percent"),
                    full_in(node, disk), pressure_of(node, 0)});
  }
  return rows;
}

Row use_row(std::string name, const Json& use) {
  return {std::move(name),
          shown_as(use, "cpu_millicores", usage::format_cpu),
          shown_as(use, "cpu_request_millicores", usage::format_cpu),
          shown_as(use, "cpu_limit_millicores", usage::format_cpu),
          percent_at(use, "throttled_percent"),
          shown_as(use, "memory_bytes", usage::format_memory),
          shown_as(use, "memory_request_bytes", usage::format_memory),
          shown_as(use, "memory_limit_bytes", usage::format_memory)};
}

std::vector<Row> pod_rows(const Json& pods, bool containers) {
  std::vector<Row> rows{
      {containers ? "CONTAINER" : "POD", "CPU", "REQUEST", "LIMIT", "THROTTLED", "MEMORY", "REQUEST", "LIMIT"}};
  if (!containers) rows[0].insert(rows[0].end(), {"OOM KILLS", "PRESSURE"});
  for (const Json& pod : pods) {
    if (containers) {
      for (const Json& container : pod.at("containers"))
        rows.push_back(use_row(full_name(pod) + "/" + cell(container, "name"), container));
    } else {
      Row& row = rows.emplace_back(use_row(full_name(pod), pod));
      row.insert(row.end(), {cell(pod, "oom_kills"), pressure_of(pod, kNotablePressurePercent)});
    }
  }
  return rows;
}

std::vector<Row> volume_rows(const Json& volumes) {
  std::vector<Row> rows{{"CLAIM", "PODS", "SIZE", "USED", "FREE", "INODES", "AN HOUR", "FULL IN", "LIMIT", "GROWTH"}};
  for (const Json& volume : volumes) {
    rows.push_back({full_name(volume), cell(volume, "pods"), shown_as(volume, "current", format_bytes),
                    percent_at(volume, "filesystem/used_percent"),
                    shown_as(volume, "filesystem/available_bytes", format_bytes),
                    percent_at(volume, "filesystem/inodes_used_percent"),
                    shown_as(volume, "filesystem/bytes_per_hour", format_bytes), full_in(volume, "filesystem"),
                    shown_as(volume, "limit_bytes", format_bytes), cell(volume, "code")});
  }
  return rows;
}

Result<std::string> listing_named(const std::string& text) {
  std::string word = to_lower(text);
  if (word.ends_with('s')) word.pop_back();
  if (word == "node" || word == "no") return "nodes";
  if (word == "pod" || word == "po") return "pods";
  if (word == "volume" || word == "pvc" || word == "claim" || word == "persistentvolumeclaim") return "volumes";
  return fail(ErrorKind::Invalid, "top shows nodes, pods or volumes, not \"{}\"", text);
}

// The field to sort by, highest first; empty for the name.
Result<std::string> sort_field(const std::string& of, const std::string& wanted) {
  std::vector<std::pair<std::string, std::string>> fields{{"used", "filesystem/used_percent"}};
  if (of != "volumes") {
    fields = {{"cpu", "cpu_millicores"},
              {"memory", "memory_bytes"},
              {"throttling", of == "pods" ? "throttled_percent" : "throttled_pods"}};
  }
  fields.emplace_back("name", "");
  std::vector<std::string> names;
  for (const auto& [name, path] : fields) {
    if (wanted.empty() || to_lower(wanted) == name) return path;
    names.push_back(name);
  }
  return fail(ErrorKind::Invalid, "--sort-by: {} can be sorted by {}, not \"{}\"", of, join(names, ", "), wanted);
}

void sort_entries(Json& entries, const std::string& path) {
  std::vector<std::tuple<double, std::string, std::string, size_t>> keys;
  for (const Json& entry : entries) {
    const Json value = path.empty() ? Json() : field_at(entry, path);
    keys.emplace_back(value.is_null() ? 1 : -value.get<double>(), entry.value("namespace", ""), entry.at("name"),
                      keys.size());
  }
  std::ranges::sort(keys);
  Json sorted = Json::array();
  for (const auto& key : keys) sorted.push_back(std::move(entries[std::get<size_t>(key)]));
  entries = std::move(sorted);
}

void print_top(const Invocation& invocation, const std::string& of, const Json& entries, bool containers) {
  if (entries.empty()) {
    const std::string& ns = invocation.only_namespace;
    invocation.out << printable(fmt::format("There are no {}{}.", of == "volumes" ? "claims" : of,
                                            ns.empty() || of == "nodes" ? "" : " in namespace " + ns))
                   << '\n';
    return;
  }
  if (of != "volumes") {
    print_table(invocation.out, of == "nodes" ? node_rows(entries) : pod_rows(entries, containers), invocation.colour);
    return;
  }
  print_table(invocation.out, volume_rows(entries), invocation.colour);
  if (std::ranges::all_of(entries, [](const Json& each) { return each.at("filesystem").is_null(); }))
    invocation.out << "\nNo volume is measured. The agents do that only with --kubelet-root; see docs/volumes.md.\n";
}

Result<Json> ask_for_all_pages(const std::vector<Replica>& replicas, api::Request request) {
  const auto ask = [&] { return ask_leader(replicas, [&request](const Replica&) { return request; }); };
  Result<Json> reply = ask();
  for (std::string cursor = reply ? reply->value("cursor", "") : ""; !cursor.empty();) {
    request.query["cursor"] = cursor;
    Result<Json> page = ask();
    if (!page) return page;
    for (Json& entry : page->at("answer")) reply->at("answer").push_back(std::move(entry));
    cursor = page->value("cursor", "");
  }
  return reply;
}

}  // namespace

Result<int> show_top(const Invocation& invocation, const TopOptions& options) {
  const auto of = listing_named(options.of);
  if (!of) return fail(of.error());
  if (options.containers && *of != "pods") return fail(ErrorKind::Invalid, "--containers is for `top pods`");
  const auto field = sort_field(*of, options.sort_by);
  if (!field) return fail(field.error());
  auto reply = find_replicas(invocation.source).and_then([&](const std::vector<Replica>& replicas) {
    return ask_for_all_pages(replicas,
                             {"/v1/top", {{"of", *of}, {"namespace", invocation.only_namespace}, {"cursor", ""}}});
  });
  if (!reply) return fail(reply.error());
  Json& entries = reply->at("answer");
  sort_entries(entries, *field);
  if (invocation.json) {
    invocation.out << api::to_text({{"time", reply->at("time")}, {*of, std::move(entries)}}, 2) << '\n';
    return 0;
  }
  if (!invocation.source.history.empty())
    invocation.err << printable(fmt::format("As of the history's last tick, {}.", cell(*reply, "time"))) << '\n';
  print_top(invocation, *of, entries, options.containers);
  return 0;
}

}  // namespace tidewater::cli
