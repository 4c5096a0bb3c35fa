// The grammar of one line of a Moses or Marian n-best list.
#pragma once

#include <Python.h>

#include <charconv>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "nmtsmt/core/native/tokens.hpp"

namespace nmtsmt::nbest {

using std::string_view;

constexpr string_view kSeparator = "|||";
// Some labels in the features field are not features. One names the list that a merged row came
// from. The next say that the text must be taken exactly as it stands, and which form the list has:
// Moses' tools take a name with an underscore for a sparse feature, which only some rows need have.
constexpr string_view kOriginPrefix = "origin:";
constexpr string_view kVerbatim = "text:verbatim", kRaw = "form_raw", kTokens = "form_moses";
constexpr string_view kWordScores = "WordScores";

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline bool starts_with(string_view text, string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

inline string_view trim(string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Reads a plain decimal of up to 15 digits, which one division gives exactly, if a blank or the end
// follows it. Nearly every value is one.
inline bool take_short_decimal(string_view& text, double& value) {
  static constexpr double kPowers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const char *at = text.data(), *end = at + text.size();
  while (at != end && is_blank(*at)) ++at;
  bool negative = at != end && *at == '-';
  const char* first = at += negative;
  uint64_t digits = 0;
  for (; at != end && is_digit(*at); ++at) digits = 10 * digits + (*at - '0');
  size_t whole = at - first, decimals = 0;
  if (at != end && *at == '.') {
    for (++at; at != end && is_digit(*at); ++at, ++decimals) digits = 10 * digits + (*at - '0');
  }
  if (whole == 0 || whole + decimals > 15 || (at != end && !is_blank(*at))) return false;
  value = (negative ? -double(digits) : double(digits)) / kPowers[decimals];
  text.remove_prefix(at - text.data());
  return true;
}

inline std::optional<double> parse_number(string_view token) {
  if (starts_with(token, "+")) token.remove_prefix(1);
  double value = 0;
#ifdef __cpp_lib_to_chars
  auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), value);
  if (error == std::errc() && end == token.data() + token.size()) return value;
#endif
  // Python's slower parser covers underflow, and standard libraries without from_chars.
  value = PyOS_string_to_double(std::string(token).c_str(), nullptr, nullptr);
  if (!PyErr_Occurred()) return value;
  PyErr_Clear();
  return std::nullopt;
}

// Word links ("0-0 1-2"), phrase links ("0-1=0-2") or soft alignments ("0.9,0.1 0.2,0.8").
inline bool is_alignment(string_view field) {
  field = trim(field);
  if (field.empty() || field.find_first_not_of("0123456789-=,.e ") != field.npos) return false;
  for (string_view token; !(token = take_token(field)).empty();) {
    if (!is_digit(token.front()) || !is_digit(token.back()) || parse_number(token)) return false;
  }
  return true;
}

// Removes the last field from `text` if there is more than one and `accept` takes it.
template <class Accept>
std::optional<string_view> pop_field(string_view& text, Accept accept) {
  size_t at = text.npos;
  // Searching forwards is many times faster than rfind, as it can use memchr.
  for (size_t next = 0; (next = text.find(kSeparator, next)) != text.npos;) at = next++;
  if (at == text.npos) return std::nullopt;
  string_view field = text.substr(at + kSeparator.size());
  if (!accept(field)) return std::nullopt;
  text = text.substr(0, at);
  return field;
}

struct Fields {
  string_view id, text, features, total;
};

// The fields after the id and the text. A file's first line decides for all of them.
enum class Layout { kNone, kTotal, kFeaturesAndTotal };

inline Layout layout_of(string_view line) {
  auto any = [](string_view) { return true; };
  auto last = pop_field(line, any);
  if (last && !pop_field(line, any)) return Layout::kNone;
  if (last && !pop_field(line, any) && parse_number(trim(*last))) return Layout::kTotal;
  return Layout::kFeaturesAndTotal;
}

// Reads from the right, so that in a line with features the text may hold the separator.
inline Fields split_fields(string_view line, Layout layout) {
  auto any = [](string_view) { return true; };
  size_t at = line.find(kSeparator);
  string_view id = trim(line.substr(0, at));
  string_view rest = at == line.npos ? "" : line.substr(at + kSeparator.size());
  if (layout == Layout::kFeaturesAndTotal) {
    while (pop_field(rest, [](string_view f) { return trim(f).empty() || is_alignment(f); })) {
    }
    auto total = pop_field(rest, any);
    auto features = pop_field(rest, any);
    if (!features) throw std::invalid_argument("the line has fewer than four fields");
    return {id, rest, *features, trim(*total)};
  }
  auto total = layout == Layout::kTotal ? pop_field(rest, any) : "0";
  if (at == line.npos || !total || rest.find(kSeparator) != rest.npos) {
    throw std::invalid_argument(std::string("the line does not have ") +
                                (layout == Layout::kTotal ? "three" : "two") +
                                " fields, as the first line has");
  }
  return {id, rest, "", trim(*total)};
}

// Drops the fields that Marian puts after the text. Returns whether one was an alignment.
inline bool drop_marian_fields(string_view& text) {
  if (text.find(kSeparator) == text.npos) return false;
  pop_field(text, [](string_view f) { return starts_with(trim(f), "WordScores="); });
  return pop_field(text, is_alignment).has_value();
}

inline bool is_segmentation_mark(string_view token) {
  return token.size() >= 5 && token.front() == '|' && token.back() == '|' && is_digit(token[1]) &&
         token.find_first_not_of("0123456789-", 1) == token.size() - 1 &&
         token.find('-') != token.npos;
}

// The text without outer spaces and Moses' |0-1| marks.
inline string_view plain_text(string_view text, std::string& buffer) {
  text = trim(text);
  // Moses closes every phrase with a mark, so text that does not end in one has none.
  if (!is_segmentation_mark(text.substr(text.rfind(' ') + 1))) return text;
  buffer.clear();
  while (!text.empty()) {
    const char* gap = text.data();
    string_view token = take_token(text);
    if (is_segmentation_mark(token)) continue;
    if (!buffer.empty()) buffer.append(gap, token.data());
    buffer.append(token);
  }
  return buffer;
}

}  // namespace nmtsmt::nbest
