#include "tools/bench_scale/object_store.h"

#include <algorithm>

namespace tidewater::bench {
namespace {

constexpr size_t kMostEventsKept = 50'000;  // Of each resource.

}  // namespace

std::string StoredObject::text() const {
  std::string out;
  append_to(out);
  return out;
}

void ObjectStore::put(const std::string& resource, const std::string& key, Renderer renderer) {
  const std::scoped_lock lock(mutex_);
  write(collections_[resource], key, std::make_shared<const Renderer>(std::move(renderer)));
}

std::optional<StoredObject> ObjectStore::put_if(const std::string& resource, const std::string& key, int64_t version,
                                                Renderer renderer) {
  const std::scoped_lock lock(mutex_);
  Collection& collection = collections_[resource];
  const auto found = collection.objects.find(key);
  if (version != (found == collection.objects.end() ? 0 : found->second.version)) return std::nullopt;
  return write(collection, key, std::make_shared<const Renderer>(std::move(renderer)));
}

void ObjectStore::touch(const std::string& resource, const std::string& key) {
  const std::scoped_lock lock(mutex_);
  Collection& collection = collections_[resource];
  write(collection, key, collection.objects.at(key).renderer);
}

void ObjectStore::erase(const std::string& resource, const std::string& key) {
  const std::scoped_lock lock(mutex_);
  Collection& collection = collections_[resource];
  announce(collection, {"DELETED", {++version_, collection.objects.at(key).renderer}});
  collection.objects.erase(key);
}

std::optional<StoredObject> ObjectStore::find(const std::string& resource, const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto& objects = collections_[resource].objects;
  const auto found = objects.find(key);
  return found == objects.end() ? std::nullopt : std::optional(found->second);
}

Snapshot ObjectStore::list(const std::string& resource) {
  const std::scoped_lock lock(mutex_);
  Snapshot snapshot{version_};
  for (const auto& [key, object] : collections_[resource].objects) snapshot.objects.push_back(object);
  return snapshot;
}

std::optional<WatchBatch> ObjectStore::since(const std::string& resource, int64_t version,
                                             std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  Collection& collection = collections_[resource];
  const auto& history = collection.history;
  collection.changed.wait_for(lock, patience, [&] {
    return version < collection.complete_after || (!history.empty() && history.back().object.version > version);
  });
  if (version < collection.complete_after) return std::nullopt;
  const auto first =
      std::ranges::upper_bound(history, version, {}, [](const WatchEvent& event) { return event.object.version; });
  return WatchBatch{version_, {first, history.end()}};
}

void ObjectStore::expire(const std::string& resource) {
  const std::scoped_lock lock(mutex_);
  Collection& collection = collections_[resource];
  collection.history.clear();
  collection.complete_after = ++version_;
  collection.changed.notify_all();
}

StoredObject ObjectStore::write(Collection& collection, const std::string& key,
                                std::shared_ptr<const Renderer> renderer) {
  StoredObject object{++version_, std::move(renderer)};
  const bool is_new = collection.objects.insert_or_assign(key, object).second;
  announce(collection, {is_new ? "ADDED" : "MODIFIED", object});
  return object;
}

void ObjectStore::announce(Collection& collection, WatchEvent event) {
  collection.history.push_back(std::move(event));
  if (collection.history.size() > kMostEventsKept) {
    collection.complete_after = collection.history.front().object.version;
    collection.history.pop_front();
  }
  collection.changed.notify_all();
}

}  // namespace tidewater::bench
