#include "coordinator/history/usage_codec.h"

#include <algorithm>
#include <array>
#include <span>

#include "common/prefetch.h"
#include "coordinator/history/varint.h"

namespace tidewater::history {
namespace {

// Like values stand together, since the store's compression then finds their runs and their distribution.
enum Column : uint8_t { kLayout, kOfNodes, kPodRest, kThrottling, kMemory, kCpu, kColumns };

using Amount = std::optional<int64_t>;
using Known = UsageCodec::Known;

constexpr size_t kFiguresOfNode = 4;
constexpr size_t kLayoutPieceBytes = size_t{60} << 10;
// A tick has one sample of a node. Each further one would cost three bytes to store, and all its pods to unpack.
constexpr uint8_t kMostSamplesOfNode = 16;

size_t figures_in(const UsageLayout& layout, size_t pod) {
  return std::max<size_t>(1, 3 * layout.containers_of(pod).size());
}

Known new_node(std::string name) { return {.node = std::move(name), .figures = std::vector<int64_t>(kFiguresOfNode)}; }

// The figures of a sample, in their stored order, each with its last value. `code(column, figure, expected)` packs or
// unpacks it, and gives it.
template <typename Usage, typename Code>
void code_figures(Usage& usage, std::vector<int64_t>& last, Code code) {
  constexpr bool kUnpacks = !std::is_const_v<Usage>;
  prefetch_items(last, usage.pods.containers, usage.pods.pod_millicores);
  auto known = last.begin();
  const auto follow = [&](Column column, const Amount& given) {
    const Amount figure = code(column, given, *known);
    if (figure) *known = *figure;
    ++known;
    return figure;
  };
  for (auto* figure :
       {&usage.cores, &usage.cpu_millicores, &usage.filesystem_used_mib, &usage.filesystem_available_mib}) {
    [[maybe_unused]] const Amount coded = follow(kOfNodes, *figure);
    if constexpr (kUnpacks) *figure = coded;
  }
  auto& pods = usage.pods;
  size_t place = 0;
  for (size_t pod = 0; pod < pods.size(); ++pod) {
    const size_t end = pods.layout->container_ends[pod];
    const bool alone = place == end;
    uint64_t millicores = 0;
    for (; place < end; ++place) {
      const Amount cpu = follow(kCpu, pods.containers[place].millicores.get());
      [[maybe_unused]] const Amount throttled = follow(kThrottling, pods.containers[place].throttled_permille.get());
      [[maybe_unused]] const Amount kib = follow(kMemory, pods.working_set_kib(place));
      millicores += static_cast<uint64_t>(cpu.value_or(0));
      if constexpr (kUnpacks) {
        pods.containers[place] = {cpu, throttled};
        if (kib) pods.set_working_set_kib(place, kib);
      }
    }
    const Amount own = pods.pod_millicores[pod].get();
    [[maybe_unused]] const Amount cpu =
        alone ? follow(kCpu, own) : code(kPodRest, own, static_cast<int64_t>(millicores));
    if constexpr (kUnpacks) pods.pod_millicores[pod] = cpu;
  }
}

// Makes a node's next figures, from those of some of its last pods, in their order, and those of new ones.
class Relayout {
 public:
  explicit Relayout(Known& node) : node_(node), last_(node.layout), figures_(node.figures) {
    node.figures.resize(kFiguresOfNode);
  }

  const UsageLayout& last() const { return *last_; }
  size_t first_unused() const { return next_pod_; }

  void keep(size_t pod) {
    while (next_pod_ < pod) next_figure_ += figures_in(*last_, next_pod_++);
    const auto figures = std::span(figures_).subspan(next_figure_, figures_in(*last_, next_pod_++));
    next_figure_ += figures.size();
    node_.figures.insert(node_.figures.end(), figures.begin(), figures.end());
  }

  void add(size_t figures) { node_.figures.resize(node_.figures.size() + figures); }

 private:
  Known& node_;
  Shared<UsageLayout> last_;
  std::vector<int64_t> figures_;
  size_t next_pod_ = 0;
  size_t next_figure_ = kFiguresOfNode;
};

// 0 if the pods are the last ones. Else 1, their count, and for each the places that it skips among the last ones plus
// 1, or 0 and its identity.
void pack_layout(const Shared<UsageLayout>& layout, Known& last, std::string& out) {
  const bool same = layout == last.layout;
  put_number(out, same ? 0 : 1);
  if (same) {
    last.layout = layout;  // So that the next comparison is one of addresses.
    return;
  }
  put_number(out, layout->uids.size());
  Relayout next(last);
  const UsageLayout& old = next.last();
  for (size_t pod = 0; pod < layout->uids.size(); ++pod) {
    const std::span<const uint64_t> ids = layout->containers_of(pod);
    size_t known = next.first_unused();
    while (known < old.uids.size() &&
           (old.uids[known] != layout->uids[pod] || !std::ranges::equal(old.containers_of(known), ids)))
      ++known;
    if (known < old.uids.size()) {
      put_number(out, known - next.first_unused() + 1);
      next.keep(known);
      continue;
    }
    put_number(out, 0);
    put_text(out, layout->uids[pod]);
    put_number(out, ids.size());
    for (const uint64_t id : ids) put_number(out, id);
    next.add(figures_in(*layout, pod));
  }
  last.figures.shrink_to_fit();
  last.layout = layout;
}

void unpack_layout(ByteReader& in, Known& last) {
  if (in.number() == 0) return;
  Relayout next(last);
  UsageLayout layout;
  for (size_t left = in.count(); left > 0; --left) {
    const uint64_t step = in.number();
    if (step > next.last().uids.size() - next.first_unused()) {
      in.overrun();
    } else if (step > 0) {
      const size_t known = next.first_unused() + step - 1;
      layout.add_pod(next.last().uids[known]);
      for (const uint64_t id : next.last().containers_of(known)) layout.add_container(id);
      next.keep(known);
    } else {
      layout.add_pod(std::string(in.text()));
      for (size_t containers = in.count(); containers > 0; --containers) layout.add_container(in.number());
      next.add(figures_in(layout, layout.uids.size() - 1));
    }
  }
  last.layout = std::move(layout);
}

// Whether each figure is there, as the lengths of the runs: of those that are, of those that are not, and so on. There
// is one such list for each column, since a column's figures mostly come and go together.
class Runs {
 public:
  void put(bool present, std::string& out) {
    if (present != present_) finish(out);
    ++length_;
  }
  void finish(std::string& out) {
    put_number(out, std::exchange(length_, 0));
    present_ = !present_;
  }

