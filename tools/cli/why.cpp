#include "tools/cli/why.h"

#include <nlohmann/json.hpp>

#include "common/clock.h"
#include "common/quantity.h"
#include "coordinator/api/subjects.h"
#include "tools/cli/moments.h"
#include "tools/cli/sections.h"
#include "tools/cli/timeline.h"
#include "tools/cli/why_at.h"

namespace tidewater::cli {
namespace {

constexpr size_t kMostObjections = 15;
constexpr size_t kNodesNamed = 3;

// Nodes with the same objection share a row. Those that have none come first, and then the commonest.
void print_objections(const Invocation& invocation, const Json& nodes) {
  std::map<std::string, std::vector<const Json*>> by_reason;
  for (const Json& node : nodes) by_reason[cell(node, "reason")].push_back(&node);
  std::vector<std::vector<const Json*>> groups;
  groups.reserve(by_reason.size());
  for (auto& [reason, members] : by_reason) groups.push_back(std::move(members));
  std::ranges::stable_sort(groups, std::greater{}, [](const std::vector<const Json*>& members) {
    return std::pair(members.front()->at("fits") == true, members.size());
  });

  std::vector<Row> rows{{"NODES", "FITS", "REASON"}};
  size_t left_out = 0;
  for (const std::vector<const Json*>& members : groups) {
    if (rows.size() > kMostObjections) {
      left_out += members.size();
      continue;
    }
    std::vector<std::string> names(std::min(members.size(), kNodesNamed));
    for (size_t i = 0; i < names.size(); ++i) names[i] = cell(*members[i], "name");
    const size_t more = members.size() - names.size();
    rows.push_back({join(names, ", ") + (more > 0 ? fmt::format(" and {} more", more) : ""),
                    cell(*members.front(), "fits"), cell(*members.front(), "reason")});
  }
  if (rows.size() > 1) print_table(invocation.out << '\n', rows, invocation.colour);
  if (left_out > 0) invocation.out << fmt::format("{} more have other objections; see -o json.\n", left_out);
}

// An answer from stored decisions, or from an older coordinator, lacks some fields.
bool has_field(const Json& answer, const char* name) { return answer.contains(name) && !answer.at(name).is_null(); }

std::string change_in(const Json& answer) {
  const std::string current = cell(answer, "current");
  return answer.at("current") == answer.at("desired") ? current : current + " -> " + cell(answer, "desired");
}

void add_pool_facts(const Json& answer, std::vector<Row>& facts) {
  facts.push_back({"Mode", cell(answer, "mode")});
  facts.push_back({"Size", fmt::format("{}, within {}..{}, with {} registered", change_in(answer), cell(answer, "min"),
                                       cell(answer, "max"), counted(answer.at("registered"), "node"))});
  for (const Json& room : answer.value("headroom", Json::array())) {
    facts.push_back({"Headroom", fmt::format("{}: {} free, and {} to keep", cell(room, "resource"), cell(room, "free"),
                                             cell(room, "wanted"))});
  }
  if (has_field(answer, "node_start_seconds"))
    facts.push_back({"Nodes start in", format_duration(answer.at("node_start_seconds").get<int64_t>() * 1s)});
  for (const Json& order : answer.at("orders")) {
    facts.push_back({"Ordered", fmt::format("{} at {}", counted(order.at("nodes"), "node"), cell(order, "time"))});
  }
  for (const auto& [label, field] : {std::pair{"Last scale-out", "last_scale_out"},
                                     {"Last scale-in", "last_scale_in"},
                                     {"Back-off ends", "backoff_until"},
                                     {"Last error", "last_error"}}) {
    if (!answer.at(field).is_null()) facts.push_back({label, cell(answer, field)});
  }
}

void add_workload_facts(const Json& answer, std::vector<Row>& facts) {
  if (has_field(answer, "target"))
    facts.insert(facts.end(), {Row{"Target", cell(answer, "target")}, Row{"Mode", cell(answer, "mode")}});
  std::string replicas = change_in(answer);
  if (has_field(answer, "min")) {
    replicas += has_field(answer, "max") ? fmt::format(", within {}..{}", cell(answer, "min"), cell(answer, "max"))
                                         : ", at least " + cell(answer, "min");
  }
  if (has_field(answer, "last_scale_time")) replicas += "; last scaled at " + cell(answer, "last_scale_time");
  facts.push_back({"Replicas", replicas});
  for (const Json& input : answer.value("inputs", Json::array())) {
    facts.push_back({"Input", fmt::format("{}: {}", cell(input, "name"), cell(input, "reading"))});
    if (has_field(input, "arithmetic")) facts.push_back({"Arithmetic", cell(input, "arithmetic")});
    if (has_field(input, "forecast")) facts.push_back({"Forecast", cell(input.at("forecast"), "reason")});
  }
  if (has_field(answer, "window")) facts.push_back({"Window", cell(answer.at("window"), "reason")});
  if (has_field(answer, "rate")) facts.push_back({"Rate", cell(answer, "rate")});
}

void add_claim_facts(const Json& answer, std::vector<Row>& facts) {
  if (has_field(answer, "mode")) {
    facts.push_back({"Mode", cell(answer, "mode")});
    facts.push_back({"Limit", format_bytes(answer.at("limit_bytes"))});
    facts.push_back({"Cooldown", format_duration(std::chrono::seconds(answer.at("cooldown_seconds").get<int64_t>()))});
  }
  if (has_field(answer, "last_resize")) facts.push_back({"Last resize", cell(answer, "last_resize")});
}

void add_requests_fact(const Json& answer, std::vector<Row>& facts) {
  const Json allocatable = answer.value("allocatable", Json::object());
  std::vector<std::string> parts;
  for (const auto& [name, amount] : answer.at("requests").items()) {
    parts.push_back(fmt::format("{} {}{}", name, amount.get<std::string>(),
                                allocatable.contains(name) ? " of " + cell(allocatable, name.c_str()) : ""));
  }
  facts.push_back({"Requests", parts.empty() ? "none" : join(parts, ", ")});
}

void add_action_fact(const Json& answer, std::vector<Row>& facts) {
  if (has_field(answer, "last_action")) {
    const Json& action = answer.at("last_action");
    const Row row = event_row(action);
    const std::string_view state = action.at("outcome").is_null() ? " (no outcome is recorded)" : "";
    facts.push_back(
        {"Last action", fmt::format("{}{}{} at {}: {}", row[2], action.at("outcome") == "Done" ? " (done)" : "", state,
                                    row[0], row[3])});
  } else if (has_field(answer, "failure")) {
    facts.push_back({"Last action", cell(answer, "failure")});
  }
}

void print_facts(const Invocation& invocation, const std::string& subject, const Json& answer) {
  std::vector<Row> facts;
  if (has_field(answer, "at"))
    facts.push_back({"As of", fmt::format("{}, on {}", cell(answer, "time"), cell(answer, "replica"))});
  facts.push_back({"Code", cell(answer, "code")});
  if (answer.contains("removable")) {
    facts.push_back({"Pool", cell(answer, "pool")});
    facts.push_back({"Removable", cell(answer, "removable")});
  } else if (subject.starts_with("pvc/")) {
    add_claim_facts(answer, facts);
  } else if (answer.contains("orders")) {
    add_pool_facts(answer, facts);
  } else if (answer.contains("current") && !subject.starts_with("pool/") && is_verdict(code_in(answer))) {
    add_workload_facts(answer, facts);
  }
  if (answer.contains("requests")) add_requests_fact(answer, facts);
  if (has_field(answer, "until")) {
    const std::chrono::seconds left(answer.at("seconds_left").get<int64_t>());
    facts.push_back({"Timer ends", fmt::format("{}, in {}", cell(answer, "until"), format_duration(left))});
  }
  for (const Json& warning : answer.value("warnings", Json::array()))
    facts.push_back({"Warning", cell(warning, "message")});
  add_action_fact(answer, facts);
  for (const Json& each : answer.value("remarks", Json::array())) facts.push_back({"Note", each.get<std::string>()});
  size_t width = 0;
  for (const Row& fact : facts) width = std::max(width, fact[0].size());
  for (const Row& fact : facts) invocation.out << "  " << format_row(fact, {width}) << '\n';
}

Result<Json> answer_for_the_past(const Invocation& invocation, const std::string& subject, const std::string& at) {
  const WallTime now = wall_now();
  const auto time = parse_moment("--at", at, now);
  if (!time) return fail(time.error());
  if (*time > now + kTickPeriod) {
    return fail(ErrorKind::Invalid, "--at: {} is in the future, for it is {} now; a time with no zone is local",
                format_rfc3339(*time), format_rfc3339(now));
  }
  const auto replicas = find_replicas(invocation.source);
  if (!replicas) return fail(replicas.error());
  const std::string& ns = invocation.only_namespace;
  return archives_of(invocation, *replicas).and_then([&](const std::vector<history::Archive>& archives) {
    return why_at(archives, subject, ns.empty() ? replicas->front().home_namespace : ns, *time);
  });
}

Result<Json> answer_for_the_present(const Invocation& invocation, const std::string& subject) {
  const auto replicas = find_replicas(invocation.source);
  if (!replicas) return fail(replicas.error());
  const auto reply = ask_why(*replicas, subject, invocation.only_namespace);
  if (!reply) return fail(reply.error());
  if (!invocation.source.history.empty()) {
    invocation.err << printable(fmt::format("As of the history's last tick, {}.", cell(*reply, "time"))) << '\n';
  } else if (reply->at("leader") != true) {
    invocation.err << "tidewater: no leader answers, so this is a standby's view\n";
  }
  if (reply->contains("unknown")) return fail(ErrorKind::NotFound, "{}", cell(*reply, "unknown"));
  if (reply->contains("invalid")) return fail(ErrorKind::Invalid, "{}", cell(*reply, "invalid"));
  Json answer = reply->at("answer");
  answer.update({{"time", reply->at("time")}, {"source", "present"}, {"replica", reply->at("replica")}});
  // Only the one that answered is asked, so that a frozen replica delays nothing.
  const Replica& replica = *std::ranges::find(*replicas, cell(*reply, "replica"), &Replica::name);
  const Result<> added = archive_of(replica).and_then([&](const history::Archive& archive) {
    return parse_rfc3339(cell(*reply, "time")).and_then([&](WallTime time) {
      return add_recent_decisions({archive}, time + 999ms, answer);
    });
  });
  if (!added) answer["remarks"] = Json::array({"Its recent decisions cannot be read: " + added.error().message});
  return answer;
}

}  // namespace

Result<Json> ask_why(const std::vector<Replica>& replicas, const std::string& subject, const std::string& ns) {
  return ask_leader(replicas, [&](const Replica& replica) {
    return api::Request{"/v1/why", {{"subject", subject}, {"namespace", ns.empty() ? replica.home_namespace : ns}}};
  });
}

void print_why(const Invocation& invocation, const Json& answer) {
  if (invocation.json) {
    invocation.out << api::to_text(answer, 2) << '\n';
    return;
  }
  const std::string subject = cell(answer, "subject");
  invocation.out << printable(answer.value("summary", fmt::format("{}: {}", subject, cell(answer, "reason")))) << '\n';
  print_facts(invocation, subject, answer);
  print_holds(invocation, answer.value("holds", Json::array()));
  print_section(invocation, answer.value("pools", Json::array()), {"POOL", "FITS", "REASON"},
                [](const Json& pool) { return Row{cell(pool, "name"), cell(pool, "fits"), cell(pool, "reason")}; });
  print_objections(invocation, answer.value("nodes", Json::array()));
  print_section(invocation, answer.value("recent", Json::array()), {"RECENTLY", "EVENT", "REASON"},
                [](const Json& event) {
                  Row row = event_row(event);
                  row.erase(row.begin() + 1);
                  return row;
                });
}

Result<int> show_why(const Invocation& invocation, const std::string& subject, const std::optional<std::string>& at) {
  if (const auto readings = api::readings_of(subject, ""); !readings) return fail(readings.error());
  const auto answer = at ? answer_for_the_past(invocation, subject, *at) : answer_for_the_present(invocation, subject);
  if (!answer) return fail(answer.error());
  print_why(invocation, *answer);
  return 0;
}

}  // namespace tidewater::cli
