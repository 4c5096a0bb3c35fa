// Which words the outputs of one segment use together, however far apart.
//
// Short n-grams cannot see that "although" rules out a later "but", that "either" needs its "or",
// or that two wordings say the same thing. But no system writes both, or one without the other.
#pragma once

#include <algorithm>
#include <bitset>
#include <unordered_map>
#include <vector>

#include "nmtsmt/selection/combine/ngram_gains.hpp"

namespace nmtsmt::combine {

class WordPairs {
 public:
  // Of more than 64 outputs, the first 64 are evidence enough.
  explicit WordPairs(const std::vector<Sentence>& outputs) {
    for (size_t output = 0; output < std::min(outputs.size(), all_.size()); ++output) {
      all_.set(output);
      for (const Token& token : outputs[output]) {
        auto [entry, added] = index_.emplace(token.word, users_.size());
        if (added) users_.emplace_back();
        users_[entry->second].set(output);
      }
    }
  }

  // Whether going from `before` to `after` makes two words' presence or absence a pattern that no
  // output has, where the odds of that happening by chance are below `level`.
  bool clash(const Sentence& before, const Sentence& after, double level) const {
    const std::vector<bool> had = present(before), has = present(after);
    auto alike = [&](size_t word) { return has[word] ? users_[word] : all_ & ~users_[word]; };
    for (size_t changed = 0; changed < users_.size(); ++changed) {
      if (had[changed] == has[changed]) continue;
      const Outputs first = alike(changed);
      for (size_t other = 0; other < users_.size(); ++other) {
        const Outputs second = alike(other);
        if ((first & second).none() && chance_apart(first, second) < level) return true;
      }
    }
    return false;
  }

 private:
  using Outputs = std::bitset<64>;

  // The probability that two random sets of these sizes share no output (Fisher's exact test).
  double chance_apart(Outputs first, Outputs second) const {
    const double all = all_.count(), taken = second.count();
    double chance = 1;
    for (size_t i = 0, size = first.count(); i < size; ++i) chance *= (all - taken - i) / (all - i);
    return chance;
  }

  std::vector<bool> present(const Sentence& sentence) const {
    std::vector<bool> found(users_.size());
    for (const Token& token : sentence) {
      if (auto entry = index_.find(token.word); entry != index_.end()) found[entry->second] = true;
    }
    return found;
  }

  Outputs all_;
  std::unordered_map<int32_t, size_t> index_;
  std::vector<Outputs> users_;
};

}  // namespace nmtsmt::combine
