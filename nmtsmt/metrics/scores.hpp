// BLEU and chrF, from 0 to 1, as functions of statistics in sacreBLEU's order.
#pragma once

#include <cmath>
#include <cstddef>

namespace nmtsmt {

// Statistics: hypothesis length, reference length, four match counts, four n-gram totals.
struct BleuScore {
  static constexpr size_t kOrder = 4, kSize = 10, kMatches = 2, kTotals = 6;

  // An order without matches gets sacreBLEU's "exp" smoothing.
  template <class T>
  static double score(const T* s, bool effective_order = false) {
    if (s[kMatches] == 0) return 0;
    double matches = 1, totals = 1, smoothed = 1;
    size_t orders = 0;
    for (; orders < kOrder && s[kTotals + orders] > 0; ++orders) {
      matches *= s[kMatches + orders] > 0 ? double(s[kMatches + orders]) : (smoothed /= 2);
      totals *= s[kTotals + orders];
    }
    if (orders < kOrder && !(effective_order && orders > 0)) return 0;
    double product = matches / totals;
    double mean = orders == kOrder ? std::sqrt(std::sqrt(product)) : std::pow(product, 1.0 / orders);
    return s[0] < s[1] ? mean * std::exp(1 - double(s[1]) / s[0]) : mean;
  }
};

// Statistics: hypothesis, reference and match counts for each order of character n-grams.
struct ChrfScore {
  static constexpr size_t kOrder = 6, kSize = 18;

  template <class T>
  static double score(const T* s) {
    constexpr double kBetaSquared = 4;
    double precision = 0, recall = 0, orders = 0;
    for (const T* end = s + kSize; s != end; s += 3) {
      if (s[0] <= 0 || s[1] <= 0) continue;
      precision += double(s[2]) / s[0];
      recall += double(s[2]) / s[1];
      ++orders;
    }
    if (precision + recall == 0) return 0;
    precision /= orders;
    recall /= orders;
    return (1 + kBetaSquared) * precision * recall / (kBetaSquared * precision + recall);
  }
};

// Both layouts hold the reference's length here.
constexpr size_t kReferenceLength = 1;

}  // namespace nmtsmt
