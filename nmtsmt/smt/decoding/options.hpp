// Translation options: the best phrases for each source phrase, kept from sentence to sentence.
#pragma once

#include "nmtsmt/smt/decoding/history.hpp"
#include "nmtsmt/smt/decoding/markup.hpp"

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
  float estimate = 0;  // `score` and the weighted n-gram models, without a context.
};

struct OptionList {
  const Option* options;  // Best estimate first.
  uint32_t size;
  bool copied;  // It has only an unknown word, as its own translation.
  // What option i adds when it is entered a given way: without the language models and History,
  // and at most.
  float *fixed[kOrientations], *ceilings[kOrientations];
  float highest[kOrientations];  // Of the ceilings.
  float highest_estimate[kOrientations];
};

class OptionCache {
 public:
  explicit OptionCache(const Model& model)
      : model_(model), history_(model), features_(model.width()) {}

  // Frees memory if there is much to free; lists that were handed out are then invalid.
  void trim() {
    if (arena_.used() < kMostBytes) return;
    arena_.clear();
    lists_.clear();
  }

  // The options of a source phrase, or null. `source` is the hash of its words.
  const OptionList* find(uint64_t source, Words words) {
    auto is_absent = [&](auto& path) { return model_.first_table(path).find(source).empty(); };
    if (words.size > 1 && std::all_of(model_.paths.begin(), model_.paths.end(), is_absent))
      return nullptr;
    auto [list, is_new] = lists_.insert(source);
    if (is_new) *list = build(source, words);
    return *list;
  }

  // These make a list for one sentence alone.
  void start_list() { options_.clear(); }

  // The mark must outlive the list.
  void add_mark(const Mark& mark, uint64_t source, Words words) {
    hash_tokens(mark.text, words_);
    Phrase phrase = model_.given_phrase(mark.text, mark.score, source, hash_phrase(words_), arena_);
    if (model_.has_history()) history_.describe(phrase, words, false, arena_);
    add_option(phrase);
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
      uint64_t first = entry->model.known(length ? words_[0] : lm::kUnknown);
      *inner++ = {from, state.key, first, entry->model.predecessors(first)};
      option.estimate += entry->weight * from[0];
      ceiling += entry->weight >= 0 ? entry->weight * from[settled] : float(kInfinity);
    }
    if (phrase.details) {
      option.estimate += history_.estimate(phrase);
      ceiling += phrase.details->best_enter() + phrase.details->ceiling;
    }
    options_.emplace_back(option, ceiling);
  }

  // Null if it is empty. With `may_copy`, a single word without an option is copied instead.
  const OptionList* finish_list(Words words, bool may_copy) {
    bool copied = options_.empty();
    if (copied && (words.size > 1 || !may_copy)) return nullptr;
    if (copied) {
      Phrase phrase = model_.copy_word(words[0], kLowestScore, arena_);
      if (model_.has_history()) history_.describe(phrase, words, true, arena_);
      add_option(phrase);
    }
    return make_list(copied);
  }

 private:
  static constexpr size_t kMostBytes = 64 << 20;

  struct Candidate {
    float score;
    uint64_t record;
  };

  const OptionList* build(uint64_t source, Words words) {
    start_list();
    for (const Model::Path& path : model_.paths) {
      choose(path, source, words);
      for (const Candidate& candidate : candidates_) {
        float* features = arena_.make<float>(model_.width());
        model_.read_features(path, source, candidate.record, features);
        Phrase phrase = model_.make_phrase(path, source, candidate.record, features);
        if (model_.has_history())
          history_.describe(phrase, words, model_.first_table(path), candidate.record, arena_);
        add_option(phrase);
      }
    }
    return finish_list(words, true);
  }

  // Leaves in candidates_ the records that are within the path's table limit.
  void choose(const Model::Path& path, uint64_t source, Words words) {
    const Table& table = model_.first_table(path);
    RecordRange range = table.find(source);
    candidates_.clear();
    for (uint64_t record = range.first; record < range.end; ++record)
      if (model_.read_features(path, source, record, features_.data()))
        candidates_.push_back({model_.weigh(features_.data()), record});
    if (!model_.operation_models.empty())
      for (Candidate& candidate : candidates_)
        candidate.score += history_.estimate(words, table, candidate.record);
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

  const OptionList* make_list(bool copied) {
    std::stable_sort(options_.begin(), options_.end(),
                     [](auto& a, auto& b) { return a.first.estimate > b.first.estimate; });
    OptionList* list = arena_.make<OptionList>();
    Option* options = arena_.make<Option>(options_.size());
    list->options = options;
    list->copied = copied;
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
  History history_;
  Arena arena_;
  HashMap<const OptionList*> lists_;
  Cutoff cutoff_;
  std::vector<float> features_;
  std::vector<uint64_t> words_;
  std::vector<Candidate> candidates_;
  std::vector<std::pair<Option, float>> options_;  // Each with its ceiling.
};

}  // namespace nmtsmt::decoding
