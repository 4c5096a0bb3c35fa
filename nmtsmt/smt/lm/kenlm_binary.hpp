// KenLM's binary files, read where they lie: probing hash tables, and tries with or without
// quantisation and compressed pointers (Heafield, 2011).
//
// After the header come KenLM's index of the words, the n-grams of each order, and the words as
// text in order of their numbers. Both structures find an n-gram from its last word leftwards.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "nmtsmt/smt/lm/ngram_tables.hpp"

namespace nmtsmt::lm {

class KenLmBinary {
 public:
  static constexpr std::string_view kMagic = "mmap lm http://kheafield.com/code";

  struct Ngram {
    float probability, backoff;  // In base 10. The back-off is minus zero as in an Entry.
    bool extends_left;
    uint64_t first, end;  // In a trie, the n-grams that extend it. Otherwise `first` is its key.
  };

  static bool is_one(const MappedFile& file) {
    return file.size() >= kMagic.size() &&
           std::string_view(file.array<const char>(0, kMagic.size()), kMagic.size()) == kMagic;
  }

  KenLmBinary(const MappedFile& file, std::string path)
      : bytes_(file.array<const char>(0, file.size()), file.size()), path_(std::move(path)) {
    read_header();
    uint64_t index = offset_;
    is_trie() ? locate_trie() : locate_hash_tables();
    read_words(is_trie() ? load<uint64_t>(index) + 1 : load<uint32_t>(index + 4));
  }

  uint32_t order() const { return order_; }

  // KenLM's number for the word with this hash; 0 is the unknown word.
  uint32_t number(uint64_t word) const { return words_[word_slot(word)].number; }

  Ngram unigram(uint32_t word) const {
    uint64_t at = levels_[0].start + word * levels_[0].stride;
    float probability = load<float>(at), backoff = load<float>(at + 4);
    if (!is_trie()) return {-std::fabs(probability), backoff, !std::signbit(probability), word, 0};
    uint64_t first = load<uint64_t>(at + 8), end = load<uint64_t>(at + 24);
    return {probability, backoff, first < end, first, end};
  }

  // Puts `word` before an n-gram of `length` words that extends left, if the model has the result.
  bool extend(Ngram& ngram, uint32_t length, uint32_t word) const {
    return is_trie() ? descend(ngram, length, word) : probe(ngram, length, word);
  }

  [[noreturn]] void damaged() const { fail("is a damaged or incomplete KenLM binary file"); }

 private:
  enum Type : uint32_t { kProbing, kRest, kTrie, kQuantised, kCompressed, kQuantisedCompressed };

  // The n-grams of one order.
  struct Level {
    uint64_t count, start;
    uint64_t stride;  // In bytes, but in bits for a trie's n-grams of two words or more.
    uint64_t buckets;
    uint64_t bins;  // Where the quantised probabilities are, and after them the back-offs.
    uint32_t pointer_bits;
    // Compressed pointers: for each value of their high bits, the first n-gram that has it.
    const uint64_t *highs, *highs_end;
  };
  struct Word {
    uint64_t hash;
    uint32_t number;
  };

  bool is_trie() const { return type_ >= kTrie; }
  bool is_quantised() const { return type_ == kQuantised || type_ == kQuantisedCompressed; }

  [[noreturn]] void fail(const std::string& cause) const {
    throw FileError(cause, path_, 0,
                    "Give its ARPA file, or build it again from that with build_binary.");
  }

  template <class T>
  T load(uint64_t offset) const {
    T value;
    std::memcpy(&value, bytes_.data() + offset, sizeof value);
    return value;
  }

  // Passes over the next part of the file, and returns where it starts.
  uint64_t take(uint64_t size) {
    if (size > bytes_.size() - offset_) damaged();
    return std::exchange(offset_, offset_ + size);
  }

  static uint32_t bits_for(uint64_t highest) { return highest ? 64 - __builtin_clzll(highest) : 0; }
  static uint64_t aligned(uint64_t offset) { return (offset + 7) / 8 * 8; }

