// A record's field `snake_case` is the schema's `snakeCase`. docs/history.md gives the mapping of types.
#include "coordinator/history/codec.h"

#include <capnp/any.h>
#include <capnp/dynamic.h>
#include <capnp/message.h>
#include <capnp/serialize-packed.h>

#include <bit>
#include <cctype>
#include <cstring>

#include "schemas/checkpoint.capnp.h"

namespace tidewater::history {
namespace {

using capnp::AnyPointer;
using capnp::AnyStruct;
using capnp::DynamicList;
using capnp::DynamicStruct;
using capnp::DynamicValue;
using capnp::ElementSize;
using Field = capnp::StructSchema::Field;

template <typename T>
concept Record = requires { T::kFieldNames; };
template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::same_as<T, Duration> || std::same_as<T, WallTime>;
template <typename T, template <typename...> typename Template>
constexpr bool kIs = false;
template <template <typename...> typename Template, typename... Args>
constexpr bool kIs<Template<Args...>, Template> = true;

std::string schema_name(std::string_view name) {
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '_') continue;
    const bool starts_word = i > 0 && name[i - 1] == '_';
    result += static_cast<char>(starts_word ? std::toupper(name[i]) : name[i]);
  }
  result[0] = static_cast<char>(std::tolower(result[0]));
  return result;
}

std::vector<Field> find_fields(capnp::StructSchema schema, std::string_view names) {
  std::vector<Field> fields;
  for (size_t i = 0; !listed_name(names, i).empty(); ++i) {
    fields.push_back(schema.getFieldByName(schema_name(listed_name(names, i))));
  }
  return fields;
}

template <Record T>
const std::vector<Field>& fields_in(capnp::StructSchema schema) {
  static const std::vector<Field> kFields = find_fields(schema, T::kFieldNames);
  return kFields;
}

// Where a value goes: a field of a struct, or an item of a list.
class Slot {
 public:
  Slot(DynamicStruct::Builder parent, Field field) : parent_(parent), field_(field) {}
  Slot(DynamicList::Builder list, unsigned index) : list_(list), index_(index) {}

  void set(const DynamicValue::Reader& value) { index_ ? list_.set(*index_, value) : parent_.set(field_, value); }
  DynamicStruct::Builder init_struct() { return (index_ ? list_[*index_] : parent_.init(field_)).as<DynamicStruct>(); }
  DynamicList::Builder init_list(size_t size) {
    const auto count = static_cast<unsigned>(size);
    return (index_ ? list_.init(*index_, count) : parent_.init(field_, count)).as<DynamicList>();
  }

 private:
  DynamicStruct::Builder parent_;
  Field field_;
  DynamicList::Builder list_;
  std::optional<unsigned> index_;
};

Slot slot_at(DynamicStruct::Builder parent, unsigned index) { return {parent, parent.getSchema().getFields()[index]}; }

template <typename T>
void write(Slot slot, const T& value);

template <Record T>
void write_record(DynamicStruct::Builder builder, const T& record) {
  auto field = fields_in<T>(builder.getSchema()).begin();
  std::apply([&](const auto&... values) { (write(Slot(builder, *field++), values), ...); }, T::fields_of(record));
}

template <typename T>
void write_items(Slot slot, const T& items) {
  const DynamicList::Builder list = slot.init_list(items.size());
  unsigned index = 0;
  for (const auto& item : items) write(Slot(list, index++), item);
}

template <typename T>
void write(Slot slot, const T& value) {
  if constexpr (Record<T>) {
    write_record(slot.init_struct(), value);
  } else if constexpr (std::same_as<T, std::string>) {
    slot.set(capnp::Text::Reader(value.data(), value.size()));
  } else if constexpr (NamedEnum<T>) {
    write(slot, std::string(name_of(value)));
  } else if constexpr (std::same_as<T, Duration>) {
    slot.set(value.count());
  } else if constexpr (std::same_as<T, WallTime>) {
    write(slot, value.time_since_epoch());
  } else if constexpr (std::same_as<T, PodUsages>) {
    write(slot, value.list());
  } else if constexpr (std::same_as<T, DayBins>) {
    slot.set(capnp::Data::Reader(value.data(), value.size()));
  } else if constexpr (kIs<T, Shared>) {
    write(slot, *value);
  } else if constexpr (kIs<T, std::optional>) {
    if (value) write(Scalar<typename T::value_type> ? slot_at(slot.init_struct(), 0) : slot, *value);
  } else if constexpr (kIs<T, std::vector> || kIs<T, std::map>) {
    write_items(slot, value);
  } else if constexpr (kIs<T, std::pair>) {
    const DynamicStruct::Builder entry = slot.init_struct();
    write(slot_at(entry, 0), value.first);
    write(slot_at(entry, 1), value.second);
  } else if constexpr (kIs<T, std::variant>) {
    const DynamicStruct::Builder choice = slot.init_struct();
    std::visit(
        [&]<Record A>(const A& chosen) {
          static const Field kField = choice.getSchema().getFieldByName(schema_name(A::kRecordName));
          write(Slot(choice, kField), chosen);
        },
        value);
  } else {
    slot.set(value);
  }
}

