// The n-grams of one segment's outputs, what each occurrence is worth, and a running count.
#pragma once

#include <cstdint>
#include <vector>

namespace nmtsmt::combine {

constexpr int kScoredOrders = 4;

// Frequent words are taken for function words. Of punctuation, a stop can end a sentence, and a
// closing mark ends a quotation or bracket.
enum class Kind : int8_t { kFrequent, kContent, kPunctuation, kStop, kClosing, kSentinel };

struct Token {
  int32_t word;      // From 0, or one of the two sentinels below.
  int32_t guard;     // Non-zero inside a number, URL, placeholder, bracket or quote.
  Kind kind;
  int64_t position;  // Where the token is in the caller's arrays; -1 for a sentinel.
  int64_t spacing;   // The position whose leading white space goes before this token.
};
constexpr int32_t kStart = -1, kEnd = -2;

inline bool is_content(const Token& token) { return token.kind == Kind::kContent; }
inline bool is_word(const Token& token) { return token.kind <= Kind::kContent; }
inline bool is_stop(const Token& token) { return token.kind == Kind::kStop; }
inline bool is_punctuation(const Token& token) {
  return !is_word(token) && token.kind != Kind::kSentinel;
}

using Sentence = std::vector<Token>;

// A trie in an open-addressed table.
class NgramGains {
 public:
  static constexpr int32_t kRoot = -1, kAbsent = -2;

  // gains[position * kScoredOrders + order - 1] is the worth of the n-gram that starts there.
  NgramGains(const std::vector<Sentence>& outputs, const float* gains, int depth) {
    size_t ngrams = 0;
    for (const Sentence& output : outputs) ngrams += output.size() * depth;
    while ((size_t{1} << bits_) < ngrams + ngrams / 4) ++bits_;
    slots_.assign(size_t{1} << bits_, Slot{});

    std::vector<int32_t> counted;
    for (const Sentence& output : outputs) {
      for (size_t start = 0; start < output.size(); ++start) {
        int32_t node = kRoot;
        for (int order = 1; order <= depth && start + order <= output.size(); ++order) {
          const Token& last = output[start + order - 1];
          node = insert(node, last.word);
          counted.push_back(node);
          Node& entry = nodes_[node];
          entry.users += entry.count == 0;
          if (++entry.count <= static_cast<int32_t>(entry.gains.size())) continue;
          bool scored = order <= kScoredOrders && output[start].word >= 0 && last.word >= 0;
          entry.gains.push_back(
              scored ? gains[output[start].position * kScoredOrders + order - 1] : 0.0f);
        }
      }
      for (int32_t node : counted) nodes_[node].count = 0;
      counted.clear();
    }
  }

  int32_t child(int32_t parent, int32_t word) const { return slots_[find(parent, word)].node; }

  // How many outputs have a word.
  int32_t users(int32_t word) const { return nodes_[child(kRoot, word)].users; }

  // Whether the sentence now holds this n-gram more often than any output does.
  bool overused(int32_t node) const {
    return nodes_[node].count > static_cast<int32_t>(nodes_[node].gains.size());
  }

  // Counts one more occurrence, and returns its worth.
  double add(int32_t node) {
    Node& entry = nodes_[node];
    ++entry.count;
    return overused(node) ? 0.0 : entry.gains[entry.count - 1];
  }

  // Counts one occurrence fewer, and returns what it was worth.
  double remove(int32_t node) {
    Node& entry = nodes_[node];
    double gain = overused(node) ? 0.0 : entry.gains[entry.count - 1];
    --entry.count;
    return gain;
  }

 private:
  struct Slot {
    int32_t parent = 0, word = 0, node = kAbsent;
  };
  struct Node {
    int32_t count = 0, users = 0;
    std::vector<float> gains;  // Of the first, second... occurrence.
  };

  size_t find(int32_t parent, int32_t word) const {
    uint64_t key = uint64_t{static_cast<uint32_t>(parent)} << 32 | static_cast<uint32_t>(word);
    size_t slot = (key * 0x9E3779B97F4A7C15ULL) >> (64 - bits_);
    while (slots_[slot].node != kAbsent &&
           (slots_[slot].parent != parent || slots_[slot].word != word)) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }

  int32_t insert(int32_t parent, int32_t word) {
    Slot& slot = slots_[find(parent, word)];
    if (slot.node == kAbsent) {
      slot = {parent, word, static_cast<int32_t>(nodes_.size())};
      nodes_.emplace_back();
    }
    return slot.node;
  }

  int bits_ = 4;
  std::vector<Slot> slots_;
  std::vector<Node> nodes_;
};

}  // namespace nmtsmt::combine
