// Parses and formats n-best lines, a batch at a time. Both work on Python strings and so keep the
// GIL; a batch takes milliseconds.
#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "nmtsmt/core/native/numpy.hpp"
#include "nmtsmt/core/nbest_line.hpp"

namespace nb = nanobind;

namespace nmtsmt::nbest {
namespace {

using Features = std::vector<std::pair<std::string, size_t>>;

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t kIdLimit = 100'000'000;
constexpr size_t kMostColumns = 1000, kMostOrigins = 1000;
constexpr string_view kUnlabelled = "Features", kOnlyScore = "Score";

[[noreturn]] void fail(const std::string& cause) { throw std::invalid_argument(cause); }

std::string quoted(string_view text) {
  size_t size = std::min<size_t>(text.size(), 40);
  while (size < text.size() && (text[size] & 0xC0) == 0x80) ++size;  // Whole characters only.
  return "'" + std::string(text.substr(0, size)) + (size < text.size() ? "...'" : "'");
}

class Parser {
 public:
  explicit Parser(std::string origin) : own_origin_(std::move(origin)) {}

  size_t line_number = 0;
  Features features;
  std::vector<std::string> origin_names;
  bool merged = false;
  std::string form_label;

  nb::tuple parse(nb::list lines) {
    std::vector<int64_t> ids, line_numbers;
    std::vector<uint8_t> verbatim;
    std::vector<double> totals;
    std::vector<int32_t> origins;
    nb::list texts;
    values_.clear();
    values_.reserve(lines.size() * row_.size());
    rows_ = 0;
    for (nb::handle line : lines) {
      ++line_number;
      auto content = nb::cast<string_view>(line);
      if (trim(content).empty()) continue;
      if (!layout_) layout_ = layout_of(content);
      Fields fields = split_fields(content, *layout_);
      line_numbers.push_back(line_number);
      ids.push_back(parse_id(fields.id));
      parse_features(fields.features);
      auto total = parse_number(fields.total);
      if (!total || !std::isfinite(*total)) {
        fail("the total score " + quoted(fields.total) + " is not a finite number");
      }
      if (layout_ == Layout::kTotal) {
        numbers_.push_back(*total);
        store(kOnlyScore);
      }
      totals.push_back(*total);
      verbatim.push_back(verbatim_);
      origins.push_back(origin_index());
      string_view text = parse_text(fields.text);
      texts.append(nb::str(text.data(), text.size()));
      values_.insert(values_.end(), row_.begin(), row_.end());
      ++rows_;
    }
    return nb::make_tuple(to_numpy(std::move(ids)), to_numpy(std::move(line_numbers)), texts,
                          to_numpy(std::move(verbatim)),
                          to_numpy(std::move(values_), {rows_, row_.size()}),
                          to_numpy(std::move(totals)), to_numpy(std::move(origins)));
  }

 private:
  static int64_t parse_id(string_view field) {
    int64_t id = -1;
    auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), id);
    if (error != std::errc() || end != field.data() + field.size() || id < 0 || id >= kIdLimit) {
      fail(quoted(field) + " is not a segment id from 0 to " + std::to_string(kIdLimit - 1));
    }
    return id;
  }

  void parse_features(string_view field) {
    std::fill(row_.begin(), row_.end(), kMissing);
    origin_ = own_origin_;
    verbatim_ = false;
    expected_feature_ = 0;
    numbers_.clear();
    string_view label;
    for (;;) {
      for (double value; !label.empty() && take_short_decimal(field, value);) {
        numbers_.push_back(value);
      }
      string_view token = take_token(field);
      if (token.empty()) break;
      size_t mark = token.back() == ':' ? token.size() - 1 : token.rfind('=');
      if (mark != token.npos && mark > 0) {
        // Old versions of Moses repeat a label for each of its values.
        if (token.substr(0, mark) != label) store(label);
        label = token.substr(0, mark);
        token.remove_prefix(mark + 1);
        if (token.empty()) continue;
      }
      if (label.empty()) label = kUnlabelled;
      if (label == kWordScores) continue;
      auto value = parse_number(token);
      if (!value || !std::isfinite(*value)) {
        fail("feature " + std::string(label) + " has the value " + quoted(token) +
             ", which is not a finite number");
      }
      numbers_.push_back(*value);
    }
    store(label);
  }

  void store(string_view label) {
    if (label.empty() || label == kWordScores) return numbers_.clear();
    if (numbers_.empty()) fail("feature " + std::string(label) + " has no value");
    if (label == kVerbatim) {
      verbatim_ = true;
    } else if (label == kRaw || label == kTokens) {
      if (!form_label.empty() && form_label != label) {
        fail("the line has the label " + std::string(label) + ", and an earlier one " + form_label);
      }
      form_label = label;
      verbatim_ = true;
    } else if (starts_with(label, kOriginPrefix)) {
      origin_ = label.substr(kOriginPrefix.size());
      merged = true;
    } else {
      size_t feature = feature_index(label);
      if (numbers_.size() != features[feature].second) {
        fail("feature " + std::string(label) + " has " + std::to_string(numbers_.size()) +
             " values here and " + std::to_string(features[feature].second) + " on earlier lines");
      }
      double* place = &row_[starts_[feature]];
      if (!std::isnan(*place)) fail("feature " + std::string(label) + " is given twice");
      std::copy(numbers_.begin(), numbers_.end(), place);
      expected_feature_ = feature + 1;
    }
    numbers_.clear();
  }

