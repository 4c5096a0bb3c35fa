// A compiled phrase or reordering table.
//
// The file holds a format tag, the target phrases as lines of text, the records in order of their
// keys, a directory that maps a key's leading bits to a record number, and a trailer of sizes.
// A phrase record is (source hash, target hash, text offset, scores); a reordering record is
// (hash of the pair, scores). Scores are floored natural logarithms.
//
// In version 2, each target phrase is followed by a line with its word alignment. Only an operation
// sequence model reads those, so other models' tables are written in version 1.
#pragma once

#include <algorithm>
#include <cmath>

#include "nmtsmt/core/native/mapped_file.hpp"
#include "nmtsmt/core/native/text_hash.hpp"
#include "nmtsmt/smt/decoding/links.hpp"

namespace nmtsmt::decoding {

constexpr FormatTag kTableFormat{{'\0', 'n', 'm', 't', 's', 'p', 't', '\n'}, 1};
constexpr FormatTag kAlignedTableFormat{{'\0', 'n', 'm', 't', 's', 'p', 't', '\n'}, 2};
constexpr float kLowestScore = -100;
constexpr uint64_t kPhraseKeys = 3, kReorderingKeys = 1;

struct TableTrailer {
  uint64_t keys;   // 64-bit numbers before the scores of a record.
  uint64_t width;  // Scores in a record.
  uint64_t text_bytes, records, buckets;
  uint64_t longest_source, longest_target;

  uint64_t record_bytes() const { return 8 * (keys + (width + 1) / 2); }
};

struct RecordRange {
  uint64_t first = 0, end = 0;
  bool empty() const { return first == end; }
};

class Table {
 public:
  Table(const std::filesystem::path& path, uint64_t keys, uint64_t width, bool needs_links = false)
      : file_(path) {
    bool has_links = file_.array<const FormatTag>(0)->version != kTableFormat.version;
    file_.require_format(has_links ? kAlignedTableFormat : kTableFormat, "table");
    sizes_ = *file_.array<const TableTrailer>(file_.size() - sizeof(TableTrailer));
    stride_ = sizes_.record_bytes() / 8;
    if (stride_ == 0 || sizes_.records > file_.size() / stride_ || sizes_.buckets == 0 ||
        sizes_.buckets > file_.size())
      file_.damaged();
    text_ = {file_.array<const char>(sizeof(FormatTag), sizes_.text_bytes), sizes_.text_bytes};
    uint64_t offset = sizeof(FormatTag) + sizes_.text_bytes;
    records_ = file_.array<const uint64_t>(offset, sizes_.records * stride_);
    offset += sizes_.records * stride_ * 8;
    directory_ = file_.array<const uint64_t>(offset, sizes_.buckets + 1);
    if (offset + 8 * (sizes_.buckets + 1) + sizeof(TableTrailer) != file_.size()) file_.damaged();
    if (sizes_.keys != keys || sizes_.width != width) {
      throw FileError(std::string("is not a ") + (keys == kPhraseKeys ? "phrase" : "reordering") +
                          " table with " + std::to_string(width) + " scores, as moses.ini says",
                      path.string());
    }
    if (needs_links && !has_links) {
      throw FileError("was compiled without the word alignments that OpSequenceModel needs",
                      path.string(), 0, "Name the text table in moses.ini.");
    }
  }

  uint64_t longest_source() const { return sizes_.longest_source; }
  uint64_t longest_target() const { return sizes_.longest_target; }

  // The records whose first key is `key`.
  RecordRange find(uint64_t key) const {
    uint64_t bucket = scale_hash(key, sizes_.buckets);
    RecordRange range{directory_[bucket], directory_[bucket + 1]};
    if (range.first > range.end || range.end > sizes_.records) file_.damaged();
    return narrow(range, 0, key);
  }

  // Those of one source phrase's records that have this target.
  RecordRange find_target(RecordRange range, uint64_t target) const {
    return narrow(range, 1, target);
  }

  uint64_t target_hash(uint64_t record) const { return records_[record * stride_ + 1]; }

  std::string_view target_text(uint64_t record) const {
    return line_at(records_[record * stride_ + 2]);
  }

  // The word alignment of a record whose phrases have these lengths.
  void copy_links(uint64_t record, size_t sources, size_t targets, std::vector<Link>& out) const {
    std::string_view line = line_at(records_[record * stride_ + 2] + target_text(record).size() + 1);
    if (!read_links(line, sources, targets, out)) file_.damaged();
  }

  void copy_scores(uint64_t record, float* out) const {
    std::memcpy(out, records_ + record * stride_ + sizes_.keys, sizes_.width * sizeof(float));
    for (uint64_t i = 0; i < sizes_.width; ++i)
      if (!(std::fabs(out[i]) <= -kLowestScore)) file_.damaged();
  }

 private:
  std::string_view line_at(uint64_t start) const {
    size_t end = text_.find('\n', start);
    if (end == text_.npos) file_.damaged();
    return text_.substr(start, end - start);
  }

  RecordRange narrow(RecordRange range, size_t column, uint64_t key) const {
    auto at = [&](uint64_t record) { return records_[record * stride_ + column]; };
    auto first_not = [&](uint64_t first, auto&& before) {
      for (uint64_t count = range.end - first; count > 0; count /= 2)
        first += before(at(first + count / 2)) ? count - count / 2 : 0;
      return first;
    };
    uint64_t first = first_not(range.first, [key](uint64_t found) { return found < key; });
    if (first == range.end || at(first) != key) return {};
    return {first, first_not(first, [key](uint64_t found) { return found <= key; })};
  }

  MappedFile file_;
  TableTrailer sizes_;
  uint64_t stride_;
  std::string_view text_;
  const uint64_t *records_, *directory_;
};

}  // namespace nmtsmt::decoding
