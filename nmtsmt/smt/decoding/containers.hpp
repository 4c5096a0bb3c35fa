// Small containers that the searches reuse from sentence to sentence, to avoid allocating.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <vector>

#include "nmtsmt/core/native/text_hash.hpp"

namespace nmtsmt::decoding {

constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Holds trivially destructible objects until it is cleared.
class Arena {
 public:
  template <class T>
  T* make(size_t count = 1) {
    size_t bytes = (count * sizeof(T) + 7) / 8 * 8;
    if (bytes > left_) next_block(bytes);
    T* objects = reinterpret_cast<T*>(next_);
    next_ += bytes, left_ -= bytes, used_ += bytes;
    std::uninitialized_value_construct_n(objects, count);
    return objects;
  }

  template <class T>
  T* copy(const T* from, size_t count) {
    T* objects = make<T>(count);
    std::copy_n(from, count, objects);
    return objects;
  }

  size_t used() const { return used_; }
  void clear() { large_.clear(), blocks_used_ = left_ = used_ = 0; }

 private:
  static constexpr size_t kBlockBytes = 1 << 16;

  void next_block(size_t bytes) {
    left_ = std::max(bytes, kBlockBytes);
    if (bytes > kBlockBytes) {
      next_ = large_.emplace_back(new char[bytes]).get();
      return;
    }
    if (blocks_used_ == blocks_.size()) blocks_.emplace_back(new char[kBlockBytes]);
    next_ = blocks_[blocks_used_++].get();
  }

  std::vector<std::unique_ptr<char[]>> blocks_, large_;  // Only the former are reused.
  char* next_ = nullptr;
  size_t blocks_used_ = 0, left_ = 0, used_ = 0;
};

// Maps well-mixed 64-bit hashes to values. Clearing takes constant time.
template <class Value>
class HashMap {
 public:
  // The key's value, valid until the next insertion, and whether it is new and so needs setting.
  [[gnu::always_inline]] std::pair<Value*, bool> insert(uint64_t key) {
    if (2 * (size_ + 1) > slots_.size()) grow();
    Slot& slot = locate(key);
    if (slot.generation == generation_) return {&slot.value, false};
    slot.key = key, slot.generation = generation_, ++size_;
    return {&slot.value, true};
  }

  void clear() {
    size_ = 0;
    if (++generation_ == 0) *this = HashMap();
  }

 private:
  struct Slot {
    uint64_t key;
    uint32_t generation;
    Value value;
  };

  Slot& locate(uint64_t key) {
    size_t mask = slots_.size() - 1, at = key & mask;
    while (slots_[at].generation == generation_ && slots_[at].key != key) at = (at + 1) & mask;
    return slots_[at];
  }

  [[gnu::noinline]] void grow() {
    std::vector<Slot> old(std::max<size_t>(64, 2 * slots_.size()));
    old.swap(slots_);
    for (const Slot& slot : old)
      if (slot.generation == generation_) locate(slot.key) = slot;
  }

  std::vector<Slot> slots_;
  size_t size_ = 0;
  uint32_t generation_ = 1;
};

// The lowest of the `limit` highest scores seen; minus infinity until there are that many.
class Cutoff {
 public:
  void reset(size_t limit) { limit_ = limit, heap_.clear(), value_ = -kInfinity; }
  double value() const { return value_; }

  void add(double score) {
    if (heap_.size() < limit_) {
      heap_.push_back(score);
      if (heap_.size() < limit_) return;
      std::make_heap(heap_.begin(), heap_.end(), std::greater<>());
    } else if (score > value_) {
      size_t hole = 0;
      for (size_t child; (child = 2 * hole + 1) < limit_; hole = child) {
        child += child + 1 < limit_ && heap_[child + 1] < heap_[child];
        if (heap_[child] >= score) break;
        heap_[hole] = heap_[child];
      }
      heap_[hole] = score;
    }
    value_ = heap_[0];
  }

 private:
  std::vector<double> heap_;
  size_t limit_ = 1;
  double value_ = -kInfinity;
};

// Something that has a number. The highest rank comes first, and then the lowest number.
struct Ranked {
  double rank;
  uint32_t number;

  bool operator<(const Ranked& other) const {
    return rank != other.rank ? rank > other.rank : number < other.number;
  }
};

// Sorts by dealing into as many buckets as there are items. Ranks spread evenly enough for that to
// leave few comparisons, each of which is a branch that cannot be predicted.
class RankSorter {
 public:
  using Iterator = std::vector<Ranked>::iterator;

  void sort(Iterator first, Iterator end) {
    const size_t size = end - first;
    double highest = -kInfinity, lowest = kInfinity, sum = 0;
    for (auto item = first; item != end; ++item) {
      highest = std::max(highest, item->rank), lowest = std::min(lowest, item->rank);
      sum += item->rank;
    }
    const double scale = double(size) / (highest - lowest);
    if (size < 16 || !std::isfinite(sum + scale)) return std::sort(first, end);
    auto bucket = [&](const Ranked& item) { return int64_t((highest - item.rank) * scale); };
    items_.assign(first, end);
    ends_.assign(size + 2, 0);
    for (const Ranked& item : items_) ++ends_[bucket(item) + 1];
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    for (const Ranked& item : items_) first[ends_[bucket(item)]++] = item;
    for (uint32_t i = 0, start = 0; i <= size; start = ends_[i++])
      if (ends_[i] - start > 1) std::sort(first + start, first + ends_[i]);
  }

 private:
  std::vector<Ranked> items_;
  std::vector<uint32_t> ends_;
};

// Source positions from `start` up to, but not including, `end`.
struct Span {
  uint16_t start = 0, end = 0;
  int size() const { return end - start; }
};

// Sets of source positions, as bits, for sentences of any length. A set is named by its number.
class Coverages {
 public:
  // Leaves only set 0, which is empty.
  void reset(size_t length) {
    stride_ = length / 64 + 1;
    bits_.assign(stride_, 0);
    hashes_.assign(1, 0);
    while (prefix_hashes_.size() <= length)
      prefix_hashes_.push_back(prefix_hashes_.back() ^ scramble(prefix_hashes_.size()));
  }

  // A new set: `set` and `span`, which must not overlap.
  uint32_t add(uint32_t set, Span span) {
    size_t start = bits_.size();
    bits_.resize(start + stride_);
    std::copy_n(&bits_[set * stride_], stride_, &bits_[start]);
    for (int i = span.start; i < span.end; ++i) bits_[start + i / 64] |= uint64_t(1) << i % 64;
    hashes_.push_back(hash_with(set, span));
    return uint32_t(hashes_.size() - 1);
  }

  uint64_t hash_with(uint32_t set, Span span) const {
    return hashes_[set] ^ prefix_hashes_[span.start] ^ prefix_hashes_[span.end];
  }

  bool has(uint32_t set, int position) const {
    return bits_[set * stride_ + position / 64] >> position % 64 & 1;
  }

  // The first position from `from` on that is in the set (or is not), and at most `limit`.
  int next(uint32_t set, bool covered, int from, int limit) const {
    for (; from < limit; from = (from / 64 + 1) * 64) {
      uint64_t word = bits_[set * stride_ + from / 64];
      if (uint64_t rest = (covered ? word : ~word) >> from % 64)
        return std::min(limit, from + __builtin_ctzll(rest));
    }
    return limit;
  }

 private:
  size_t stride_ = 1;
  std::vector<uint64_t> bits_, hashes_, prefix_hashes_{0};
};

}  // namespace nmtsmt::decoding
