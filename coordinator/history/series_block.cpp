#include "coordinator/history/series_block.h"

#include "coordinator/history/series_gauge.h"
#include "coordinator/history/varint.h"
#include "coordinator/policy/replicas/arithmetic.h"

namespace tidewater::history {
namespace {

// So that the sum over a day cannot overflow, whatever a pod asks for.
constexpr int64_t kLargestFigure = int64_t{1} << 44;
constexpr uint64_t kLatestSecond = uint64_t{1} << 48;

// A column at a time, each against what the columns before it suggest, so that a steady figure is a run of zeros.
void pack_cells(const std::vector<Cell>& cells, int64_t base, std::string& out) {
  put_number(out, cells.size());
  int64_t length = 0;
  for (const Cell& cell : cells) {
    put_difference(out, cell.from, std::exchange(base, cell.before));
    put_difference(out, cell.before - cell.from, std::exchange(length, cell.before - cell.from));
    put_difference(out, cell.known, length);
  }
  int64_t mean = 0;
  for (const Cell& cell : cells)
    put_difference(out, cell.sum, scaled(std::exchange(mean, cell.sum / cell.known), cell.known, 1));
  for (const Cell& cell : cells) put_difference(out, cell.peak, cell.sum / cell.known);
}

// Empty if they make no sense.
std::vector<Cell> unpack_cells(ByteReader& in, int64_t base) {
  const auto is_time = [](int64_t seconds) { return static_cast<uint64_t>(seconds) < kLatestSecond; };
  std::vector<Cell> cells(in.count());
  int64_t length = 0;
  for (Cell& cell : cells) {
    cell.from = in.differing_from(base);
    length = in.differing_from(length);
    cell.known = in.differing_from(length);
    if (!is_time(cell.from) || !is_time(length) || !is_time(cell.known) || length == 0 || cell.known == 0) return {};
    base = cell.before = cell.from + length;
  }
  int64_t mean = 0;
  for (Cell& cell : cells) {
    cell.sum = in.differing_from(scaled(mean, cell.known, 1));
    mean = cell.sum / cell.known;
  }
  for (Cell& cell : cells) cell.peak = in.differing_from(cell.sum / cell.known);
  return in.overran() ? std::vector<Cell>{} : cells;
}

Span take_ticks(ByteReader& in) {
  const int64_t from = in.differing_from(0);
  return {WallTime{Duration{from}}, WallTime{Duration{in.differing_from(from)}}};
}

}  // namespace

WallTime round_down(WallTime time, Duration unit) { return time - time.time_since_epoch() % unit; }

Duration step_of(SeriesKind kind, Duration tier_step) {
  return kind == SeriesKind::Container ? std::max<Duration>(tier_step, 1min) : tier_step;
}

void add_cell(std::vector<Cell>& cells, const Cell& cell, Duration step) {
  const int64_t seconds = step / 1s;
  const int64_t start = cell.from - cell.from % seconds;
  auto place = cells.end();
  while (place != cells.begin() && std::prev(place)->from >= start) --place;
  if (place == cells.end() || place->from >= start + seconds) {
    const auto index = place - cells.begin();
    // A large cluster has a hundred thousand of these open, and doubling would leave a third of their room unused.
    if (cells.size() == cells.capacity()) cells.reserve(cells.size() + cells.size() / 8 + 1);
    cells.insert(cells.begin() + index, cell);
    return;
  }
  *place = {std::min(place->from, cell.from), std::max(place->before, cell.before), place->known + cell.known,
            saturating_add(place->sum, cell.sum), std::max(place->peak, cell.peak)};
}

void gauge_cells(const Engine& engine, const std::function<bool(const SeriesId&)>& wanted, Duration step,
                 const std::function<void(const SeriesId&, Figure, const Cell&)>& visit) {
  const int64_t start = engine.memory().wall.time_since_epoch() / 1s;
  const int64_t seconds = step / 1s;
  gauge_series(engine, wanted, [&](const SeriesId& id, const std::vector<Reading>& readings) {
    const int64_t end = start + ticks_between_readings(engine, id.kind);
    for (int64_t from = start, before = 0; from < end; from = before) {
      before = std::min(end, from - from % seconds + seconds);
      for (const Reading& reading : readings) {
        const int64_t value = std::clamp<int64_t>(reading.value, 0, kLargestFigure);
        const int64_t peak = std::clamp<int64_t>(reading.peak, 0, kLargestFigure);
        visit(id, reading.figure, {from, before, before - from, value * (before - from), peak});
      }
    }
  });
}

std::string key_of(const BlockKey& key) { return key_of(key.period) + key_of(key.step.count()) + key_of(key.tick); }

BlockKey block_key_in(std::string_view key) { return {time_in(key), Duration{number_in(key, 1)}, number_in(key, 2)}; }

Span ticks_in_block(std::string_view value) {
  ByteReader in(value);
  return take_ticks(in);
}

// A kind or a figure that only a later build knows is passed over.
Result<> read_block(std::string_view value, const std::function<bool(const SeriesId&)>& wanted,
                    const std::function<void(const SeriesId&, Figure, const std::vector<Cell>&)>& visit) {
  const auto damaged = [] { return fail(ErrorKind::Corrupt, "a stored block of series cannot be read"); };
  ByteReader in(value);
  const int64_t base = take_ticks(in).from.time_since_epoch() / 1s;
  std::vector<std::optional<Figure>> figures(in.count());
  for (std::optional<Figure>& figure : figures) figure = enum_named<Figure>(in.text());
  while (!in.at_end()) {
    const std::optional<SeriesKind> kind = enum_named<SeriesKind>(in.text());
    const SeriesId id{kind.value_or(SeriesKind{}), std::string(in.text())};
    ByteReader curves(in.text());
    if (!kind || (wanted && !wanted(id))) continue;
    while (!curves.at_end()) {
      const uint64_t place = curves.number();
      const std::vector<Cell> cells = unpack_cells(curves, base);
      if (place >= figures.size() || cells.empty()) return damaged();
      if (figures[place]) visit(id, *figures[place], cells);
    }
  }
  if (in.overran()) return damaged();
  return {};
}

void Block::widen(const Span& ticks) { ticks_ = {std::min(ticks_.from, ticks.from), std::max(ticks_.to, ticks.to)}; }

void Block::add(const SeriesId& id, Figure figure, const Cell& cell, WallTime tick_time) {
  widen({tick_time, tick_time});
  add_cell(series_[id][figure], cell, step_of(id.kind, step_));
}

Result<> Block::add(std::string_view value) {
  widen(ticks_in_block(value));
  return read_block(value, {}, [this](const SeriesId& id, Figure figure, const std::vector<Cell>& cells) {
    std::vector<Cell>& own = series_[id][figure];
    for (const Cell& cell : cells) add_cell(own, cell, step_of(id.kind, step_));
  });
}

std::string Block::pack() const {
  std::string out;
  put_difference(out, ticks_.from.time_since_epoch().count(), 0);
  put_difference(out, ticks_.to.time_since_epoch().count(), ticks_.from.time_since_epoch().count());
  static const std::vector<Figure> kFigures = all_values<Figure>();
  put_number(out, kFigures.size());
  for (const Figure figure : kFigures) put_text(out, name_of(figure));
  for (const auto& [id, figures] : series_) {
    std::string curves;
    for (const auto& [figure, cells] : figures) {
      put_number(curves, static_cast<uint64_t>(figure));
      pack_cells(cells, ticks_.from.time_since_epoch() / 1s, curves);
    }
    put_text(out, name_of(id.kind));
    put_text(out, id.subject);
    put_text(out, curves);
  }
  return out;
}

void OpenSeries::add(const Engine& engine) {
  gauge_cells(engine, {}, kTiers[0].step, [&](const SeriesId& id, Figure figure, const Cell& cell) {
    blocks_[round_down(WallTime{cell.from * 1s}, kTiers[0].period)].add(id, figure, cell, engine.memory().wall);
  });
}

std::vector<Row> OpenSeries::close(uint64_t tick) {
  std::vector<Row> rows;
  for (const auto& [period, block] : std::exchange(blocks_, {}))
    rows.push_back({key_of(BlockKey{period, kTiers[0].step, tick}), block.pack()});
  return rows;
}

}  // namespace tidewater::history
