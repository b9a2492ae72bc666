#include "tools/bench_scale/form.h"

#include <algorithm>
#include <stdexcept>

#include "common/text.h"

namespace tidewater::bench {

Form::Form(std::string_view text) {
  std::string joined;
  for (const std::string_view line : split(text, '\n')) joined += trim(line);
  std::string_view rest = joined;
  for (size_t open = rest.find("${"); open != std::string_view::npos; open = rest.find("${")) {
    const size_t close = rest.find('}', open);
    pieces_.push_back({std::string(rest.substr(0, open)), std::string(rest.substr(open + 2, close - open - 2))});
    rest.remove_prefix(close + 1);
  }
  pieces_.push_back({std::string(rest), ""});
}

void Form::append_to(std::string& out, Values values) const {
  for (const auto& [text, blank] : pieces_) {
    out += text;
    if (blank.empty()) continue;
    const auto* value = std::ranges::find(values, std::string_view(blank), &Values::value_type::first);
    if (value == values.end()) throw std::logic_error("a form has no value for " + blank);
    out += value->second;
  }
}

std::string Form::fill(Values values) const {
  std::string text;
  append_to(text, values);
  return text;
}

}  // namespace tidewater::bench
