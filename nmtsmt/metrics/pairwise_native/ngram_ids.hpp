// Numbers the n-grams of one list of texts, order by order.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "nmtsmt/metrics/tokenize_13a.hpp"

namespace nmtsmt::pairwise {

// Texts as characters or word numbers; text t is symbols[starts[t]] up to symbols[starts[t + 1]].
struct Texts {
  std::vector<uint32_t> symbols;
  std::vector<size_t> starts{0};

  size_t size() const { return starts.size() - 1; }
  size_t length(size_t text) const { return starts[text + 1] - starts[text]; }
  size_t ngrams(size_t text, size_t order) const {
    return length(text) < order ? 0 : length(text) - order + 1;
  }
};

inline Texts characters(const std::vector<std::u32string_view>& lines) {
  Texts texts;
  for (auto line : lines) {
    size_t end = texts.symbols.size();
    texts.symbols.resize(end + line.size());
    for (char32_t character : line) {
      texts.symbols[end] = character;
      end += !is_space(character);
    }
    texts.symbols.resize(end);
    texts.starts.push_back(end);
  }
  return texts;
}

inline Texts words(const std::vector<std::u32string_view>& lines) {
  Texts texts;
  std::unordered_map<std::u32string_view, uint32_t> numbers;
  for (auto line : lines) {
    for_each_word(line, [&](std::u32string_view word) {
      texts.symbols.push_back(numbers.try_emplace(word, numbers.size()).first->second);
    });
    texts.starts.push_back(texts.symbols.size());
  }
  return texts;
}

inline Texts words_13a(const std::vector<std::u32string_view>& lines) {
  std::vector<std::u32string> tokenized(lines.begin(), lines.end());
  Tokenizer13a tokenize;
  for (auto& line : tokenized) tokenize(line);
  return words({tokenized.begin(), tokenized.end()});
}

// An n-gram is its prefix's number and one more symbol, so keys are exact at any order.
class NgramIds {
 public:
  explicit NgramIds(const Texts& texts) : texts_(texts), ids_(texts.symbols.size(), 0) {}

  // Moves on to n-grams one symbol longer; the first call gives unigrams.
  void next_order() {
    ++order_;
    count_ = 0;
    slots_.assign(size_t{1} << bits_, Slot{});
    for (size_t text = 0; text < texts_.size(); ++text) {
      for (size_t at = texts_.starts[text], end = at + texts_.ngrams(text, order_); at < end; ++at) {
        ids_[at] = number(uint64_t{ids_[at]} << 32 | texts_.symbols[at + order_ - 1]);
      }
    }
  }

  // The number of distinct n-grams of this order.
  uint32_t count() const { return count_; }

  template <class Visit>
  void for_each(size_t text, Visit&& visit) const {
    const uint32_t* id = ids_.data() + texts_.starts[text];
    for (const uint32_t* end = id + texts_.ngrams(text, order_); id < end; ++id) visit(*id);
  }

 private:
  static constexpr uint64_t kFree = ~uint64_t{0};
  struct Slot {
    uint64_t key = kFree;
    uint32_t id = 0;
  };

  Slot& find(uint64_t key) {
    size_t at = key * 0x9E3779B97F4A7C15 >> (64 - bits_);
    while (slots_[at].key != key && slots_[at].key != kFree) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  uint32_t number(uint64_t key) {
    Slot& slot = find(key);
    if (slot.key == key) return slot.id;
    slot = {key, count_++};
    if (size_t{count_} * 4 > slots_.size()) grow();
    return count_ - 1;
  }

  void grow() {
    std::vector<Slot> old(size_t{1} << ++bits_);
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.key != kFree) find(slot.key) = slot;
    }
  }

  const Texts& texts_;
  std::vector<uint32_t> ids_;
  std::vector<Slot> slots_;
  size_t order_ = 0;
  uint32_t count_ = 0;
  int bits_ = 10;
};

}  // namespace nmtsmt::pairwise
