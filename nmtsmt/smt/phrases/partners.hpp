// The target words that one source word was linked to, each with two numbers.
#pragma once

#include <array>
#include <utility>

#include "nmtsmt/smt/counting/words.hpp"

namespace nmtsmt::phrases {

// Open addressing, since scoring looks up every link of every phrase pair. With a table for each
// source word, growing never holds two copies of them all.
class Partners {
 public:
  using Values = std::array<uint32_t, 2>;

  // Starts as zeros.
  Values& add(counting::Word word) {
    if (5 * (size_ + 1) > 4 * slots_.size()) grow();
    Slot& slot = slots_[find(word)];
    size_ += std::exchange(slot.word, word) == kFree;
    return slot.values;
  }

  // The word was added.
  Values& at(counting::Word word) { return slots_[find(word)].values; }
  const Values& at(counting::Word word) const { return slots_[find(word)].values; }

  std::vector<counting::Word> sorted_words() const {
    std::vector<counting::Word> words;
    for (const Slot& slot : slots_)
      if (slot.word != kFree) words.push_back(slot.word);
    std::sort(words.begin(), words.end());
    return words;
  }

 private:
  static constexpr counting::Word kFree = ~counting::Word(0);
  struct Slot {
    counting::Word word = kFree;
    Values values{};
  };

  size_t find(counting::Word word) const {
    size_t index = uint64_t(uint32_t(word * 0x9E3779B9u)) * slots_.size() >> 32;
    while (slots_[index].word != word && slots_[index].word != kFree)
      if (++index == slots_.size()) index = 0;
    return index;
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 3 / 2 + 2)))
      if (slot.word != kFree) slots_[find(slot.word)] = slot;
  }

  std::vector<Slot> slots_;
  size_t size_ = 0;
};

}  // namespace nmtsmt::phrases