  size_t feature_index(string_view label) {
    if (expected_feature_ < features.size() && features[expected_feature_].first == label) {
      return expected_feature_;
    }
    auto [entry, added] = indices_.try_emplace(std::string(label), features.size());
    if (added) {
      features.emplace_back(label, numbers_.size());
      starts_.push_back(row_.size());
      widen(row_.size() + numbers_.size());
    }
    return entry->second;
  }

  void widen(size_t width) {
    if (width > kMostColumns) fail("the list has more than 1,000 different feature values");
    std::vector<double> wider(rows_ * width, kMissing);
    for (size_t row = 0; row < rows_; ++row) {
      std::copy_n(values_.data() + row * row_.size(), row_.size(), wider.data() + row * width);
    }
    values_ = std::move(wider);
    row_.resize(width, kMissing);
  }

  int32_t origin_index() {
    size_t index = std::find(origin_names.begin(), origin_names.end(), origin_) - origin_names.begin();
    if (index == kMostOrigins) fail("the list has more than 1,000 origins");
    if (index == origin_names.size()) origin_names.emplace_back(origin_);
    return int32_t(index);
  }

  string_view parse_text(string_view field) {
    if (verbatim_ && field.size() >= 2 && field.front() == ' ' && field.back() == ' ') {
      return field.substr(1, field.size() - 2);
    }
    bool aligned = drop_marian_fields(field);
    if (aligned != aligned_.value_or(aligned)) {
      fail("some lines have an alignment after the text and some do not, so it is unclear "
           "where the text ends");
    }
    aligned_ = aligned;
    return plain_text(field, buffer_);
  }

  const std::string own_origin_;
  std::unordered_map<std::string, size_t> indices_;
  std::vector<size_t> starts_;
  std::optional<Layout> layout_;
  std::optional<bool> aligned_;
  // The batch so far.
  std::vector<double> values_;
  size_t rows_ = 0;
  // The current line.
  std::vector<double> row_, numbers_;
  string_view origin_;
  bool verbatim_ = false;
  size_t expected_feature_ = 0;
  std::string buffer_;
};

// The shortest digits that read back as the same number.
void append_number(std::string& out, double value) {
  char digits[32];
  out += ' ';
  out.append(digits, std::to_chars(digits, digits + sizeof digits, value + 0.0).ptr);
}

// A row gets `form_label` if it is among the `labelled`, or if its text would not be read back.
nb::bytes format_rows(InputArray<int64_t, 1> ids, nb::list texts, const Features& features,
                      InputArray<double, 2> values, InputArray<double, 1> totals,
                      InputArray<int32_t, 1> origins, const std::vector<std::string>& origin_names,
                      string_view form_label, InputArray<bool, 1> labelled) {
  size_t rows = texts.size(), width = 0;
  for (const auto& feature : features) width += feature.second;
  if (ids.size() != rows || totals.size() != rows || origins.size() != rows ||
      labelled.size() != rows || values.shape(0) != rows || values.shape(1) != width) {
    throw std::logic_error("the columns of an n-best list differ in size");
  }
  std::string out, buffer;
  for (size_t row = 0; row < rows; ++row) {
    std::string id = std::to_string(ids(row));
    // A temporary encoding: borrowing one would make every string keep its own for good.
    nb::bytes encoded = nb::steal<nb::bytes>(PyUnicode_AsUTF8String(nb::object(texts[row]).ptr()));
    if (!encoded.is_valid()) throw nb::python_error();
    string_view text(encoded.c_str(), encoded.size());
    if (text.find('\n') != text.npos || text.find('\0') != text.npos) {
      fail("a candidate for id " + id + " holds a line feed or a NUL");
    }
    out.append(id).append(" ||| ").append(text).append(" |||");

    const double* value = values.data() + row * width;
    for (const auto& [name, size] : features) {
      const double* end = value + size;
      if (!std::all_of(value, end, [](double v) { return std::isnan(v); })) {
        out.append(" ").append(name).append("=");
        for (; value != end; ++value) {
          if (!std::isfinite(*value)) fail("feature " + name + " is not finite for id " + id);
          append_number(out, *value);
        }
      }
      value = end;
    }
    if (!origin_names.empty()) {
      out.append(" ").append(kOriginPrefix).append(origin_names.at(origins(row))).append("= 1");
    }
    string_view as_read = text;
    drop_marian_fields(as_read);
    if (labelled(row) || plain_text(as_read, buffer) != text) {
      out.append(" ").append(form_label).append("= 0");
    }
    if (!std::isfinite(totals(row))) fail("the total score is not finite for id " + id);
    out += " |||";
    append_number(out, totals(row));
    out += '\n';
  }
  return nb::bytes(out.data(), out.size());
}

}  // namespace
}  // namespace nmtsmt::nbest

NB_MODULE(_nbest_text, module) {
  using namespace nmtsmt::nbest;
  nb::class_<Parser>(module, "Parser")
      .def(nb::init<std::string>())
      .def("parse", &Parser::parse)
      .def_ro("line_number", &Parser::line_number)
      .def_ro("features", &Parser::features)
      .def_ro("origin_names", &Parser::origin_names)
      .def_ro("merged", &Parser::merged)
      .def_ro("form_label", &Parser::form_label);
  module.def("format_rows", &format_rows);
}
