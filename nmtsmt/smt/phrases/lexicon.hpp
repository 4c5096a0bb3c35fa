// Word translation probabilities from counted links, and the lexical weights of phrase pairs.
#pragma once

#include <array>
#include <cmath>

#include "nmtsmt/smt/counting/blocks.hpp"
#include "nmtsmt/smt/phrases/aligned_pair.hpp"
#include "nmtsmt/smt/phrases/partners.hpp"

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
  void count(const AlignedPair& pair, size_t vocabulary_size) {
    partners_.resize(vocabulary_size);
    totals_.resize(vocabulary_size);
    for (size_t j = 0; j < pair.target.size(); ++j) {
      if (pair.sources_of[j].empty()) count(kNoWord, pair.target[j]);
      for (int i : pair.sources_of[j]) count(pair.source[i], pair.target[j]);
    }
    for (size_t i = 0; i < pair.source.size(); ++i)
      if (pair.targets_of[i].empty()) count(pair.source[i], kNoWord);
  }

  // Ends the counting. Weights are rounded as in the files, so that tables and files agree.
  void normalize() {
    for (Word source = 0; source < partners_.size(); ++source) {
      for (Word target : partners_[source].sorted_words()) {
        Partners::Values& values = partners_[source].at(target);
        double count = double(uint64_t(values[1]) << 32 | values[0]);
        auto share_of = [count](uint64_t total) {
          return uint32_t(std::max(1.0, std::nearbyint(count / double(total) * kScale)));
        };
        values[kSource] = share_of(totals_[target][kTarget]);
        values[kTarget] = share_of(totals_[source][kSource]);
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
      sums[link_position(link, predicted)] += weight({source, target}, predicted);
      ++partners[link_position(link, predicted)];
    }
    double product = 1;
    for (size_t position = 0; position < words[predicted].size(); ++position) {
      WordPair unaligned{kNoWord, kNoWord};
      unaligned[predicted] = words[predicted][position];
      product *= partners[position] ? sums[position] / partners[position]
                                    : weight(unaligned, predicted);
    }
    return product;
  }

  // Writes lines of "predicted given probability".
  void write(const counting::Words& words, Side predicted, const nanobind::callable& write) const {
    std::string text;
    for (Word source = 0; source < partners_.size(); ++source) {
      for (Word target : partners_[source].sorted_words()) {
        // The format spells the empty word NULL, so it has no place for a real word spelt so.
        if (words[source] == "NULL" || words[target] == "NULL") continue;
        WordPair pair{source, target};
        for (Side side : {predicted, other(predicted)})
          (text += pair[side] == kNoWord ? "NULL" : words[pair[side]]) += ' ';
        counting::print(text, weight(pair, predicted), std::chars_format::fixed, 7);
        text += '\n';
        if (text.size() >= 1 << 20) counting::send(write, std::exchange(text, {}));
      }
    }
    counting::send(write, text);
  }

 private:
  static constexpr double kScale = 1e7;
  using WordPair = std::array<Word, 2>;  // By side.

  void count(Word source, Word target) {
    auto& [low, high] = partners_[source].add(target);
    high += ++low == 0;
    ++totals_[source][kSource];
    ++totals_[target][kTarget];
  }

  double weight(WordPair pair, Side predicted) const {
    return partners_[pair[kSource]].at(pair[kTarget])[predicted] / kScale;
  }

  // By source word. The values are the two halves of a count, and once normalized, the weights by
  // predicted side, times kScale.
  std::vector<Partners> partners_;
  std::vector<std::array<uint64_t, 2>> totals_;  // By word, then by side.
};

}  // namespace nmtsmt::phrases
