// Queries of a compiled language model or a KenLM binary file.
#pragma once

#include <algorithm>
#include <memory>

#include "nmtsmt/smt/lm/kenlm_binary.hpp"

namespace nmtsmt::lm {

// The fewest words of history that any later probability depends on, newest first.
struct State {
  uint64_t key = 0;  // Equal for equal states.
  uint32_t length = 0;
  float backoffs[kMaxOrder - 1];
  uint64_t words[kMaxOrder - 1];  // As Model::known() gives them.
};

class Model {
 public:
  explicit Model(const std::filesystem::path& path) : file_(path) {
    file_.prefer_huge_pages();
    if (KenLmBinary::is_one(file_)) {
      kenlm_ = std::make_unique<KenLmBinary>(file_, path.string());
      header_.order = kenlm_->order();  // It has no gaps: KenLM fills those that pruning left.
    } else {
      bool of_classes = file_.array<const FormatTag>(0)->version == kClassFormat.version;
      file_.require_format(of_classes ? kClassFormat : kFormat, "language model");
      header_ = *file_.array<const Header>(0);
      classes_ = locate_tables(file_, header_, tables_);
      for (int number = 0; classes_.slots && number <= UINT16_MAX; ++number)
        class_keys_.push_back(hash_word(std::to_string(number)));
      unknown_ = tables_[0].find(kUnknown);
      if (!unknown_) file_.damaged();
    }
    score(State(), kBegin, begin_);
  }

  uint32_t order() const { return header_.order; }
  bool has_gaps() const { return header_.has_gaps; }
  const State& begin() const { return begin_; }

  // The log probability of `word` after `in`. `out` must be another object.
  float score(const State& in, uint64_t word, State& out) const {
    if (kenlm_) return score_in_kenlm(in, word, out);
    if (classes_.slots) word = class_of(word);
    const Entry* entry = tables_[0].find(word);
    uint64_t key = entry ? word : kUnknown;
    if (!entry) entry = unknown_;
    float probability = 0;
    uint32_t matched = 0;  // Words of history in the longest n-gram found.
    out.key = out.length = 0;
    for (uint32_t used = 0;; ++used) {
      if (entry) probability = entry->probability, matched = used;
      if (used + 1 == header_.order) break;
      out.words[used] = used ? in.words[used - 1] : key;
      out.backoffs[used] = entry ? entry->backoff : 0;
      if (entry && entry->matters_as_context()) out.key = key, out.length = used + 1;
      if (used == in.length) break;
      if (!header_.has_gaps && !(entry->signature() & signature_bit(in.words[used]))) break;
      key = extend_hash(key, in.words[used]);
      entry = tables_[used + 1].find(key);
      if (!entry && !header_.has_gaps) break;
    }
    for (uint32_t i = matched; i < in.length; ++i) probability += in.backoffs[i];
    if (!std::isfinite(probability)) file_.damaged();
    return probability;
  }

  // The model's own name for `word` or else for the unknown word. It is never zero.
  uint64_t known(uint64_t word) const {
    if (kenlm_) return uint64_t(kenlm_->number(word)) + 1;
    if (classes_.slots) word = class_of(word);
    return tables_[0].find(word) ? word : kUnknown;
  }

  // The signature of the words that a known word has bigrams with.
  uint16_t predecessors(uint64_t word) const {
    return kenlm_ ? signature(kenlm_->unigram(word - 1)) : tables_[0].find(word)->signature();
  }

  // The signature of the bigram of a known word and the last of `in`; negative if there is none.
  int bigram(const State& in, uint64_t word) const {
    if (in.length == 0) return -1;
    if (kenlm_) return bigram_in_kenlm(in, word);
    const Entry* entry = tables_[1].find(extend_hash(word, in.words[0]));
    return entry ? entry->signature() : -1;
  }

  // Starts to load the n-gram of a known word and `history` words of `in`, if there are that many.
  void prefetch(const State& in, uint64_t word, uint32_t history) const {
    if (history > in.length || kenlm_) return;
    for (uint32_t i = 0; i < history; ++i) word = extend_hash(word, in.words[i]);
    tables_[history].prefetch(word);
  }

  // The log probability of `count` words after `state`, which moves past them.
  float advance(State& state, const uint64_t* words, size_t count) const {
    float total = 0;
    for (State next; count > 0; --count, state = next) total += score(state, *words++, next);
    return total;
  }

  // The log probability of a whole sentence, its end included.
  double sentence(const std::vector<uint64_t>& words) const {
    State states[2] = {begin_, {}};
    double total = 0;
    for (size_t i = 0; i <= words.size(); ++i)
      total += score(states[i % 2], i < words.size() ? words[i] : kEnd, states[(i + 1) % 2]);
    return total;
  }

 private:
  uint64_t class_of(uint64_t word) const {
    if (word == kBegin || word == kEnd) return word;
    const Entry* entry = classes_.find(word);
    return class_keys_[entry ? entry->signature() : 0];
  }

  // KenLM tells only whether any word extends an n-gram to the left.
  static uint16_t signature(const KenLmBinary::Ngram& ngram) {
    return ngram.extends_left ? 0xFFFF : 0;
  }

  [[gnu::noinline]] int bigram_in_kenlm(const State& in, uint64_t word) const {
    KenLmBinary::Ngram ngram = kenlm_->unigram(word - 1);
    return ngram.extends_left && kenlm_->extend(ngram, 1, in.words[0] - 1) ? signature(ngram) : -1;
  }

  [[gnu::noinline]] float score_in_kenlm(const State& in, uint64_t word, State& out) const {
    uint64_t key = known(word);
    KenLmBinary::Ngram ngram = kenlm_->unigram(key - 1);
    uint32_t used = 0;  // Words of history in `ngram`.
    out.key = out.length = 0;
    for (; used + 1 < header_.order; ++used) {
      out.words[used] = used ? in.words[used - 1] : key;
      out.backoffs[used] = ngram.backoff * kLn10;
      if (ngram.backoff != 0 || !std::signbit(ngram.backoff)) out.key = key, out.length = used + 1;
      if (used == in.length || !ngram.extends_left) break;
      if (!kenlm_->extend(ngram, used + 1, in.words[used] - 1)) break;
      key = extend_hash(key, in.words[used]);
    }
    float probability = ngram.probability * kLn10;
    for (; used < in.length; ++used) probability += in.backoffs[used];
    if (!std::isfinite(probability)) kenlm_->damaged();
    return probability;
  }

  MappedFile file_;
  std::unique_ptr<KenLmBinary> kenlm_;
  Header header_{};
  Table tables_[kMaxOrder], classes_;
  std::vector<uint64_t> class_keys_;
  const Entry* unknown_ = nullptr;
  State begin_;
};

}  // namespace nmtsmt::lm
