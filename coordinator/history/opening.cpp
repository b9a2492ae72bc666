// The part of Store that opens one: beside its writer, after a crash, or damaged.
#include <rocksdb/sst_file_reader.h>

#include <set>

#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "coordinator/history/codec.h"
#include "coordinator/history/database.h"
#include "coordinator/history/folder.h"
#include "coordinator/history/slices.h"

namespace tidewater::history {
namespace {

constexpr int kMostAttemptsToRead = 200;
constexpr std::string_view kJournalName = kTableNames[static_cast<size_t>(Table::Journal)];

using Paths = std::set<std::filesystem::path>;

Paths files_in(const std::filesystem::path& path, std::string_view extension = {}) {
  Paths files;
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(path, ignored)) {
    if (extension.empty() || file.path().extension() == extension) files.insert(file.path());
  }
  return files;
}

// RocksDB's own log would only repeat its errors, beside the names of this machine.
struct NoLog final : rocksdb::Logger {
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(rocksdb::InfoLogLevel /*level*/, const char* /*format*/, va_list /*arguments*/) override {}
};

Result<> checked_on_opening(const rocksdb::Status& status) {
  const bool foreign = status.IsInvalidArgument() || status.IsNotSupported();
  return checked(foreign ? rocksdb::Status::Corruption(status.ToString()) : status);
}

// Nothing for another table's file, or for one that was never finished.
std::optional<std::string> last_tick_in_file(const std::filesystem::path& file) {
  rocksdb::SstFileReader reader(database_options());
  if (!reader.Open(file).ok()) return std::nullopt;
  if (reader.GetTableProperties()->column_family_name != kJournalName) return std::nullopt;
  const std::unique_ptr<rocksdb::Iterator> row(reader.NewIterator({}));
  row->SeekToLast();
  while (row->Valid() && is_slice(row->key())) row->Prev();  // Its row may never have been finished.
  return row->Valid() ? std::optional(row->key().ToString()) : std::nullopt;
}

}  // namespace

class Store::Opening {
 public:
  using Opened = Result<std::unique_ptr<Store>>;

  explicit Opening(const std::filesystem::path& folder) : folder_(folder), path_(folder / kStoreFolder) {}

  // A writer deletes files as they are being read. A lost table file is an error, but a lost log would only be a hole.
  Opened read() const {
    for (int attempt = 0; attempt < kMostAttemptsToRead; ++attempt) {
      const Paths logs = files_in(path_, ".log");
      const Paths before = files_in(path_);
      Opened store = read_once(before);
      const Paths after = files_in(path_);
      const bool whole = store && (*store)->damage_.empty();
      if (whole ? std::ranges::includes(after, logs) : after == before) return store;
    }
    return fail(ErrorKind::Unavailable, "its files keep changing; try again");
  }

  Opened write(const std::string& replica, std::string damage) const {
    if (!holds_store(folder_)) return begin(replica, "");
    if (damage.empty()) {
      // Read first, so that a newer or damaged one is left exactly as it was.
      Opened store = read().and_then([&](std::unique_ptr<Store> seen) {
        const int64_t format = seen->database_->format;
        const std::string lost = seen->damage_;
        seen.reset();
        return resume(replica, format, lost);
      });
      if (store || store.error().kind != ErrorKind::Corrupt) return store;
      damage = store.error().message;
    }
    const Result<std::string> aside = set_aside(folder_);
    if (!aside) return fail(aside.error().kind, "{}; and {}", damage, aside.error().message);
    log::error("the history is set aside in {}, and a new one begins: {}", (folder_ / *aside).string(), damage);
    return begin(replica, fmt::format("a store was set aside in {}: {}", *aside, damage));
  }

 private:
  enum class Access : uint8_t { ReadWhole, ReadUpToDamage, Write, Create };

