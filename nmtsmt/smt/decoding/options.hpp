// Translation options: the best phrases for each source phrase, kept from sentence to sentence.
#pragma once

#include "nmtsmt/smt/decoding/model.hpp"

namespace nmtsmt::decoding {

// What one language model makes of a phrase without a context.
struct InnerScores {
  const float* from;  // from[i] is the log probability of word i and those after it.
  uint64_t end_key;   // The state after the last word.
  uint64_t first;     // The first word, as the model knows it,
  uint16_t before;    // and the signature of the words that it has bigrams with.
};

struct Option : Phrase {
  uint64_t target_hash = 0;
  const uint64_t* words = nullptr;
  const InnerScores* inner = nullptr;  // One for each language model.
  uint32_t length = 0;
  float estimate = 0;  // `score` and the weighted language models, without a context.
};

struct OptionList {
  const Option* options;  // Best estimate first.
  uint32_t size;
  // What option i adds when it is entered a given way: without the language models, and at most.
  float *fixed[kOrientations], *ceilings[kOrientations];
  float highest[kOrientations];  // Of the ceilings.
  float highest_estimate[kOrientations];
};

class OptionCache {
 public:
  explicit OptionCache(const Model& model) : model_(model), features_(model.width()) {}

  // Frees memory if there is much to free; lists that were handed out are then invalid.
  void trim() {
    if (arena_.used() < kMostBytes) return;
    arena_.clear();
    lists_.clear();
  }

  // The options of a source phrase, or null. If `word` is given, it is the phrase's only word.
  const OptionList* find(uint64_t source, std::string_view word) {
    auto is_absent = [&](auto& path) { return model_.first_table(path).find(source).empty(); };
    if (word.empty() && std::all_of(model_.paths.begin(), model_.paths.end(), is_absent))
      return nullptr;
    auto [list, is_new] = lists_.insert(source);
    if (is_new) *list = build(source, word);
    return *list;
  }

 private:
  static constexpr size_t kMostBytes = 64 << 20;

  struct Candidate {
    float score;
    uint64_t record;
  };

  const OptionList* build(uint64_t source, std::string_view word) {
    options_.clear();
    for (const Model::Path& path : model_.paths) {
      choose(path, source);
      for (const Candidate& candidate : candidates_) {
        float* features = arena_.make<float>(model_.width());
        model_.read_features(path, source, candidate.record, features);
        add_option(model_.make_phrase(path, source, candidate.record, features));
      }
    }
    if (options_.empty() && word.empty()) return nullptr;
    if (options_.empty()) add_option(model_.copy_word(word, kLowestScore, arena_));
    return make_list();
  }

  // Leaves in candidates_ the records that are within the path's table limit.
  void choose(const Model::Path& path, uint64_t source) {
    const Table& table = model_.first_table(path);
    RecordRange range = table.find(source);
    candidates_.clear();
    for (uint64_t record = range.first; record < range.end; ++record)
      if (model_.read_features(path, source, record, features_.data()))
        candidates_.push_back({model_.weigh(features_.data()), record});
    // Ties go to the entry that came first in the text table.
    auto better = [&](const Candidate& a, const Candidate& b) {
      if (a.score != b.score) return a.score > b.score;
      return table.target_text(a.record).data() < table.target_text(b.record).data();
    };
    std::sort(candidates_.begin(), candidates_.end(), better);

    size_t limit = candidates_.size();
    for (size_t number : path)
      if (size_t own = model_.tables[number]->limit) limit = std::min(limit, own);
    if (limit == candidates_.size()) return;
    // Language models can only lower a score, so most of a long list needs no query.
    bool bounded = std::all_of(model_.lms.begin(), model_.lms.end(),
                               [](auto& entry) { return entry->weight >= 0; });
    cutoff_.reset(limit);
    size_t kept = 0;
    for (Candidate candidate : candidates_) {
      double needed = bounded ? cutoff_.value() : -kInfinity;
      if (candidate.score < needed) break;
      candidate.score = estimate(table.target_text(candidate.record), candidate.score, needed);
      if (candidate.score < needed) continue;
      cutoff_.add(candidate.score);
      candidates_[kept++] = candidate;
    }
    std::partial_sort(candidates_.begin(), candidates_.begin() + limit, candidates_.begin() + kept,
                      better);
    candidates_.resize(limit);
  }

  // Adds the language models' scores of `text` to `score`, but gives up below `needed`.
  float estimate(std::string_view text, float score, double needed) {
    hash_tokens(text, words_);
    for (auto& entry : model_.lms) {
      lm::State state;
      for (size_t i = 0; i < words_.size() && score >= needed; ++i)
        score += entry->weight * entry->model.advance(state, &words_[i], 1);
    }
    return score;
  }

