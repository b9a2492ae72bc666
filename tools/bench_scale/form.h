// Text with blanks, written ${name}. A gigabyte of pods is listed through these, so one is split up only once.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace tidewater::bench {

class Form {
 public:
  using Values = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // Line ends and the indentation after them are dropped, since a watch event must be one line.
  explicit Form(std::string_view text);

  // Throws if a blank has no value.
  void append_to(std::string& out, Values values) const;
  std::string fill(Values values) const;

 private:
  struct Piece {
    std::string text;
    std::string blank;  // Follows the text. Empty in the last piece.
  };

  std::vector<Piece> pieces_;
};

}  // namespace tidewater::bench
