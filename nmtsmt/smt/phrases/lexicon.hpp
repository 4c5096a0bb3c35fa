// Word translation probabilities from counted links, and the lexical weights of phrase pairs.
#pragma once

#include <array>
#include <cmath>
#include <unordered_map>

#include "nmtsmt/smt/counting/blocks.hpp"
#include "nmtsmt/smt/phrases/aligned_pair.hpp"

namespace nmtsmt::phrases {

enum Side { kSource, kTarget };
inline Side other(Side side) { return side == kSource ? kTarget : kSource; }

// No word of the text has this id. It is the partner of unaligned words, and it ends a phrase.
constexpr Word kNoWord = 0;
constexpr int kLongestPhrase = 16;

// The links inside a phrase pair take a byte each, which holds both positions.
inline char pack_link(int source, int target) { return char(target << 4 | source); }
inline int link_position(char link, Side side) { return uint8_t(link) >> (4 * side) & 15; }

class Lexicon {
 public:
  void count(const AlignedPair& pair) {
    for (size_t j = 0; j < pair.target.size(); ++j) {
      if (pair.sources_of[j].empty()) ++counts_[key(kNoWord, pair.target[j])];
      for (int i : pair.sources_of[j]) ++counts_[key(pair.source[i], pair.target[j])];
    }
    for (size_t i = 0; i < pair.source.size(); ++i)
      if (pair.targets_of[i].empty()) ++counts_[key(pair.source[i], kNoWord)];
  }

  // Ends the counting. Weights are rounded as in the files, so that tables and files agree.
  void normalize(size_t vocabulary_size) {
    std::array<std::vector<uint64_t>, 2> totals;
    totals.fill(std::vector<uint64_t>(vocabulary_size));
    for (auto [pair, count] : counts_)
      for (Side side : {kSource, kTarget}) totals[side][word(pair, side)] += count;
    slots_.resize(2 * counts_.size() + 1);
    for (auto [pair, count] : std::exchange(counts_, {})) {
      Slot& slot = slots_[find(pair)];
      slot.pair = pair;
      for (Side side : {kSource, kTarget}) {
        double share = double(count) / double(totals[other(side)][word(pair, other(side))]);
        slot.weights[side] = uint32_t(std::max(1.0, std::nearbyint(share * kScale)));
      }
    }
  }

  // The probability of one side's words given the other's: each is averaged over its links.
  double phrase_weight(const std::array<std::vector<Word>, 2>& words, std::string_view links,
                       Side predicted) const {
    std::array<double, kLongestPhrase> sums{};
    std::array<int, kLongestPhrase> partners{};
    for (char link : links) {
      Word source = words[kSource][link_position(link, kSource)];
      Word target = words[kTarget][link_position(link, kTarget)];
      sums[link_position(link, predicted)] += weight(key(source, target), predicted);
      ++partners[link_position(link, predicted)];
    }
    double product = 1;
    for (size_t position = 0; position < words[predicted].size(); ++position) {
      Word word = words[predicted][position];
      uint64_t unaligned = predicted == kSource ? key(word, kNoWord) : key(kNoWord, word);
      product *= partners[position] ? sums[position] / partners[position]
                                    : weight(unaligned, predicted);
    }
    return product;
  }

  // Writes lines of "predicted given probability".
  void write(const counting::Words& words, Side predicted, const nanobind::callable& write) const {
    std::vector<uint64_t> pairs;
    for (const Slot& slot : slots_)
      if (slot.pair) pairs.push_back(slot.pair);
    std::sort(pairs.begin(), pairs.end());
    std::string text;
    for (uint64_t pair : pairs) {
      // The format spells the empty word NULL, so it has no place for a real word spelt so.
      if (words[word(pair, kSource)] == "NULL" || words[word(pair, kTarget)] == "NULL") continue;
      for (Side side : {predicted, other(predicted)})
        (text += word(pair, side) == kNoWord ? "NULL" : words[word(pair, side)]) += ' ';
      counting::print(text, weight(pair, predicted), std::chars_format::fixed, 7);
      text += '\n';
      if (text.size() >= 1 << 20) counting::send(write, std::exchange(text, {}));
    }
    counting::send(write, text);
  }

 private:
  static constexpr double kScale = 1e7;
  struct Slot {
    uint64_t pair = 0;
    std::array<uint32_t, 2> weights{};  // By predicted side, times kScale.
  };

  static uint64_t key(Word source, Word target) { return uint64_t(source) << 32 | target; }
  static Word word(uint64_t pair, Side side) { return Word(side == kSource ? pair >> 32 : pair); }

  // Open addressing: scoring looks up every link of every phrase pair.
  size_t find(uint64_t pair) const {
    size_t index = (pair * 0x9E3779B97F4A7C15 >> 20) % slots_.size();
    while (slots_[index].pair && slots_[index].pair != pair)
      if (++index == slots_.size()) index = 0;
    return index;
  }

  double weight(uint64_t pair, Side predicted) const {
    return slots_[find(pair)].weights[predicted] / kScale;
  }

  std::unordered_map<uint64_t, uint64_t> counts_;
  std::vector<Slot> slots_;
};

}  // namespace nmtsmt::phrases