  static Opened attach(const std::filesystem::path& path, Access access) {
    auto database = std::make_unique<Database>();
    rocksdb::Options options = database_options();
    options.compaction_filter = &database->forgetting;
    options.info_log = std::make_shared<NoLog>();
    options.db_host_id.clear();
    options.create_if_missing = access == Access::Create;
    if (access == Access::ReadWhole)
      options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
    const bool writes = access == Access::Write || access == Access::Create;
    std::vector<std::string> present;
    if (!writes) rocksdb::DB::ListColumnFamilies(options, path, &present);  // If that fails, so does the opening.
    std::vector<rocksdb::ColumnFamilyDescriptor> tables;
    for (const std::string_view name : kTableNames) {
      if (!writes && !tables.empty() && std::ranges::count(present, name) == 0) break;
      tables.emplace_back(std::string(name), options);
    }
    rocksdb::DB* db = nullptr;
    const rocksdb::Status status = writes ? rocksdb::DB::Open(options, path, tables, &database->tables, &db)
                                          : rocksdb::DB::OpenForReadOnly(options, path, tables, &database->tables, &db);
    database->db.reset(db);
    database->tables.resize(kTableNames.size());
    return checked_on_opening(status).map([&] { return std::unique_ptr<Store>(new Store(std::move(database))); });
  }

  Opened read_once(const Paths& files) const {
    Opened store = attach(path_, Access::ReadWhole);
    if (!store && store.error().kind == ErrorKind::Corrupt) {
      const std::string cause = store.error().message;
      store = attach(path_, Access::ReadUpToDamage);
      if (store) (*store)->damage_ = "its write-ahead log is damaged, so its last ticks are lost; " + cause;
    }
    if (!store) return store;
    if (const Result<> whole = check_contents(**store, files); !whole) return fail(whole.error());
    if (lacks_log(**store) && !(*store)->get(Table::Meta, kSpanKey).value_or(std::nullopt))
      (*store)->damage_ = "its write-ahead log is missing, so its last ticks may be lost";
    return store;
  }

  // An empty log of an earlier process may linger, so it is the number that counts.
  bool lacks_log(Store& store) const {
    uint64_t least = 0;
    store.database_->db->GetIntProperty(rocksdb::DB::Properties::kMinLogNumberToKeep, &least);
    return std::ranges::none_of(files_in(path_, ".log"), [least](const std::filesystem::path& file) {
      return std::cmp_greater_equal(parse_integer(file.stem().string()).value_or(-1), least);
    });
  }

  // RocksDB takes a manifest that is cut short for an older one, and would delete the files that it no longer names.
  static Result<> check_contents(Store& store, Paths files) {
    const auto cut_short = [] { return fail(ErrorKind::Corrupt, "a file is damaged: its MANIFEST is cut short"); };
    const auto version = store.get(Table::Meta, "format");
    if (!version) return fail(version.error());
    if (!*version) return cut_short();
    const Result<int64_t> format = check_format(**version);
    if (!format) return fail(format.error());
    Database& database = *store.database_;
    database.format = *format;
    if (database.table(*format == 1 ? Table::Leadership : Table::Series) == nullptr) return cut_short();

    std::vector<rocksdb::LiveFileMetaData> named;
    database.db->GetLiveFilesMetaData(&named);
    bool has_flushed_ticks = false;
    for (const rocksdb::LiveFileMetaData& file : named) {
      files.erase(std::filesystem::path(database.db->GetName()) / file.relative_filename);
      has_flushed_ticks = has_flushed_ticks || file.column_family_name == kJournalName;
    }
    // What a crash leaves behind is either still in the store, or was being dropped from the journal's start.
    for (const std::filesystem::path& file : files) {
      const auto tick = file.extension() == ".sst" ? last_tick_in_file(file) : std::nullopt;
      if (!tick) continue;
      const auto nearest = store.first({Table::Journal, "", *tick + '\0', true});
      if (!nearest) return fail(nearest.error());
      if (*nearest ? (*nearest)->key != *tick : !has_flushed_ticks) return cut_short();
    }
    return {};
  }

