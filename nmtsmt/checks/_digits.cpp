// Reading the digits of any script. numbers.py is the interface.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <string>
#include <string_view>

namespace nb = nanobind;

namespace {

constexpr std::u32string_view kSeparators = U".,'’٬ \u00a0\u2009\u202f，";
constexpr std::u32string_view kHan = U"一二两兩三四五六七八九";
constexpr std::string_view kHanValues = "12223456789";

std::u32string code_points(const nb::str& text) {
  std::u32string codes(PyUnicode_GetLength(text.ptr()), 0);
  int kind = PyUnicode_KIND(text.ptr());
  const void* data = PyUnicode_DATA(text.ptr());
  for (size_t i = 0; i < codes.size(); ++i) codes[i] = PyUnicode_READ(kind, data, i);
  return codes;
}

// A digit as ASCII, or else 0.
char digit(char32_t code) {
  if (code - '0' < 10) return code;
  // Unicode has no other digits before Arabic, or among kana and Han.
  if (code < 0x660 || (code >= 0x3000 && code < 0xA000)) return 0;
  int value = Py_UNICODE_TODECIMAL(code);
  return value < 0 ? 0 : '0' + value;
}

// A text's numbers above 0. A separator joins exactly three digits to the number before it.
nb::object values(const nb::str& text) {
  const std::u32string codes = code_points(text);
  auto digit_at = [&](size_t i) { return i < codes.size() ? digit(codes[i]) : 0; };
  auto joins = [&](size_t i) {
    return digit_at(i + 1) && digit_at(i + 2) && digit_at(i + 3) && !digit_at(i + 4) &&
           kSeparators.find(codes[i]) != kSeparators.npos;
  };
  nb::object found = nb::steal(PyFrozenSet_New(nullptr));
  if (!found) throw nb::python_error();
  for (size_t i = 0; i < codes.size(); ++i) {
    if (!digit(codes[i])) continue;
    std::string value;
    for (; digit_at(i) || joins(i); ++i) {
      if (char next = digit_at(i); next > '0' || (next && !value.empty())) value += next;
    }
    if (!value.empty() && PySet_Add(found.ptr(), nb::cast(value).ptr())) throw nb::python_error();
  }
  return found;
}

// All of a text's digits but its zeros, those in Han characters too.
std::string nonzero_digits(const nb::str& text) {
  std::string found;
  for (char32_t code : code_points(text)) {
    if (char next = digit(code); next > '0') found += next;
    if (code < U'一') continue;
    if (size_t place = kHan.find(code); place != kHan.npos) found += kHanValues[place];
  }
  return found;
}

}  // namespace

NB_MODULE(_digits, module) {
  module.def("values", &values);
  module.def("nonzero_digits", &nonzero_digits);
}
