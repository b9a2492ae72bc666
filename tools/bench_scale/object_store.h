// The stand-in API server's objects, versions and watch history. An object is kept as a function that writes its JSON,
// so that 150,000 pods need not be held as text. Usable from any thread.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace tidewater::bench {

// Runs with no lock held, so it must own, or share, only what never changes.
using Renderer = std::function<void(std::string& out, int64_t version)>;

struct StoredObject {
  int64_t version = 0;
  std::shared_ptr<const Renderer> renderer;

  void append_to(std::string& out) const { (*renderer)(out, version); }
  std::string text() const;
};

struct WatchEvent {
  std::string_view type;
  StoredObject object;
};

struct Snapshot {
  int64_t version = 0;
  std::vector<StoredObject> objects;
};

struct WatchBatch {
  int64_t version = 0;  // The watcher has now seen all up to this.
  std::vector<WatchEvent> events;
};

// A resource is a plural, such as "pods". A key is NAMESPACE/NAME, or NAME.
class ObjectStore {
 public:
  void put(const std::string& resource, const std::string& key, Renderer renderer);
  // Only if the object is at that version, or with 0 does not exist.
  std::optional<StoredObject> put_if(const std::string& resource, const std::string& key, int64_t version,
                                     Renderer renderer);
  // A new version with the same content, as after a heartbeat.
  void touch(const std::string& resource, const std::string& key);
  void erase(const std::string& resource, const std::string& key);

  std::optional<StoredObject> find(const std::string& resource, const std::string& key);
  Snapshot list(const std::string& resource);
  // Waits that long for an event. Nothing if the history no longer reaches back to `version`.
  std::optional<WatchBatch> since(const std::string& resource, int64_t version, std::chrono::milliseconds patience);
  // Forgets the history, so that every watcher must list again.
  void expire(const std::string& resource);

 private:
  struct Collection {
    std::map<std::string, StoredObject> objects;
    std::deque<WatchEvent> history;
    int64_t complete_after = 0;
    std::condition_variable changed;
  };

  StoredObject write(Collection& collection, const std::string& key, std::shared_ptr<const Renderer> renderer);
  static void announce(Collection& collection, WatchEvent event);

  std::mutex mutex_;
  std::map<std::string, Collection> collections_;
  int64_t version_ = 100'000'000;
};

}  // namespace tidewater::bench
