// The n-grams of one segment's references, for counting clipped matches.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace nmtsmt {

// Numbers each path of symbols from 1; 0 is the root, and also means "no such path".
class Trie {
 public:
  explicit Trie(size_t most_nodes) {
    while ((size_t(1) << (64 - shift_)) < 4 * most_nodes) --shift_;
    slots_.resize(size_t(1) << (64 - shift_));
  }

  uint32_t find(uint32_t parent, uint32_t symbol) const { return slots_[slot(parent, symbol)].node; }

  uint32_t add(uint32_t parent, uint32_t symbol) {
    Slot& entry = slots_[slot(parent, symbol)];
    if (!entry.node) entry = {parent, symbol, ++nodes_};
    return entry.node;
  }

 private:
  struct Slot {
    uint32_t parent = 0, symbol = 0, node = 0;
  };

  size_t slot(uint32_t parent, uint32_t symbol) const {
    size_t at = (uint64_t(parent) << 32 | symbol) * 0x9E3779B97F4A7C15 >> shift_;
    while (slots_[at].node && (slots_[at].parent != parent || slots_[at].symbol != symbol)) {
      at = (at + 1) & (slots_.size() - 1);
    }
    return at;
  }

  int shift_ = 62;
  uint32_t nodes_ = 0;
  std::vector<Slot> slots_;
};

using Symbols = std::vector<uint32_t>;

template <size_t Order>
class ReferenceNgrams {
 public:
  // `symbols` bounds the summed length of the references to come.
  explicit ReferenceNgrams(size_t symbols) : trie_(Order * symbols), limits_(1) {}

  // An n-gram may match as often as it occurs in any one reference.
  void add(const Symbols& reference) {
    std::vector<int32_t> counts(limits_.size());
    for (size_t start = 0; start < reference.size(); ++start) {
      uint32_t node = 0;
      for (size_t at = start; at < std::min(start + Order, reference.size()); ++at) {
        node = trie_.add(node, reference[at]);
        if (node == counts.size()) counts.push_back(0);
        ++counts[node];
      }
    }
    limits_.resize(counts.size());
    for (size_t node = 0; node < counts.size(); ++node) {
      limits_[node] = std::max(limits_[node], counts[node]);
    }
  }

  // Writes the clipped matches of each order.
  void match(const Symbols& hypothesis, int32_t* matches) {
    unused_ = limits_;
    std::fill_n(matches, Order, 0);
    for (size_t start = 0; start < hypothesis.size(); ++start) {
      uint32_t node = 0;
      for (size_t n = 0; n < std::min(Order, hypothesis.size() - start); ++n) {
        if (!(node = trie_.find(node, hypothesis[start + n]))) break;
        matches[n] += unused_[node]-- > 0;
      }
    }
  }

 private:
  Trie trie_;
  std::vector<int32_t> limits_, unused_;
};

}  // namespace nmtsmt