// Where the schema keeps a field. Reading goes by these, since the dynamic interface works them out anew for each
// value.
struct Place {
  explicit Place(Field field) : type(field.getType()), offset(field.getProto().getSlot().getOffset()) {
    const auto usual = field.getProto().getSlot().getDefaultValue();
    if (type.isBool()) {
      default_bits = usual.getBool() ? 1 : 0;
    } else if (type.isInt64()) {
      default_bits = usual.getInt64();
    } else if (type.isUInt64()) {
      default_bits = usual.getUint64();
    } else if (type.isFloat64()) {
      default_bits = std::bit_cast<uint64_t>(usual.getFloat64());
    } else {
      KJ_REQUIRE(type.isText() || type.isData() || type.isList() || type.isStruct(),
                 "a stored number must have 64 bits");
    }
  }

  capnp::Type type;
  uint32_t offset = 0;        // In values of its own size; or else among the pointers.
  uint64_t default_bits = 0;  // A number is stored XORed with them.
};

// A record's in the order of its fields, and otherwise in the schema's.
template <typename T>
std::vector<Place> find_places(capnp::Type type) {
  std::vector<Place> places;
  if constexpr (Record<T>) {
    for (const Field field : fields_in<T>(type.asStruct())) places.emplace_back(field);
  } else {
    for (const Field field : type.asStruct().getFields()) places.emplace_back(field);
  }
  return places;
}

template <typename T>
const std::vector<Place>& places_in(capnp::Type type) {
  static const std::vector<Place> kPlaces = find_places<T>(type);
  return kPlaces;
}

// Zero past the end, which is how a newer field reads.
template <typename Bits>
Bits bits_at(AnyStruct::Reader source, size_t offset) {
  static_assert(std::endian::native == std::endian::little);
  const auto data = source.getDataSection();
  Bits bits = 0;
  if ((offset + 1) * sizeof bits <= data.size()) std::memcpy(&bits, &data[offset * sizeof bits], sizeof bits);
  return bits;
}

template <Scalar T>
T from_bits(uint64_t bits) {
  if constexpr (std::is_arithmetic_v<T>) {
    return std::bit_cast<T>(bits);
  } else {
    return T{Duration{static_cast<int64_t>(bits)}};
  }
}

template <NamedEnum T>
T enum_in(capnp::Text::Reader text) {
  static const std::vector<std::string_view> kNames = [] {
    std::vector<std::string_view> names;
    std::ranges::transform(all_values<T>(), std::back_inserter(names), name_of<T>);
    return names;
  }();
  const auto found = std::ranges::find(kNames, std::string_view(text.begin(), text.size()));
  const bool known = found != kNames.end();
  KJ_REQUIRE(known, "a name that this build does not know", text);
  return static_cast<T>(found - kNames.begin());
}

template <typename T>
concept StoredAsStruct = Record<T> || kIs<T, std::variant> || kIs<T, std::pair>;

// The most that packing saves: two bytes stand for 256 words of zeros.
constexpr uint64_t kMostBytesPerPackedByte = 1024;

// For one message.
class Decoder {
 public:
  explicit Decoder(size_t packed_bytes) : room_bytes_(packed_bytes * kMostBytesPerPackedByte) {}

  template <Record T>
  void read_struct(AnyStruct::Reader source, capnp::Type type, T& record) {
    auto place = places_in<T>(type).begin();
    std::apply([&](auto&... values) { (this->read_field(source, *place++, values), ...); }, T::fields_of(record));
  }

