// Lets a cache learn in one step that what it was made from is as it was. Topics may share a count, so a stamp can
// lapse for nothing, but it never outlasts a change. For one thread.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tidewater {

// One that was never taken has lapsed.
struct Stamp {
  uint32_t slot = 0;
  uint32_t count = 0;
};

class ChangeCounts {
 public:
  void note(std::string_view topic) { ++counts_[slot_of(topic)]; }

  Stamp stamp(std::string_view topic) const { return {slot_of(topic), counts_[slot_of(topic)] + 1}; }
  bool holds(Stamp stamp) const { return counts_[stamp.slot] + 1 == stamp.count; }

 private:
  // The largest cluster notes a thousand topics a tick, and each stamp that lapses for nothing costs a roster.
  static constexpr uint32_t kSlots = 1U << 17;

  static uint32_t slot_of(std::string_view topic) { return std::hash<std::string_view>{}(topic) % kSlots; }

  std::vector<uint32_t> counts_ = std::vector<uint32_t>(kSlots);
};

}  // namespace tidewater
