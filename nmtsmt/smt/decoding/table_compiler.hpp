// Turns a text table, in any order and of any size, into the bytes of a compiled one.
#pragma once

#include <optional>

#include "nmtsmt/core/native/external_sort.hpp"
#include "nmtsmt/core/native/model_lines.hpp"
#include "nmtsmt/smt/decoding/table.hpp"

namespace nmtsmt::decoding {

// The file is what feed() returns for every block, then what drain() returns until it is empty.
class TableCompiler {
 public:
  // With `aligned`, a phrase table keeps its word alignments.
  TableCompiler(std::string file_name, const std::string& feature, bool phrases, bool aligned,
                uint64_t width, SortOptions sorting)
      : lines_(std::move(file_name)), score_name_("a score of " + feature), feature_(feature),
        aligned_(aligned), sorter_(std::move(sorting)) {
    sizes_.keys = phrases ? kPhraseKeys : kReorderingKeys;
    sizes_.width = width;
    if (sizes_.record_bytes() > kMaxRecordBytes) lines_.fail("over 1,000 scores are too many", 0);
    put(aligned ? kAlignedTableFormat : kTableFormat);
  }

  bool found_links() const { return found_links_; }

  std::string feed(std::string_view block) {
    lines_.split(block, [this](std::string_view line) { read_entry(line); });
    return std::exchange(out_, {});
  }

  std::string drain() {
    if (finished_) return {};
    if (!sorted_) start_records();
    while (out_.size() < kBlockBytes && !finished_) {
      if (sorted_->next()) {
        write_record(sorted_->record());
      } else {
        write_ending();
      }
    }
    return std::exchange(out_, {});
  }

 private:
  static constexpr size_t kBlockBytes = 4 << 20, kRecordsPerBucket = 8;

  template <class T>
  void put(const T& value) {
    out_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  // Most significant byte first, so that records sort by their keys.
  void add_key(uint64_t key) {
    char bytes[8];
    for (int i = 0; i < 8; ++i) bytes[i] = char(key >> (56 - 8 * i));
    record_.append({bytes, 8});
  }

  std::string_view take_field(std::string_view& line) const {
    size_t end = line.find("|||");
    if (end == line.npos) lines_.fail("expected 'source ||| target ||| scores'");
    std::string_view field = line.substr(0, end);
    line.remove_prefix(end + 3);
    return field;
  }

  void read_entry(std::string_view line) {
    hash_tokens(take_field(line), words_);
    if (words_.empty()) lines_.fail("the source phrase is empty");
    sizes_.longest_source = std::max<uint64_t>(sizes_.longest_source, words_.size());
    uint64_t source = hash_phrase(words_), source_words = words_.size();
    std::string_view target = take_field(line);
    hash_tokens(target, words_);
    sizes_.longest_target = std::max<uint64_t>(sizes_.longest_target, words_.size());

    record_.clear();
    if (sizes_.keys == kPhraseKeys) {
      add_key(source);
      add_key(hash_phrase(words_));
      add_key(sizes_.text_bytes);
      write_text(target);
      if (aligned_) write_links(line, source_words, words_.size());
    } else {
      add_key(extend_hash(source, hash_phrase(words_)));
    }
    read_scores(line.substr(0, line.find("|||")));
    sorter_.add(record_);
    ++entries_;
  }

  void write_text(std::string_view target) {
    size_t start = out_.size();
    for (std::string_view word; !(word = take_token(target)).empty(); out_.append(word))
      if (out_.size() > start) out_.push_back(' ');
    out_.push_back('\n');
    sizes_.text_bytes += out_.size() - start;
  }

  // `rest` is the line from its scores on.
  void write_links(std::string_view rest, size_t sources, size_t targets) {
    size_t scores_end = rest.find("|||");
    rest = scores_end == rest.npos ? "" : rest.substr(scores_end + 3);
    rest = rest.substr(0, rest.find("|||"));
    if (!read_links(rest, sources, targets, links_))
      lines_.fail("expected the pair's word alignment, such as '0-0 1-1', not " + lines_.quoted(rest));
    found_links_ |= !links_.empty();
    write_text(rest);
  }

  void read_scores(std::string_view field) {
    uint64_t count = 0;
    for (std::string_view token; !(token = take_token(field)).empty(); ++count) {
      double probability = lines_.finite(token, score_name_);
      if (probability < 0)
        lines_.fail(score_name_ + " is negative; a table holds probabilities, not logarithms");
      put_float(record_, std::max(float(std::log(probability)), kLowestScore));
    }
    if (count != sizes_.width) {
      lines_.fail(feature_ + " needs " + std::to_string(sizes_.width) + " scores, and there are " +
                  std::to_string(count));
    }
    while (record_.size() < sizes_.record_bytes()) record_.push_back(0);
  }

  void start_records() {
    if (entries_ == 0) lines_.fail("the table is empty", 0);
    for (; sizes_.text_bytes % 8 != 0; ++sizes_.text_bytes) out_.push_back('\n');
    sizes_.buckets = entries_ / kRecordsPerBucket + 1;
    sorted_.emplace(sorter_.finish());
  }

  void write_record(std::string_view record) {
    uint64_t bucket = scale_hash(sort_prefix(record), sizes_.buckets);
    directory_.resize(bucket + 1, sizes_.records);
    ++sizes_.records;
    for (uint64_t key = 0; key < sizes_.keys; ++key) put(sort_prefix(record, 8 * key));
    out_.append(record.substr(8 * sizes_.keys));
  }

  void write_ending() {
    directory_.resize(sizes_.buckets + 1, sizes_.records);
    for (uint64_t first : directory_) put(first);
    put(sizes_);
    finished_ = true;
  }

  ModelLines lines_;
  std::string score_name_, feature_;
  bool aligned_, found_links_ = false;
  ExternalSorter sorter_;
  std::optional<MergedRuns> sorted_;
  TableTrailer sizes_{};
  uint64_t entries_ = 0;
  bool finished_ = false;
  std::vector<uint64_t> words_, directory_;
  std::vector<Link> links_;
  Bytes record_;
  std::string out_;
};

}  // namespace nmtsmt::decoding
