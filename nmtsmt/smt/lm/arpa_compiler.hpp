// Reads an ARPA file, block by block, straight into the tables of a compiled model.
#pragma once

#include <algorithm>
#include <cstdio>
#include <optional>

#include "nmtsmt/core/native/model_lines.hpp"
#include "nmtsmt/smt/lm/ngram_tables.hpp"

namespace nmtsmt::lm {

class ArpaCompiler {
 public:
  // Disk space is claimed for as many n-grams as the header promises, up to `most` of each order.
  ArpaCompiler(std::string arpa_name, std::filesystem::path out, uint64_t most)
      : lines_(std::move(arpa_name)), out_(std::move(out)), most_(most) {}

  // Before the first block.
  void set_class(std::string_view word, uint16_t number) {
    classes_.emplace_back(hash_word(word), number);
  }

  void feed(std::string_view block) {
    lines_.split(block, [this](std::string_view line) {
      if (ended_) lines_.fail("there is text after \\end\\");
      if (!started_) {
        started_ = line == "\\data\\";
      } else if (line[0] == '\\') {
        next_section(line);
      } else if (order_ == 0) {
        read_count(line);
      } else {
        read_ngram(line);
      }
    });
  }

  void finish() {
    if (!started_) lines_.fail("is not an ARPA file: it has no \\data\\ line", 0);
    if (!ended_) lines_.fail("the file stops here, before \\end\\");
    if (!tables_[0].find(kBegin) || !tables_[0].find(kEnd))
      lines_.fail("the 1-grams must include <s> and </s>", 0);
    // The probability that Moses gives to unknown words in such a model.
    if (!tables_[0].find(kUnknown))
      *tables_[0].slot(kUnknown) = {Entry::tag_of(kUnknown), -100 * kLn10, -0.0f};
    *file_->array<Header>(0) = header_;
    file_.reset();
  }

 private:
  static constexpr size_t kBatch = 64;

  // N-grams wait in a batch while the memory that they go to is fetched.
  struct Pending {
    uint64_t key;
    float probability, backoff;
    uint64_t first_word;
    uint64_t context, suffix;  // The keys of the n-gram without its last, and its first word.
    size_t line;
  };

  void read_count(std::string_view line) {
    unsigned order = 0;
    long long count = 0;
    int fields = std::sscanf(std::string(line).c_str(), " ngram %2u = %13lld", &order, &count);
    if (fields != 2 || order != counts_.size() + 1 || count < 0)
      lines_.fail("expected 'ngram " + std::to_string(counts_.size() + 1) + "=COUNT'");
    if (order > kMaxOrder)
      lines_.fail("orders above " + std::to_string(kMaxOrder) + " are not supported");
    if (uint64_t(count) > most_)
      lines_.fail("the header promises " + std::to_string(count) + " n-grams, more than the file can hold");
    counts_.push_back(uint64_t(count));
  }

  void next_section(std::string_view line) {
    if (order_ == 0) create_tables();
    store_pending();
    if (order_ > 0 && seen_ != counts_[order_ - 1]) wrong_count(std::to_string(seen_));
    ended_ = order_ == counts_.size();
    seen_ = 0;
    std::string expected = ended_ ? "\\end\\" : "\\" + std::to_string(++order_) + "-grams:";
    if (line != expected) lines_.fail("expected " + expected + ", not " + lines_.quoted(line));
  }

  [[noreturn]] void wrong_count(const std::string& found) const {
    lines_.fail("the header promises " + std::to_string(counts_[order_ - 1]) + " " +
                std::to_string(order_) + "-grams, and there are " + found);
  }

  void create_tables() {
    if (counts_.empty()) lines_.fail("expected 'ngram 1=COUNT'");
    header_.format = classes_.empty() ? kFormat : kClassFormat;
    header_.class_slots = 2 * classes_.size();
    header_.order = uint32_t(counts_.size());
    uint64_t size = sizeof(Header) + header_.class_slots * sizeof(Entry);
    for (size_t n = 0; n < counts_.size(); ++n) {
      // Most queries end on an absent bigram, which is found soonest in a roomy table.
      header_.slots[n] = (n < 2 ? 2 * counts_[n] : counts_[n] + counts_[n] / 2) + 4;
      size += header_.slots[n] * sizeof(Entry);
    }
    file_.emplace(out_, size).prefer_huge_pages();
    Table classes = locate_tables(*file_, header_, tables_);
    for (auto [word, number] : classes_) classes.slot(word)->tag = Entry::tag_of(word) | number;
  }

  void read_ngram(std::string_view line) {
    if (++seen_ > counts_[order_ - 1]) wrong_count("more");
    double probability = lines_.finite(take_token(line), "the log probability");
    if (probability > 1e-4) lines_.fail("the log probability is above 0");
    uint64_t words[kMaxOrder] = {};
    for (uint32_t i = 0; i < order_; ++i) {
      std::string_view word = take_token(line);
      if (word.empty()) lines_.fail("expected " + std::to_string(order_) + " words");
      words[order_ - 1 - i] = word_key(word);
    }
    std::string_view last = take_token(line);
    float backoff = last.empty() ? 0 : float(lines_.finite(last, "the back-off") * kLn10);
    if (!take_token(line).empty()) lines_.fail("there is text after the back-off");

    Pending ngram{words[0], float(probability * kLn10), backoff == 0 ? -0.0f : backoff,
                  words[order_ - 1], words[1], 0, lines_.number()};
    for (uint32_t i = 1; i < order_; ++i) {
      ngram.suffix = ngram.key;
      ngram.key = extend_hash(ngram.key, words[i]);
      if (i > 1) ngram.context = extend_hash(ngram.context, words[i]);
    }
    tables_[order_ - 1].prefetch(ngram.key);
    if (order_ > 1) {
      tables_[order_ - 2].prefetch(ngram.context);
      tables_[order_ - 2].prefetch(ngram.suffix);
    }
    pending_.push_back(ngram);
    if (pending_.size() == kBatch) store_pending();
  }

  void store_pending() {
    for (const Pending& ngram : pending_) {
      Entry* slot = tables_[order_ - 1].slot(ngram.key);
      if (slot->tag) lines_.fail("this n-gram is listed twice", ngram.line);
      *slot = {Entry::tag_of(ngram.key), ngram.probability, ngram.backoff};
      if (order_ == 1) continue;
      Entry* context = tables_[order_ - 2].find(ngram.context);
      if (!context) lines_.fail("this n-gram without its last word is not listed", ngram.line);
      if (!context->matters_as_context()) context->backoff = 0;
      if (Entry* suffix = tables_[order_ - 2].find(ngram.suffix)) {
        suffix->tag |= signature_bit(ngram.first_word);
      } else {
        header_.has_gaps = 1;
      }
    }
    pending_.clear();
  }

  ModelLines lines_;
  std::filesystem::path out_;
  uint64_t most_;
  std::optional<MappedFile> file_;
  Header header_{};
  Table tables_[kMaxOrder];
  std::vector<uint64_t> counts_;
  std::vector<std::pair<uint64_t, uint16_t>> classes_;
  std::vector<Pending> pending_;
  bool started_ = false, ended_ = false;
  uint32_t order_ = 0;
  uint64_t seen_ = 0;
};

}  // namespace nmtsmt::lm
