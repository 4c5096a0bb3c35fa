// The lines of a model's text file, which Python hands over in blocks of whole lines.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string_view>

#include "nmtsmt/core/native/file_error.hpp"

namespace nmtsmt {

class ModelLines {
 public:
  explicit ModelLines(std::string path) : path_(std::move(path)) {}

  // Calls use(line) for each line that is not blank, without its trailing white space.
  template <class Use>
  void split(std::string_view block, Use&& use) {
    while (!block.empty()) {
      std::string_view line = block.substr(0, block.find('\n'));
      block.remove_prefix(std::min(block.size(), line.size() + 1));
      ++number_;
      size_t last = line.find_last_not_of(" \t\r");
      if (last != line.npos) use(line.substr(0, last + 1));
    }
  }

  // The value of a token that must be a finite number; `what` names it in the error.
  double finite(std::string_view token, std::string_view what) const {
    double value = NAN;
#ifdef __cpp_lib_to_chars
    const char* end = token.data() + token.size();
    if (std::from_chars(token.data(), end, value).ptr != end) value = NAN;
#else
    std::string copy(token);
    char* end = nullptr;
    value = std::strtod(copy.c_str(), &end);
    if (copy.empty() || *end) value = NAN;
#endif
    if (!std::isfinite(float(value)))
      fail(std::string(what) + " is " + quoted(token) + ", which is not a finite number");
    return value;
  }

  static std::string quoted(std::string_view text) {
    return "'" + std::string(text.substr(0, 60)) + "'";
  }

  size_t number() const { return number_; }
  [[noreturn]] void fail(const std::string& cause) const { fail(cause, number_); }
  [[noreturn]] void fail(const std::string& cause, size_t line) const {
    throw FileError(cause, path_, line);
  }

 private:
  std::string path_;
  size_t number_ = 0;
};

}  // namespace nmtsmt