  // Made under another name, so that a crash leaves either a store or none.
  Opened begin(const std::string& replica, const std::string& note) const {
    const std::filesystem::path draft = folder_ / "store.new";
    std::error_code error;
    std::filesystem::remove_all(draft, error);
    const Result<> made = check_room_to_open(folder_)
                              .and_then([&] { return attach(draft, Access::Create); })
                              .and_then([&](const auto& store) { return sign(*store, replica, note); });
    if (!made) return fail(ErrorKind::Unavailable, "{}", made.error().message);
    std::filesystem::rename(draft, path_, error);
    if (error) return fail(ErrorKind::Unavailable, "cannot create {}: {}", path_.string(), error.message());
    return attach(path_, Access::Write);
  }

  Opened resume(const std::string& replica, int64_t format, const std::string& lost) const {
    if (const Result<> room = check_room_to_open(folder_); !room) return fail(room.error());
    for (const std::filesystem::path& file : lost.empty() ? Paths{} : files_in(path_, ".log")) {
      std::error_code error;  // RocksDB deletes a log once it has read what it can.
      std::filesystem::copy_file(file, file.string() + ".damaged", std::filesystem::copy_options::overwrite_existing,
                                 error);
      if (error) return fail(ErrorKind::Unavailable, "cannot keep a copy of {}: {}", file.string(), error.message());
    }
    Opened store = attach(path_, Access::Write);
    if (!store) return store;
    if (!lost.empty()) log::error("the history in {} goes on, but {}", folder_.string(), lost);
    return (format == 1 ? index_decisions(**store) : Result<>{})
        .and_then([&] { return sign(**store, replica, lost); })
        .map([&store] { return std::move(*store); });
  }

  // Format 1 had no index.
  static Result<> index_decisions(Store& store) {
    return store.scan({Table::Decisions},
                      [&store](const Row& row) { return store.put(Table::Decisions, {row}).map([] { return true; }); });
  }

  // Flushed, so that the store knows its format even if its log is lost.
  static Result<> sign(Store& store, const std::string& replica, const std::string& note) {
    std::vector<Row> rows{{"replica", replica}, {"format", std::to_string(kFormatVersion)}};
    if (!note.empty()) rows.push_back({std::string(kNotePrefix) + key_of(wall_now()), note});
    return store.flush().and_then([&] { return store.put(Table::Meta, rows); }).and_then([&] { return store.flush(); });
  }

  std::filesystem::path folder_;
  std::filesystem::path path_;
};

Result<std::unique_ptr<Store>> Store::open(const std::filesystem::path& folder, const std::string& replica,
                                           const std::string& damage) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return fail(ErrorKind::Unavailable, "cannot create {}: {}", folder.string(), error.message());
  return Opening(folder).write(replica, damage);
}

Result<std::unique_ptr<Store>> Store::open_to_read(const std::filesystem::path& folder) {
  if (!holds_store(folder)) {
    const std::vector<SetAside> aside = set_aside_in(folder);
    return fail(ErrorKind::NotFound, "{} holds no history; name the folder that contains \"{}\"{}", folder.string(),
                kStoreFolder, aside.empty() ? "" : ", such as " + aside.back().folder.string());
  }
  return Opening(folder).read().map_error([&](const Error& error) {
    return Error{error.kind, fmt::format("the history in {} cannot be opened: {}", folder.string(), error.message)};
  });
}

std::vector<std::filesystem::path> Store::folders_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> folders;
  for (const std::filesystem::path& each : files_in(folder)) {
    if (holds_store(each) && !each.filename().string().starts_with(kSetAsidePrefix)) folders.push_back(each);
  }
  return folders.empty() || holds_store(folder) ? std::vector{folder} : folders;
}

}  // namespace tidewater::history
