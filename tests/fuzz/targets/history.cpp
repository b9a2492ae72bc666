// What a store or a bundle holds, and what a coordinator sends of it.
#include "coordinator/history/codec.h"
#include "coordinator/history/series_block.h"
#include "coordinator/history/usage_codec.h"
#include "coordinator/history/varint.h"
#include "coordinator/model/explain.h"
#include "tests/fuzz/targets/targets.h"

namespace tidewater::fuzz {
namespace {

const std::vector<NodeUsage> kSeedUsage{{"n1", 1s, 4, 900, 10, 20, {{"u1", 500, {{1, 490, 0, 2048}}}, {"u2", 7}}},
                                        {"n2", 1s, 8}};

bool accepts_journal(std::string_view bytes) {
  std::ignore = history::time_of_entry(bytes);
  const auto entries = history::decode_entries(bytes);
  if (!entries) return false;
  for (const history::JournalEntry& entry : *entries) {
    const std::string again = history::encode(entry);
    require(history::encode(history::decode_entries(again).value().at(0)) == again);
  }
  return true;
}

std::string seed_entry() {
  history::JournalEntry entry{.build = "0.1.0", .input = {.tick = 1, .term = 1, .settings = Settings{}}};
  entry.input.cluster.upserted = {
      Node{.name = "n1", .labels = {{"pool", "a"}}, .allocatable = {{"cpu", 4000}}},
      Pod{.key = {"shop", "api"}, .uid = "u1", .shape = PodShape{.requests = {{"cpu", 500}}}, .node = "n1"},
      Scaler{.ref = {Kind::WorkloadScaler, {"shop", "api"}}}};
  entry.input.usage = kSeedUsage;
  Engine engine;
  entry.output = engine.step(entry.input);
  entry.checkpoint = engine.checkpoint();
  return history::encode(entry);
}

bool accepts_decision(std::string_view bytes) {
  const auto decision = history::decode_decision(bytes);
  if (decision) std::ignore = explain(decision->verdict.reason) + format_change(decision->verdict);
  return decision.has_value();
}

std::string seed_decision() {
  Decision decision;
  decision.verdict.reason = {.code = Code::Gap, .detail = "paused", .span = 5s};
  return history::encode(decision);
}

// Ticks, each as a text, since one builds on the last.
bool accepts_usage(std::string_view bytes) {
  history::UsageCodec codec;
  for (history::ByteReader ticks(bytes); !ticks.at_end();) {
    auto unpacked = codec.unpack(ticks.text());
    if (!unpacked) return false;
    const std::vector<NodeUsage>& samples = *unpacked;
    require(history::UsageCodec().unpack(history::UsageCodec().pack(samples)) == samples);
  }
  return true;
}

std::string seed_usage() {
  history::UsageCodec codec;
  std::vector<NodeUsage> samples = kSeedUsage;
  std::string bytes;
  for (const std::string uid : {"u1", "u1", "u3"}) {
    samples[0].pods.edit([&](std::vector<PodUsage>& pods) { pods[0].uid = uid; });
    history::put_text(bytes, codec.pack(samples));
  }
  return bytes;
}

bool accepts_series(std::string_view bytes) {
  history::Block coarser(history::kTiers[1].step);
  const bool accepted = coarser.add(bytes) && coarser.add(bytes);
  if (accepted) std::ignore = coarser.pack();
  return accepted;
}

std::string seed_series() {
  history::Block block;
  for (int64_t from = 1'800'000'000; from < 1'800'000'060; from += 15) {
    for (const auto kind : {history::SeriesKind::Pool, history::SeriesKind::Container}) {
      block.add({kind, "a"}, history::Figure::CpuMillicores, {from, from + 15, 15, from % 9000, 700},
                WallTime{from * 1s});
    }
  }
  return block.pack();
}

bool accepts_rows(std::string_view bytes) {
  const auto rows = history::split_rows(bytes);
  if (!rows) return false;
  for (const history::Row& row : *rows) std::ignore = history::block_key_in(row.key);
  return true;
}

}  // namespace

Targets history_targets() {
  const std::string key = history::key_of(history::BlockKey{WallTime{1h}, 15s, 7});
  return {{"journal", accepts_journal, {seed_entry()}},
          {"decision", accepts_decision, {seed_decision()}},
          {"usage", accepts_usage, {seed_usage()}},
          {"series", accepts_series, {seed_series()}},
          {"rows", accepts_rows, {history::join_rows({{key, "value"}, {"k", ""}})}}};
}

}  // namespace tidewater::fuzz
