#pragma once

namespace tidewater {

// The value under `key`, or null.
template <typename Map>
auto* lookup(Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// The same for an ordered map, and with no search where each key follows the last. Nothing may be erased meanwhile.
template <typename Map>
class OrderedLookup {
 public:
  explicit OrderedLookup(Map& map) : map_(map), next_(map.begin()) {}

  auto* find(const typename Map::key_type& key) {
    if (next_ == map_.end() || next_->first != key) next_ = map_.find(key);
    return next_ == map_.end() ? nullptr : &(next_++)->second;
  }

 private:
  Map& map_;
  decltype(map_.begin()) next_;
};

}  // namespace tidewater
