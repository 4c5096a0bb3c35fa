// The language models' weighted score of an option in a context.
//
// Queries miss the processor's cache, and would take most of the decoder's time. So a list of
// options is scored once after each single word, in a row. For most options that score holds in
// every context that ends with the word, but for a back-off; signatures tell where it may not.
#pragma once

#include "nmtsmt/smt/decoding/options.hpp"

namespace nmtsmt::decoding {

class LmScorer {
 public:
  // What the language models remember of some words. Only `key` is needed to compare contexts,
  // so the rest is stored only for hypotheses that are expanded.
  struct Context {
    uint64_t key;
    uint32_t stored;
  };
  // How a context relates to its last word alone.
  struct Shortening {
    uint64_t key = 0;      // Of that word.
    uint64_t earlier = 0;  // The signature of the word before it, in a lane per language model.
    float backoff = 0;     // Weighted.
  };
  // An option's score after one word. Unless `signature` meets Shortening::earlier, the option's
  // step in the whole context is the same, with the back-off added.
  struct RowEntry {
    uint64_t signature, next_key;
    float score;
  };
  struct Step {
    uint64_t next_key;
    float score;
  };

  explicit LmScorer(const Model& model) : lms_(model.lms), cache_(kCacheSlots) {}

  // Forgets all contexts, and returns the one at the start of a sentence.
  Context begin() {
    states_.clear();
    shortenings_.clear();
    forget_rows();
    uint64_t key = 0;
    for (auto& entry : lms_) {
      states_.push_back(entry->model.begin());
      key = extend_hash(key, states_.back().key);
    }
    return {key, finish_storing()};
  }

  // Stores the context after `option`, and returns where.
  uint32_t store(Context context, const Option& option) {
    for (size_t i = 0; i < lms_.size(); ++i) {
      lm::State state = states(context)[i];
      lms_[i]->model.advance(state, option.words, option.length);
      states_.push_back(state);
    }
    return finish_storing();
  }

  const Shortening& shortening(Context context) const { return shortenings_[context.stored]; }

  // An entry for each option of the list. It is valid until the next call.
  const RowEntry* row(Context context, const OptionList& list) {
    if (arena_.used() > kMostRowBytes) forget_rows();
    auto [row, is_new] = rows_.insert(extend_hash(shortening(context).key, uintptr_t(&list)));
    if (is_new) *row = make_row(context, list);
    return *row;
  }

  // Starts to load the n-grams of the option's first word and `history` words before it.
  void prefetch(Context context, const Option& option, uint32_t history) const {
    for (size_t i = 0; i < lms_.size(); ++i)
      lms_[i]->model.prefetch(states(context)[i], option.inner[i].first, history);
  }

  // If `last`, the end of the sentence is scored too.
  Step score(Context context, const Option& option, bool last) {
    uint64_t key = extend_hash(context.key, option.target_hash + last);
    Slot& slot = cache_[key % kCacheSlots];
    if (slot.key != key || key == 0)
      slot = {key, last ? finish(context, option) : compute(context, option)};
    return slot.step;
  }

 private:
  static constexpr size_t kCacheSlots = 1 << 13, kMostRowBytes = 32 << 20;

  struct Slot {
    uint64_t key;
    Step step;
  };

  const lm::State* states(Context context) const {
    return states_.data() + context.stored * lms_.size();
  }

  // More than four models share lanes, which only costs some queries.
  static uint64_t in_lane(uint16_t signature, size_t lm) {
    return uint64_t(signature) << 16 * (lm % 4);
  }

  uint32_t finish_storing() {
    Context context{0, uint32_t(shortenings_.size())};
    Shortening& shortening = shortenings_.emplace_back();
    for (size_t i = 0; i < lms_.size(); ++i) {
      const lm::State& state = states(context)[i];
      shortening.key = extend_hash(shortening.key, state.length > 0 ? state.words[0] : 0);
      if (state.length > 1) shortening.earlier |= in_lane(lm::signature_bit(state.words[1]), i);
      for (uint32_t n = 1; n < state.length; ++n)
        shortening.backoff += lms_[i]->weight * state.backoffs[n];
    }
    return context.stored;
  }

  void forget_rows() {
    rows_.clear();
    arena_.clear();
  }

  const RowEntry* make_row(Context context, const OptionList& list) {
    RowEntry* row = arena_.make<RowEntry>(list.size);
    for (size_t i = 0; i < lms_.size(); ++i) {
      const lm::Model& model = lms_[i]->model;
      lm::State state = states(context)[i];
      if (state.length > 1) state.length = 1, state.key = state.words[0];
      float backoff = state.length > 0 ? state.backoffs[0] : 0;
      uint16_t last_word = state.length > 0 ? lm::signature_bit(state.words[0]) : 0;
      for (uint32_t k = 0; k < list.size; ++k) {
        const InnerScores& inner = list.options[k].inner[i];
        if (inner.before & last_word) model.prefetch(state, inner.first, 1);
      }
      for (uint32_t k = 0; k < list.size; ++k) {
        const Option& option = list.options[k];
        uint16_t signature = 0xFFFF;
        if (option.length > 0 && !model.has_gaps()) {
          const InnerScores& inner = option.inner[i];
          int bigram = inner.before & last_word ? model.bigram(state, inner.first) : -1;
          if (bigram < 0) {
            row[k].score += lms_[i]->weight * (backoff + inner.from[0]);
            row[k].next_key = extend_hash(row[k].next_key, inner.end_key);
            continue;
          }
          signature = uint16_t(bigram);
        }
        row[k].signature |= in_lane(signature, i);
        add_query(i, &state, option, row[k]);
      }
    }
    return row;
  }

  // Adds one model's part to a Step or a RowEntry.
  template <class Result>
  void add_query(size_t i, const lm::State* state, const Option& option, Result& result) const {
    lm::State scratch[2];
    float probability = 0;
    uint32_t done = 0;
    // Once the state lies inside the phrase, the rest is as it was without a context.
    for (; done < option.length && state->length > done; state = &scratch[done++ % 2])
      probability += lms_[i]->model.score(*state, option.words[done], scratch[done % 2]);
    result.score += lms_[i]->weight * (probability + option.inner[i].from[done]);
    uint64_t end_key = done < option.length ? option.inner[i].end_key : state->key;
    result.next_key = extend_hash(result.next_key, end_key);
  }

  Step compute(Context context, const Option& option) const {
    Step step{0, 0};
    for (size_t i = 0; i < lms_.size(); ++i) add_query(i, states(context) + i, option, step);
    return step;
  }

  Step finish(Context context, const Option& option) const {
    Step step{0, 0};
    for (size_t i = 0; i < lms_.size(); ++i) {
      lm::State state = states(context)[i];
      float probability = lms_[i]->model.advance(state, option.words, option.length);
      step.next_key = extend_hash(step.next_key, state.key);
      step.score += lms_[i]->weight * (probability + lms_[i]->model.advance(state, &lm::kEnd, 1));
    }
    return step;
  }

  const std::vector<std::unique_ptr<Model::LanguageModel>>& lms_;
  std::vector<lm::State> states_;
  std::vector<Shortening> shortenings_;
  std::vector<Slot> cache_;
  HashMap<const RowEntry*> rows_;
  Arena arena_;
};

}  // namespace nmtsmt::decoding