 private:
  template <typename Key, typename Value>
  void read_struct(AnyStruct::Reader source, capnp::Type type, std::pair<Key, Value>& entry) {
    const std::vector<Place>& places = places_in<std::pair<Key, Value>>(type);
    read_field(source, places[0], entry.first);
    read_field(source, places[1], entry.second);
  }

  template <typename... Alternatives>
  void read_struct(AnyStruct::Reader source, capnp::Type type, std::variant<Alternatives...>& value) {
    static const uint32_t kTagOffset = type.asStruct().getProto().getStruct().getDiscriminantOffset();
    const auto read_as = [&]<typename A>(std::type_identity<A>) {
      static const Field kField = type.asStruct().getFieldByName(schema_name(A::kRecordName));
      static const uint16_t kTag = kField.getProto().getDiscriminantValue();
      static const Place kPlace(kField);
      if (bits_at<uint16_t>(source, kTagOffset) != kTag) return false;
      this->read_field(source, kPlace, value.template emplace<A>());
      return true;
    };
    const bool known = (read_as(std::type_identity<Alternatives>{}) || ...);
    KJ_REQUIRE(known, "a kind of record that this build does not know");
  }

  // A null pointer leaves the field at its default, which is how an absent optional, or a newer field, reads.
  template <typename T>
  void read_field(AnyStruct::Reader source, const Place& place, T& value) {
    if constexpr (std::same_as<T, bool>) {
      value = (bits_at<uint8_t>(source, place.offset / 8) >> place.offset % 8 & 1U) != place.default_bits;
    } else if constexpr (Scalar<T>) {
      value = from_bits<T>(bits_at<uint64_t>(source, place.offset) ^ place.default_bits);
    } else {
      const auto pointers = source.getPointerSection();
      if (place.offset < pointers.size() && !pointers[place.offset].isNull())
        read(pointers[place.offset], place.type, value);
    }
  }

  template <typename T>
  void read(AnyPointer::Reader source, capnp::Type type, T& value) {
    if constexpr (StoredAsStruct<T>) {
      read_struct(source.getAs<AnyStruct>(), type, value);
    } else if constexpr (NamedEnum<T>) {
      value = enum_in<T>(source.getAs<capnp::Text>());
    } else {
      const auto text = source.getAs<capnp::Text>();
      value.assign(text.begin(), text.size());
    }
  }

  template <typename T>
  void read(AnyPointer::Reader source, capnp::Type type, std::optional<T>& value) {
    if constexpr (Scalar<T>) {
      read_field(source.getAs<AnyStruct>(), places_in<std::optional<T>>(type)[0], value.emplace());
    } else {
      read(source, type, value.emplace());
    }
  }

  void read(AnyPointer::Reader source, capnp::Type type, PodUsages& usages) {
    usages.edit([&](std::vector<PodUsage>& pods) { read(source, type, pods); });
  }

  static void read(AnyPointer::Reader source, capnp::Type /*type*/, Shared<DayBins>& shared) {
    const auto bytes = source.getAs<capnp::Data>();
    DayBins bins{};
    std::copy_n(bytes.begin(), std::min(bytes.size(), bins.size()), bins.begin());
    shared = bins;
  }

  // A checkpoint has each pod's shape in full, and the replicas of one template stand together.
  void read(AnyPointer::Reader source, capnp::Type type, Shared<PodShape>& shape) {
    if (!last_shape_ || last_shape_->first.equals(source) != capnp::Equality::EQUAL) {
      PodShape plain;
      read(source, type, plain);
      last_shape_.emplace(source, std::move(plain));
    }
    shape = last_shape_->second;
  }

  template <typename T>
  void read(AnyPointer::Reader source, capnp::Type type, std::vector<T>& items) {
    items.clear();  // Its default may not be empty.
    read_items<T>(source, type, [&items](T&& item) { items.push_back(std::move(item)); });
  }

  template <typename Key, typename Value>
  void read(AnyPointer::Reader source, capnp::Type type, std::map<Key, Value>& map) {
    using Entry = std::pair<Key, Value>;
    map.clear();
    read_items<Entry>(source, type, [&map](Entry&& entry) { map.insert(map.end(), std::move(entry)); });
  }

