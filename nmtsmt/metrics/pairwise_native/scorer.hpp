// Scores one text against every text of its list. Memory is linear in the length of the list.
#pragma once

#include <vector>

#include "nmtsmt/metrics/pairwise_native/formulas.hpp"
#include "nmtsmt/metrics/pairwise_native/match_index.hpp"

namespace nmtsmt::pairwise {

enum class Instructions { portable, avx2, avx512 };

// What this processor can run, fastest last.
inline std::vector<Instructions> supported_instructions() {
  std::vector<Instructions> supported{Instructions::portable};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) supported.push_back(Instructions::avx2);
  if (__builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("avx512vl")) {
    supported.push_back(Instructions::avx512);
  }
#endif
  return supported;
}

template <class Metric>
class Scorer {
 public:
  Scorer(const Texts& texts, Instructions instructions)
      : instructions_(instructions), size_(texts.size()), inverses_(kOrders * size_) {
    NgramIds ids(texts);
    for (size_t order = 0; order < kOrders; ++order) {
      ids.next_order();
      indexes_.emplace_back(texts, ids);
    }
    for (size_t text = 0; text < size_; ++text) {
      const auto& totals = totals_.emplace_back(totals_of<Metric>(texts, text));
      orders_.push_back(totals.orders);
      lengths_.push_back(totals.ngrams[0]);
      for (size_t order = 0; order < kOrders; ++order) {
        inverses_[order * size_ + text] = totals.inverses[order];
      }
    }
  }

  // Room for the match counts of one row; each thread needs its own.
  std::vector<int32_t> workspace() const { return std::vector<int32_t>(kOrders * padded(size_)); }

  void row(size_t text, std::vector<int32_t>& workspace, double* scores) const {
#if defined(__x86_64__)
    if (instructions_ == Instructions::avx512) return row_avx512(text, workspace.data(), scores);
    if (instructions_ == Instructions::avx2) return row_avx2(text, workspace.data(), scores);
#endif
    row_with<PortableCount>(text, workspace.data(), scores);
  }

 private:
  static constexpr size_t kOrders = Metric::kOrders;

  template <class Count>
  void row_with(size_t text, int32_t* counts, double* __restrict scores) const {
    const Totals<kOrders> hypothesis = totals_[text];
    const size_t stride = padded(size_);
    for (size_t order = 0; order < kOrders; ++order) {
      indexes_[order].template matches<Count>(text, counts + order * stride);
      counts[order * stride + text] = static_cast<int32_t>(hypothesis.ngrams[order]);
    }
    for (size_t other = 0; other < size_; ++other) {
      scores[other] = Metric::score(
          hypothesis, [&](size_t order) -> double { return counts[order * stride + other]; },
          [&](size_t order) { return inverses_[order * size_ + other]; }, orders_[other],
          lengths_[other]);
    }
  }

#if defined(__x86_64__)
  // Flattening compiles the whole of row_with anew for each instruction set.
  [[gnu::target("avx2"), gnu::flatten]] void row_avx2(size_t text, int32_t* counts,
                                                      double* scores) const {
    row_with<Avx2Count>(text, counts, scores);
  }
  [[gnu::target("avx512vpopcntdq,avx512vl"), gnu::flatten]] void row_avx512(
      size_t text, int32_t* counts, double* scores) const {
    row_with<PortableCount>(text, counts, scores);
  }
#endif

  [[maybe_unused]] Instructions instructions_;
  size_t size_;
  std::vector<MatchIndex> indexes_;
  std::vector<Totals<kOrders>> totals_;
  std::vector<double> inverses_, orders_, lengths_;  // by column, for vector loads
};

}  // namespace nmtsmt::pairwise