  void add_option(const Phrase& phrase) {
    hash_tokens(phrase.text, words_);
    size_t length = words_.size();
    InnerScores* inner = arena_.make<InnerScores>(model_.lms.size());
    Option option{phrase,           hash_phrase(words_), arena_.copy(words_.data(), length), inner,
                  uint32_t(length), phrase.score};
    float ceiling = phrase.score;
    for (auto& entry : model_.lms) {
      float* from = arena_.make<float>(length + 1);
      size_t settled = length;  // The first word whose probability no context can change.
      lm::State state;
      for (size_t i = 0; i < length; ++i) {
        bool sealed = state.length < i && !entry->model.has_gaps();
        if (sealed || i + 1 >= entry->model.order()) settled = std::min(settled, i);
        from[i] = entry->model.advance(state, &words_[i], 1);
      }
      for (size_t i = length; i-- > 0;) from[i] += from[i + 1];
      uint64_t first = length ? entry->model.known(words_[0]) : lm::kUnknown;
      *inner++ = {from, state.key, first, entry->model.predecessors(first)};
      option.estimate += entry->weight * from[0];
      ceiling += entry->weight >= 0 ? entry->weight * from[settled] : float(kInfinity);
    }
    options_.emplace_back(option, ceiling);
  }

  const OptionList* make_list() {
    std::stable_sort(options_.begin(), options_.end(),
                     [](auto& a, auto& b) { return a.first.estimate > b.first.estimate; });
    OptionList* list = arena_.make<OptionList>();
    Option* options = arena_.make<Option>(options_.size());
    list->options = options;
    list->size = uint32_t(options_.size());
    for (size_t i = 0; i < list->size; ++i) options[i] = options_[i].first;
    for (int way = 0; way < kOrientations; ++way) {
      float* ceilings = list->ceilings[way] = arena_.make<float>(list->size);
      list->fixed[way] = arena_.make<float>(list->size);
      float& estimate = list->highest_estimate[way] = -float(kInfinity);
      for (size_t i = 0; i < list->size; ++i) {
        list->fixed[way][i] = options[i].score + options[i].enter[way];
        ceilings[i] = options_[i].second + options[i].enter[way];
        estimate = std::max(estimate, options[i].estimate + options[i].enter[way]);
      }
      list->highest[way] = *std::max_element(ceilings, ceilings + list->size);
    }
    return list;
  }

  const Model& model_;
  Arena arena_;
  HashMap<const OptionList*> lists_;
  Cutoff cutoff_;
  std::vector<float> features_;
  std::vector<uint64_t> words_;
  std::vector<Candidate> candidates_;
  std::vector<std::pair<Option, float>> options_;  // Each with its ceiling.
};

// One sentence's options by source span, and the estimated score of translating any span.
class SentenceOptions {
 public:
  void collect(std::string_view sentence, size_t longest, OptionCache& cache) {
    tokens_.clear();
    for (std::string_view token; !(token = take_token(sentence)).empty();)
      if (tokens_.size() < kMaxWords) tokens_.push_back(token);
    length_ = int(tokens_.size()), longest_ = int(longest);
    lists_.assign(tokens_.size() * longest, nullptr);
    future_.assign((tokens_.size() + 1) * (tokens_.size() + 1), 0);
    for (int start = length_; start-- > 0;) {
      float* row = &future_[start * (length_ + 1)];
      std::fill(row + start + 1, row + length_ + 1, -float(kInfinity));
      uint64_t source = 0;
      for (int end = start + 1; end <= std::min(length_, start + longest_); ++end) {
        source = extend_hash(source, hash_word(tokens_[end - 1]));
        const OptionList* list = cache.find(source, end == start + 1 ? tokens_[start] : "");
        if (!list) continue;
        lists_[start * longest_ + end - start - 1] = list;
        for (int last = end; last <= length_; ++last)
          row[last] = std::max(row[last], list->options[0].estimate + future(end, last));
      }
    }
  }

  int length() const { return length_; }
  int longest() const { return longest_; }
  const OptionList* at(int start, int end) const {
    return lists_[start * longest_ + end - start - 1];
  }
  float future(int start, int end) const { return future_[start * (length_ + 1) + end]; }

 private:
  int length_ = 0, longest_ = 0;
  std::vector<std::string_view> tokens_;
  std::vector<const OptionList*> lists_;
  std::vector<float> future_;
};

}  // namespace nmtsmt::decoding