  void read_header() {
    take(108);
    constexpr std::string_view kVersion = " format version 5\n";
    if (bytes_.substr(kMagic.size(), 8) != kVersion.substr(0, 8)) damaged();
    if (bytes_.substr(kMagic.size(), kVersion.size()) != kVersion || load<float>(60) != 1 ||
        load<uint64_t>(80) != 1)
      fail("is a KenLM binary file of another version than 5, or from another kind of processor");
    order_ = load<uint8_t>(88);
    buckets_per_entry_ = load<float>(92);
    type_ = load<uint32_t>(96);
    if (order_ > kMaxOrder)
      throw FileError("orders above " + std::to_string(kMaxOrder) + " are not supported", path_);
    if (order_ < 2 || type_ > kQuantisedCompressed || load<uint32_t>(104) != uint32_t(is_trie()))
      damaged();
    if (!load<uint8_t>(100)) fail("is a KenLM binary file that was built without its words (-v)");
    for (uint32_t n = 0; n < order_; ++n) {
      levels_[n].count = load<uint64_t>(take(8));
      if (levels_[n].count / 8 > bytes_.size()) damaged();
    }
    take(aligned(offset_) - offset_);
  }

  uint64_t buckets_for(uint64_t count) const {
    float wanted = buckets_per_entry_ * float(count);  // In single precision, as KenLM has it.
    if (!(wanted >= 0 && wanted <= float(bytes_.size()))) damaged();
    return std::max(count + 1, uint64_t(wanted));
  }

  void locate_hash_tables() {
    uint64_t values = type_ == kRest ? 12 : 8;
    take(8 + 12 * buckets_for(levels_[0].count));
    levels_[0].stride = values;
    levels_[0].start = take((levels_[0].count + 1) * values);
    for (uint32_t n = 1; n < order_; ++n) {
      Level& level = levels_[n];
      level.buckets = buckets_for(level.count);
      level.stride = 8 + (n + 1 < order_ ? values : 4);
      level.start = take(level.buckets * level.stride);
    }
  }

  void locate_trie() {
    take(8 + 8 * levels_[0].count);
    if (is_quantised()) locate_bins();
    levels_[0].stride = 16;
    levels_[0].start = take((levels_[0].count + 2) * 16);
    word_bits_ = bits_for(levels_[0].count);
    for (uint32_t n = 1; n < order_; ++n) {
      Level& level = levels_[n];
      level.stride = word_bits_ + probability_bits_;
      if (n + 1 < order_) {
        level.pointer_bits = bits_for(levels_[n + 1].count);
        if (type_ >= kCompressed) locate_high_bits(level, levels_[n + 1].count);
        level.stride += backoff_bits_ + level.pointer_bits;
      }
      level.start = take(((level.count + 1) * level.stride + 7) / 8 + 8);
    }
  }

  void locate_bins() {
    uint64_t header = take(8);
    probability_bits_ = load<uint8_t>(header + 1), backoff_bits_ = load<uint8_t>(header + 2);
    if (load<uint8_t>(header) != 2 || probability_bits_ > 25 || backoff_bits_ > 25) damaged();
    for (uint32_t n = 1; n < order_; ++n)
      levels_[n].bins = take((4 << probability_bits_) + (n + 1 < order_ ? 4 << backoff_bits_ : 0));
  }

  // The file gives only a limit on the high bits. KenLM moves out as many as save the most space.
  void locate_high_bits(Level& level, uint64_t highest) {
    uint64_t header = take(8);
    if (load<uint8_t>(header) != 0) damaged();
    uint32_t all = level.pointer_bits, most = std::min<uint32_t>(all, load<uint8_t>(header + 1));
    auto cost = [&](uint32_t low) { return (highest >> low) * 64 + (level.count + 1) * low; };
    for (uint32_t high = 1; high <= most; ++high)
      if (cost(all - high) < cost(level.pointer_bits)) level.pointer_bits = all - high;
    uint64_t count = (highest >> level.pointer_bits) + 1;
    level.highs = reinterpret_cast<const uint64_t*>(bytes_.data() + aligned(take(8 * count + 7)));
    level.highs_end = level.highs + count;
  }

