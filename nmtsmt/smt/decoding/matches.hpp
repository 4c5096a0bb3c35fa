// For one source sentence: every table entry that translates a part of it as a given phrase.
#pragma once

#include "nmtsmt/smt/decoding/history.hpp"

namespace nmtsmt::decoding {

struct Match {
  const Phrase* phrase;
  Span source;
  bool copied;
};

struct MatchList {
  const Match* first;
  uint32_t size;
  const Match* begin() const { return first; }
  const Match* end() const { return first + size; }
};

// Hypotheses of one source share most of their phrases, so each is looked up only once.
class Matches {
 public:
  explicit Matches(const Model& model) : model_(model), history_(model) {}

  // Starts on a sentence, which must outlive its use, and returns its number of words.
  size_t reset(std::string_view sentence) {
    arena_.clear();
    by_target_.clear();
    sources_.clear();
    unknown_.clear();
    hash_tokens(sentence, words_);
    size_t length = std::min(words_.size(), kMaxWords);
    tokens_.resize(length);
    for (size_t start = 0; start < length; ++start) {
      tokens_[start] = take_token(sentence);
      uint64_t hash = 0;
      for (size_t end = start + 1; end <= std::min(length, start + model_.longest_source()); ++end) {
        hash = extend_hash(hash, words_[end - 1]);
        Span span{uint16_t(start), uint16_t(end)};
        if (add_source(hash, span) || span.size() > 1) continue;
        Phrase copy = model_.copy_word(tokens_[start], 0, arena_);
        if (model_.has_history()) history_.describe(copy, {&tokens_[start], 1}, true, arena_);
        unknown_.push_back({hash, {arena_.copy(&copy, 1), span, true}});
      }
    }
    return words_.size();
  }

  MatchList find(uint64_t target) {
    auto [list, is_new] = by_target_.insert(target);
    if (is_new) *list = look_up(target);
    return *list;
  }

 private:
  struct Source {
    const Model::Path* path;
    uint64_t hash;
    RecordRange records;
    Span span;
  };

  bool add_source(uint64_t hash, Span span) {
    size_t before = sources_.size();
    features_.resize(model_.width());
    for (const Model::Path& path : model_.paths) {
      RecordRange records = model_.first_table(path).find(hash);
      while (!records.empty() && !model_.read_features(path, hash, records.first, features_.data()))
        ++records.first;
      if (!records.empty()) sources_.push_back({&path, hash, records, span});
    }
    return sources_.size() > before;
  }

  MatchList look_up(uint64_t target) {
    found_.clear();
    for (const Source& source : sources_) {
      RecordRange records = model_.first_table(*source.path).find_target(source.records, target);
      for (uint64_t record = records.first; record < records.end; ++record) {
        float* features = arena_.make<float>(model_.width());
        if (!model_.read_features(*source.path, source.hash, record, features)) continue;
        Phrase phrase = model_.make_phrase(*source.path, source.hash, record, features);
        if (model_.has_history()) {
          Words words{&tokens_[source.span.start], uint32_t(source.span.size())};
          history_.describe(phrase, words, model_.first_table(*source.path), record, arena_);
        }
        found_.push_back({arena_.copy(&phrase, 1), source.span, false});
      }
    }
    for (auto& [hash, match] : unknown_)
      if (hash == target) found_.push_back(match);
    return {arena_.copy(found_.data(), found_.size()), uint32_t(found_.size())};
  }

  const Model& model_;
  History history_;
  Arena arena_;
  HashMap<MatchList> by_target_;
  std::vector<Source> sources_;
  std::vector<std::pair<uint64_t, Match>> unknown_;
  std::vector<std::string_view> tokens_;
  std::vector<uint64_t> words_;
  std::vector<float> features_;
  std::vector<Match> found_;
};

}  // namespace nmtsmt::decoding
