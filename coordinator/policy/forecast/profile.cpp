#include "coordinator/policy/forecast/profile.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tidewater {
namespace {

constexpr double kLevelsPerDoubling = 40;
constexpr uint8_t kUnknownBin = 0;
constexpr uint8_t kEmptyBin = 255;

uint8_t bin_byte(int64_t depth) { return static_cast<uint8_t>(std::min<int64_t>(depth, kEmptyBin)); }

DemandLevel level_in(const ProfileDay& day, uint8_t byte) { return byte == kEmptyBin ? 0 : day.highest + 1 - byte; }

uint8_t median_byte(DayBins bins) {
  const std::ranges::subrange known(bins.begin(), std::ranges::remove(bins, kUnknownBin).begin());
  auto* middle = known.begin() + std::ssize(known) / 2;
  std::ranges::nth_element(known, middle);
  return *middle;
}

}  // namespace

DemandLevel level_of(double demand) { return std::llround(kLevelsPerDoubling * std::log2(1 + std::max(demand, 0.0))); }

double demand_at(DemandLevel level) { return std::exp2(static_cast<double>(level) / kLevelsPerDoubling) - 1; }

void Profile::record(int64_t bin, DemandLevel level) {
  const int64_t number = bin / kBinsPerDay;
  if (day(number) == nullptr) {
    if (std::ssize(days) > kProfileDays) days.erase(days.begin());
    days.reserve(days.size() + 1);
    days.push_back({number});
  }
  ProfileDay& today = *std::ranges::find(days, number, &ProfileDay::number);
  DayBins bins = *today.bins;
  if (level > today.highest) {
    for (uint8_t& byte : bins) byte = byte == kUnknownBin ? byte : bin_byte(byte + level - today.highest);
    today.highest = level;
  }
  bins.at(bin % kBinsPerDay) = bin_byte(today.highest + 1 - level);
  today.median = level_in(today, median_byte(bins));
  today.bins = bins;
}

void Profile::shift(CycleShift change) {
  std::erase_if(shifts, [&change](const CycleShift& old) { return std::abs(change.day - old.day) > kProfileDays; });
  shifts.push_back(change);
}

const ProfileDay* Profile::day(int64_t number) const {
  const auto found = std::ranges::find(days.rbegin(), days.rend(), number, &ProfileDay::number);
  return found == days.rend() ? nullptr : &*found;
}

std::optional<DemandLevel> Profile::at(int64_t bin) const {
  const ProfileDay* known = bin < 0 ? nullptr : day(bin / kBinsPerDay);
  const uint8_t byte = known ? (*known->bins)[bin % kBinsPerDay] : kUnknownBin;
  return byte == kUnknownBin ? std::nullopt : std::optional(level_in(*known, byte));
}

std::optional<DemandLevel> Profile::before(int64_t bin, int64_t days_back) const {
  const int64_t today = bin / kBinsPerDay;
  int64_t then = bin - days_back * kBinsPerDay;
  for (const CycleShift& change : shifts)
    then += today - days_back < change.day && change.day <= today ? change.bins : 0;
  return at(then);
}

}  // namespace tidewater