  bool take(ByteReader& in) {
    while (length_ == 0 && !in.overran()) {
      length_ = in.number();
      present_ = !std::exchange(begun_, true) || !present_;
    }
    --length_;
    return present_;
  }

 private:
  uint64_t length_ = 0;
  bool present_ = true;
  bool begun_ = false;
};

}  // namespace

std::string UsageCodec::pack(const std::vector<NodeUsage>& samples) {
  std::string bytes;
  pack(samples, [&bytes](std::string_view piece) { bytes += piece; });
  return bytes;
}

void UsageCodec::pack(const std::vector<NodeUsage>& samples, const std::function<void(std::string_view)>& out) {
  std::array<std::string, kColumns> values;
  std::array<std::string, kColumns> presence;
  std::array<Runs, kColumns> runs;
  std::string& layout = values[kLayout];
  std::vector<std::string> full_layouts;  // The start of that column, in pieces, since growing it would copy it.
  size_t full_bytes = 0;
  put_number(layout, samples.size());
  size_t next_place = 0;
  for (const NodeUsage& sample : samples) {
    const size_t place = places_.try_emplace(sample.node, last_.size()).first->second;
    put_difference(layout, static_cast<int64_t>(place), static_cast<int64_t>(next_place));
    next_place = place + 1;
    if (place == last_.size()) put_text(layout, last_.emplace_back(new_node(sample.node)).node);
    Known& last = last_[place];
    put_difference(layout, sample.interval.count(), std::exchange(last.interval, sample.interval).count());
    pack_layout(sample.pods.layout, last, layout);
    if (layout.size() >= kLayoutPieceBytes) {
      full_bytes += full_layouts.emplace_back(layout).size();
      layout.clear();
    }
    code_figures(sample, last.figures, [&](Column column, const Amount& figure, int64_t expected) {
      runs[column].put(figure.has_value(), presence[column]);
      if (figure) put_difference(values[column], *figure, expected);
      return figure;
    });
  }
  for (size_t column = 0; column < kColumns; ++column) {
    runs[column].finish(presence[column]);
    std::string head;
    put_text(head, presence[column]);
    put_number(head, std::exchange(full_bytes, 0) + values[column].size());
    out(head);
    for (const std::string& piece : std::exchange(full_layouts, {})) out(piece);
    out(values[column]);
  }
}

Result<std::vector<NodeUsage>> UsageCodec::take(std::string_view& bytes) {
  std::array<ByteReader, kColumns> values;
  std::array<ByteReader, kColumns> presence;
  std::array<Runs, kColumns> runs;
  ByteReader whole(bytes);
  for (size_t column = 0; column < kColumns; ++column) {
    presence[column] = ByteReader(whole.text());
    values[column] = ByteReader(whole.text());
  }
  ByteReader& layout = values[kLayout];
  bytes = whole.rest();
  std::vector<NodeUsage> samples(layout.count());
  std::vector<uint8_t> samples_by_place(last_.size() + samples.size());
  size_t next_place = 0;
  for (NodeUsage& sample : samples) {
    const auto place = static_cast<size_t>(layout.differing_from(static_cast<int64_t>(next_place)));
    if (place > last_.size() || ++samples_by_place[place] > kMostSamplesOfNode) layout.overrun();
    if (layout.overran()) break;
    next_place = place + 1;
    if (place == last_.size()) last_.push_back(new_node(std::string(layout.text())));
    Known& last = last_[place];
    last.interval = Duration{layout.differing_from(last.interval.count())};
    unpack_layout(layout, last);
    sample = {.node = last.node, .interval = last.interval, .pods = PodUsages(last.layout)};
    code_figures(sample, last.figures, [&](Column column, const Amount& /*unknown*/, int64_t expected) {
      return runs[column].take(presence[column]) ? Amount(values[column].differing_from(expected)) : std::nullopt;
    });
  }
  if (whole.overran() || std::ranges::any_of(values, &ByteReader::overran) ||
      std::ranges::any_of(presence, &ByteReader::overran)) {
    return fail(ErrorKind::Corrupt, "a tick's stored samples cannot be read");
  }
  return samples;
}

}  // namespace tidewater::history
