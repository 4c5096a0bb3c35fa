// The language models' weighted score of an option in a context, with a cache of recent answers.
#pragma once

#include "nmtsmt/smt/decoding/options.hpp"

namespace nmtsmt::decoding {

class LmScorer {
 public:
  // The states of all the language models after some words. Only `key` is needed to compare
  // contexts, so the states themselves are stored only for hypotheses that are expanded.
  struct Context {
    uint64_t key;
    uint32_t states;
  };
  struct Step {
    uint64_t next_key;
    float score;
  };

  explicit LmScorer(const Model& model) : lms_(model.lms), cache_(kCacheSlots) {}

  // Forgets all contexts, and returns the one at the start of a sentence.
  Context begin() {
    states_.clear();
    Context context{0, 0};
    for (auto& entry : lms_) {
      states_.push_back(entry->model.begin());
      context.key = extend_hash(context.key, states_.back().key);
    }
    return context;
  }

  // Stores the states after `option`, and returns where.
  uint32_t store_states(Context context, const Option& option) {
    uint32_t first = uint32_t(states_.size());
    for (size_t i = 0; i < lms_.size(); ++i) {
      lm::State state = states_[context.states + i];
      lms_[i]->model.advance(state, option.words, option.length);
      states_.push_back(state);
    }
    return first;
  }

  void prefetch(Context context, const Option& option) const {
    for (size_t i = 0; i < lms_.size() && option.length > 0; ++i)
      lms_[i]->model.prefetch(states_[context.states + i], option.words[0]);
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
  static constexpr size_t kCacheSlots = 1 << 14;

  struct Slot {
    uint64_t key;
    Step step;
  };

  Step compute(Context context, const Option& option) const {
    Step step{0, 0};
    for (size_t i = 0; i < lms_.size(); ++i) {
      const lm::State* state = &states_[context.states + i];
      lm::State scratch[2];
      float probability = 0;
      uint32_t done = 0;
      // Once the state lies inside the phrase, the rest is as it was without a context.
      for (; done < option.length && state->length > done; state = &scratch[done++ % 2])
        probability += lms_[i]->model.score(*state, option.words[done], scratch[done % 2]);
      step.score += lms_[i]->weight * (probability + option.inner[i].from[done]);
      uint64_t end_key = done < option.length ? option.inner[i].end_key : state->key;
      step.next_key = extend_hash(step.next_key, end_key);
    }
    return step;
  }

  Step finish(Context context, const Option& option) const {
    Step step{0, 0};
    for (size_t i = 0; i < lms_.size(); ++i) {
      lm::State state = states_[context.states + i];
      float probability = lms_[i]->model.advance(state, option.words, option.length);
      step.next_key = extend_hash(step.next_key, state.key);
      step.score += lms_[i]->weight * (probability + lms_[i]->model.advance(state, &lm::kEnd, 1));
    }
    return step;
  }

  const std::vector<std::unique_ptr<Model::LanguageModel>>& lms_;
  std::vector<lm::State> states_;
  std::vector<Slot> cache_;
};

}  // namespace nmtsmt::decoding