  template <typename T, typename Take>
  void read_items(AnyPointer::Reader source, capnp::Type type, Take take) {
    if constexpr (Scalar<T>) {
      for (const uint64_t bits : source.getAs<capnp::List<uint64_t>>()) take(from_bits<T>(bits));
    } else {
      const auto list = source.getAs<capnp::AnyList>();
      if (list.size() == 0) return;
      const bool fits =
          list.getElementSize() == (StoredAsStruct<T> ? ElementSize::INLINE_COMPOSITE : ElementSize::POINTER);
      // NOLINTNEXTLINE(bugprone-suspicious-semicolon): it is in the macro.
      KJ_REQUIRE(fits, "a list of other things than the schema has there");
      // An item that is stored in no bytes at all is still a whole record here.
      const uint64_t bytes = uint64_t{list.size()} * sizeof(T);
      const bool is_plausible = bytes <= room_bytes_;
      // NOLINTNEXTLINE(bugprone-suspicious-semicolon): it is in the macro.
      KJ_REQUIRE(is_plausible, "a list of more things than its bytes can hold");
      room_bytes_ -= bytes;
      const capnp::Type item_type = type.asList().getElementType();
      for (unsigned index = 0; index < list.size(); ++index) {
        T item{};
        if constexpr (StoredAsStruct<T>) {
          read_struct(list.as<capnp::List<AnyStruct>>()[index], item_type, item);
        } else {
          read(list.as<capnp::List<AnyPointer>>()[index], item_type, item);
        }
        take(std::move(item));
      }
    }
  }

  uint64_t room_bytes_;
  std::optional<std::pair<AnyPointer::Reader, Shared<PodShape>>> last_shape_;
};

template <typename Schema, Record T>
std::string encode_as(const T& record) {
  capnp::MallocMessageBuilder message;
  write_record(message.initRoot<DynamicStruct>(capnp::Schema::from<Schema>()), record);
  kj::VectorOutputStream stream;
  capnp::writePackedMessage(stream, message);
  const auto bytes = stream.getArray().asChars();
  return {bytes.begin(), bytes.size()};
}

// Calls `use` with the first message's root, and leaves what follows it.
template <typename Schema, typename Use>
Result<> take_message(std::string_view& bytes, std::string_view what, Use use) {
  constexpr uint64_t kMostWords = uint64_t{1} << 28;  // 2 GiB, for a checkpoint of the largest cluster.
  const uint64_t words = std::min(kMostWords, bytes.size() * kMostBytesPerPackedByte / sizeof(capnp::word));
  try {
    kj::ArrayInputStream stream(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
    use(capnp::PackedMessageReader(stream, {.traversalLimitInWords = words}).template getRoot<Schema>());
    bytes.remove_prefix(bytes.size() - stream.tryGetReadBuffer().size());
  } catch (const kj::Exception& error) {
    return fail(ErrorKind::Corrupt, "a stored {} cannot be read: {}", what, error.getDescription().cStr());
  }
  return {};
}

template <typename Schema, Record T>
Result<T> take_record(std::string_view& bytes) {
  T record;
  const auto read_root = [&record, size = bytes.size()](typename Schema::Reader root) {
    Decoder(size).read_struct(root, capnp::Schema::from<Schema>(), record);
  };
  return take_message<Schema>(bytes, T::kRecordName, read_root).map([&record] { return std::move(record); });
}

}  // namespace

std::string encode(const JournalEntry& entry) { return encode_as<stored::JournalEntry>(entry); }

std::string encode(const TickOutput& output) { return encode_as<stored::TickOutput>(output); }

std::string encode(const Decision& decision) { return encode_as<stored::Decision>(decision); }

Result<std::vector<JournalEntry>> decode_entries(std::string_view bytes) {
  std::vector<JournalEntry> entries;
  while (!bytes.empty()) {
    auto entry = take_entry(bytes);
    if (!entry) return fail(entry.error());
    entries.push_back(std::move(*entry));
  }
  return entries;
}

Result<JournalEntry> take_entry(std::string_view& bytes) {
  return take_record<stored::JournalEntry, JournalEntry>(bytes);
}

Result<WallTime> time_of_entry(std::string_view bytes) {
  WallTime time;
  const auto read_time = [&time](stored::JournalEntry::Reader root) { time += Duration{root.getInput().getWall()}; };
  return take_message<stored::JournalEntry>(bytes, JournalEntry::kRecordName, read_time).map([&time] { return time; });
}

Result<Decision> decode_decision(std::string_view bytes) { return take_record<stored::Decision, Decision>(bytes); }

}  // namespace tidewater::history
