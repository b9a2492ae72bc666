#include "coordinator/history/codec.h"

#include <capnp/message.h>
#include <capnp/serialize-packed.h>
#include <gtest/gtest.h>

#include "coordinator/history/journal_row.h"
#include "schemas/checkpoint.capnp.h"
#include "tools/simulator/random.h"

namespace tidewater::history {
namespace {

// Gives every field of a record, however deep, a random value.
class Filler {
 public:
  explicit Filler(uint64_t seed) : random_(seed) {}

  template <typename T>
  void fill(T& value) {
    if constexpr (requires { T::kFieldNames; }) {
      std::apply([this](auto&... fields) { (this->fill(fields), ...); }, T::fields_of(value));
    } else if constexpr (NamedEnum<T>) {
      value = static_cast<T>(random_.between(0, std::ssize(all_values<T>()) - 1));
    } else {
      value = static_cast<T>(random_.between(0, 3) * random_.between(-1'000'000'000'000, 1'000'000'000'000));
    }
  }
  void fill(std::string& text) { text = std::string("a\0\xff b", random_.between(0, 5)); }
  void fill(PodUsages& usages) { usages = made<std::vector<PodUsage>>(); }
  void fill(DayBins& bins) {
    for (uint8_t& byte : bins) byte = static_cast<uint8_t>(random_.between(0, 255));
  }
  void fill(WallTime& time) { time = WallTime{Duration{random_.between(0, 2'000'000'000'000)}}; }
  template <typename T>
  void fill(Shared<T>& shared) {
    shared = made<T>();
  }
  template <typename T>
  void fill(std::optional<T>& value) {
    value = random_.chance(0.8) ? std::optional(made<T>()) : std::nullopt;
  }
  template <typename T>
  void fill(std::vector<T>& items) {
    items.resize(random_.between(0, 2));
    for (T& item : items) fill(item);
  }
  template <typename Key, typename Value>
  void fill(std::map<Key, Value>& map) {
    for (int64_t left = random_.between(0, 2); left > 0; --left) fill(map[made<Key>()]);
  }
  template <typename... Alternatives>
  void fill(std::variant<Alternatives...>& choice) {
    int64_t skip = random_.between(0, sizeof...(Alternatives) - 1);
    ((skip-- == 0 ? fill(choice.template emplace<Alternatives>()) : void()), ...);
  }

  template <typename T>
  T made() {
    T value{};
    fill(value);
    return value;
  }

 private:
  sim::Random random_;
};

TEST(Codec, EveryFieldOfEveryRecordComesBack) {
  Filler filler(1);
  std::vector<JournalEntry> entries;
  std::string bytes;
  for (int i = 0; i < 200; ++i) bytes += encode(entries.emplace_back(filler.made<JournalEntry>()));
  const auto decoded = decode_entries(bytes);
  ASSERT_TRUE(decoded) << decoded.error().message;
  EXPECT_TRUE(*decoded == entries);
}

TEST(RowCodec, ALargeTickComesBackFromItsPartsAndADamagedPartIsAnError) {
  Filler filler(3);
  JournalEntry entry{filler.made<Checkpoint>()};
  SharedObjects shared;
  for (int64_t i = 0; i < 10'500; ++i) {
    const std::string name = std::to_string(i);
    shared.pods.emplace_back(Pod{.key = {"shop", name}, .shape = PodShape{.priority = i / 700}});
    entry.input.cluster.upserted.emplace_back(Node{name});
    if (i % 5 != 0) continue;
    Memory& memory = entry.checkpoint->memory;
    memory.usage[name] = filler.made<HeardUsage>();
    memory.scalers[{Kind::WorkloadScaler, {"shop", name}}].target_uid = name;
    memory.reported[{Kind::WorkloadScaler, {"shop", name}}].repeats = i;
    memory.standings[{SubjectKind::Node, {"", name}}].tick = i;
    shared.nodes.emplace_back(Node{name});
    shared.workloads.emplace_back(Workload{.uid = name});
  }
  entry.input.usage = {{.node = "a", .pods = {PodUsage{"pod", 5}}}};
  std::string row;
  RowCodec().pack(entry, shared, [&row](std::string_view piece) { row += piece; });

  std::vector<Object>& objects = entry.checkpoint->cluster.upserted;
  std::vector<Object> others = std::exchange(objects, {});
  for (const Shared<Pod>& pod : shared.pods) objects.emplace_back(*pod);
  for (const Shared<Node>& node : shared.nodes) objects.emplace_back(*node);
  for (const Shared<Workload>& workload : shared.workloads) objects.emplace_back(*workload);
  objects.insert(objects.end(), others.begin(), others.end());
  EXPECT_TRUE(RowCodec().unpack(row, false).value() == entry);
  EXPECT_LT(row.size(), encode(entry).size() / 4);
  row.pop_back();
  EXPECT_FALSE(RowCodec().unpack(row, false));
}

TEST(Codec, ATruncatedMessageIsAnError) {
  const std::string bytes = encode(Filler(2).made<Decision>());
  EXPECT_TRUE(decode_decision(bytes));
  for (size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(decode_decision(bytes.substr(0, size))) << size;
}

TEST(Codec, AFewBytesCannotStandForAVastRecord) {
  capnp::MallocMessageBuilder message;
  message.initRoot<stored::JournalEntry>().initInput().initCluster().initUpserted(100'000);
  kj::VectorOutputStream stream;
  capnp::writePackedMessage(stream, message);
  const auto bytes = stream.getArray().asChars();
  const auto entries = decode_entries({bytes.begin(), bytes.size()});
  ASSERT_FALSE(entries);
  EXPECT_NE(entries.error().message.find("more things than its bytes can hold"), std::string::npos);
}

}  // namespace
}  // namespace tidewater::history