  void read_words(uint64_t count) {
    // A model without <unk> has a place for it all the same.
    if (count > levels_[0].count + 1 || count > std::numeric_limits<uint32_t>::max()) damaged();
    words_.resize(uint64_t(2) << bits_for(count));
    std::string_view text = bytes_.substr(offset_);
    for (uint32_t number = 0; number < count; ++number) {
      std::string_view word = text.substr(0, text.find('\0'));
      if (word.size() == text.size() || (number == 0 && word != "<unk>")) damaged();
      text.remove_prefix(word.size() + 1);
      words_[word_slot(word_key(word))] = {word_key(word), number};
    }
    if (count == 0 || !text.empty()) damaged();
  }

  size_t word_slot(uint64_t hash) const {
    size_t mask = words_.size() - 1, at = hash & mask;
    while (words_[at].number && words_[at].hash != hash) at = (at + 1) & mask;
    return at;
  }

  bool probe(Ngram& ngram, uint32_t length, uint32_t word) const {
    const Level& level = levels_[length];
    uint64_t key = ngram.first * 8978948897894561157u ^ (uint64_t(word) + 1) * 17894857484156487943u;
    uint64_t bucket = key % level.buckets;
    for (uint64_t left = level.buckets; left > 0; --left) {
      uint64_t at = level.start + bucket * level.stride, found = load<uint64_t>(at);
      if (found == 0) break;
      if (found == key) {
        // The sign of a probability says whether the n-gram extends left.
        float probability = load<float>(at + 8);
        bool longest = length + 1 == order_;
        ngram = {-std::fabs(probability), longest ? -0.0f : load<float>(at + 12),
                 !longest && !std::signbit(probability), key, 0};
        return true;
      }
      if (++bucket == level.buckets) bucket = 0;
    }
    return false;
  }

  // The number in `width` bits from bit `offset` of a trie's n-gram.
  uint64_t field(const Level& level, uint64_t index, uint32_t offset, uint32_t width) const {
    uint64_t bit = index * level.stride + offset;
    return load<uint64_t>(level.start + bit / 8) >> bit % 8 & ((uint64_t(1) << width) - 1);
  }

  float value(uint64_t bits, uint64_t bins) const {
    if (is_quantised()) return load<float>(bins + 4 * bits);
    uint32_t word = uint32_t(bits);
    float result;
    std::memcpy(&result, &word, sizeof result);
    return result;
  }

  uint64_t pointer(const Level& level, uint64_t index) const {
    uint64_t low = field(level, index, level.stride - level.pointer_bits, level.pointer_bits);
    if (!level.highs) return low;
    uint64_t high = std::upper_bound(level.highs + 1, level.highs_end, index) - level.highs - 1;
    return high << level.pointer_bits | low;
  }

  bool descend(Ngram& ngram, uint32_t length, uint32_t word) const {
    const Level& level = levels_[length];
    if (ngram.end > level.count) damaged();
    uint64_t at = ngram.first;
    for (uint64_t count = ngram.end - at; count > 0; count /= 2)
      at += field(level, at + count / 2, 0, word_bits_) < word ? count - count / 2 : 0;
    if (at == ngram.end || field(level, at, 0, word_bits_) != word) return false;

    bool longest = length + 1 == order_;
    // Quantised values come with the back-off first, and others with the probability first.
    uint32_t probability_at = word_bits_ + (is_quantised() && !longest ? backoff_bits_ : 0);
    uint32_t backoff_at = word_bits_ + (is_quantised() ? 0 : probability_bits_);
    float probability = value(field(level, at, probability_at, probability_bits_), level.bins);
    ngram = {-std::fabs(probability), -0.0f, false, 0, 0};
    if (longest) return true;
    uint64_t bins = level.bins + (uint64_t(4) << probability_bits_);
    ngram.backoff = value(field(level, at, backoff_at, backoff_bits_), bins);
    ngram.first = pointer(level, at), ngram.end = pointer(level, at + 1);
    ngram.extends_left = ngram.first < ngram.end;
    return true;
  }

  std::string_view bytes_;
  std::string path_;
  uint64_t offset_ = 0;
  uint32_t order_ = 0, type_ = 0, word_bits_ = 0, probability_bits_ = 31, backoff_bits_ = 32;
  float buckets_per_entry_ = 0;
  Level levels_[kMaxOrder] = {};
  std::vector<Word> words_;
};

}  // namespace nmtsmt::lm
