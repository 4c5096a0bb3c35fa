// The 13a tokenisation of mteval and sacreBLEU.
#pragma once

#include <Python.h>

#include <array>
#include <string>
#include <string_view>

namespace nmtsmt {

// Space as Python's str.split sees it. The table lookup needs no GIL.
inline bool is_space(char32_t c) { return Py_UNICODE_ISSPACE(c); }

template <class Visit>
void for_each_word(std::u32string_view text, Visit&& visit) {
  for (size_t start = 0, end = 0; start < text.size(); start = ++end) {
    while (end < text.size() && !is_space(text[end])) ++end;
    if (end > start) visit(text.substr(start, end - start));
  }
}

class Tokenizer13a {
 public:
  // Puts spaces into `text` wherever a token ends.
  void operator()(std::u32string& text) {
    while (!text.empty() && is_space(text.back())) text.pop_back();
    bool markup = false;
    for (char32_t c : text) markup |= c == '<' || c == '&' || c == '\n';
    if (markup) {
      replace(text, U"<skipped>", U"");
      replace(text, U"-\n", U"");
      replace(text, U"&quot;", U"\"");
      replace(text, U"&amp;", U"&");
      replace(text, U"&lt;", U"<");
      replace(text, U"&gt;", U">");
    }
    pad_symbols(text);
    split_pairs(text, false, [](char32_t a, char32_t b) { return is_stop(b) && !is_digit(a); });
    split_pairs(text, true, [](char32_t a, char32_t b) { return is_stop(a) && !is_digit(b); });
    split_pairs(text, false, [](char32_t a, char32_t b) { return b == '-' && is_digit(a); });
  }

 private:
  static bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
  static bool is_stop(char32_t c) { return c == '.' || c == ','; }

  static constexpr std::array<bool, 128> kSymbols = [] {
    std::array<bool, 128> table{};
    for (char c : std::string_view("!\"#$%&()*+/:;<=>?@[\\]^_`{|}~")) table[c] = true;
    return table;
  }();

  void replace(std::u32string& text, std::u32string_view from, std::u32string_view to) {
    buffer_.clear();
    size_t done = 0;
    for (size_t at; (at = text.find(from, done)) != text.npos; done = at + from.size()) {
      buffer_.append(text, done, at - done).append(to);
    }
    if (done > 0) text.swap(buffer_.append(text, done));
  }

  void pad_symbols(std::u32string& text) {
    char32_t* out = scratch(3 * text.size() + 2);
    *out++ = ' ';
    for (char32_t c : text) {
      bool symbol = c < kSymbols.size() && kSymbols[c];
      if (symbol) *out++ = ' ';
      *out++ = c;
      if (symbol) *out++ = ' ';
    }
    *out++ = ' ';
    text.assign(buffer_.data(), out - buffer_.data());
  }

  // Rewrites "ab" as " a b" or "a b ". As in a regular expression, matches do not overlap.
  template <class Matches>
  void split_pairs(std::u32string& text, bool space_before, Matches matches) {
    char32_t* out = scratch(2 * text.size());
    const char32_t *in = text.data(), *end = in + text.size();
    while (in != end) {
      if (in + 1 != end && matches(in[0], in[1])) {
        if (space_before) *out++ = ' ';
        *out++ = *in++;
        *out++ = ' ';
        *out++ = *in++;
        if (!space_before) *out++ = ' ';
      } else {
        *out++ = *in++;
      }
    }
    text.assign(buffer_.data(), out - buffer_.data());
  }

  char32_t* scratch(size_t size) {
    if (buffer_.size() < size) buffer_.resize(size);
    return buffer_.data();
  }

  std::u32string buffer_;
};

}  // namespace nmtsmt
