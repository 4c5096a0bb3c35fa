// sacreBLEU's sentence scores, from n-gram totals and matches. Both may be fractions.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "nmtsmt/metrics/pairwise_native/ngram_ids.hpp"

namespace nmtsmt::pairwise {

// What a score needs to know of one text. kOrders is the longest n-gram.
template <size_t kOrders>
struct Totals {
  std::array<double, kOrders> ngrams{}, inverses{};  // an inverse is 0 where there is no n-gram
  double orders = 0;                                 // how many orders have an n-gram

  void set(size_t order, double count) {
    ngrams[order] = count;
    inverses[order] = count > 0 ? 1 / count : 0;
    orders += count > 0;
  }
};

// chrF2: character 6-grams without white space, averaged over the orders that both texts have.
struct Chrf {
  static constexpr size_t kOrders = 6;
  static constexpr auto split = characters;

  // Free of branches, so that a loop over references is vectorised.
  template <class Matches, class Inverses>
  static double score(const Totals<kOrders>& hypothesis, Matches matches, Inverses inverses,
                      double reference_orders, double /*reference_length*/) {
    constexpr double kBetaSquared = 4, kAgainstZero = 1e-300;
    double precision = 0, recall = 0;
    for (size_t order = 0; order < kOrders; ++order) {
      precision += matches(order) * hypothesis.inverses[order];
      recall += matches(order) * inverses(order);
    }
    double orders = hypothesis.orders < reference_orders ? hypothesis.orders : reference_orders;
    return 100 * (1 + kBetaSquared) * precision * recall /
           ((kBetaSquared * precision + recall) * orders + kAgainstZero);
  }
};

// BLEU with exponential smoothing and effective order, as sacrebleu.sentence_bleu has it.
struct Bleu {
  static constexpr size_t kOrders = 4;
  static constexpr auto split = words;

  template <class Matches, class Inverses>
  static double score(const Totals<kOrders>& hypothesis, Matches matches, Inverses,
                      double /*reference_orders*/, double reference_length) {
    if (matches(0) == 0) return 0;
    double product = 1, smoothed = 1;
    for (size_t order = 0; order < hypothesis.orders; ++order) {
      product *= (matches(order) > 0 ? matches(order) : smoothed /= 2) * hypothesis.inverses[order];
    }
    double mean = hypothesis.orders == kOrders ? std::sqrt(std::sqrt(product))
                                               : std::pow(product, 1 / hypothesis.orders);
    double length = hypothesis.ngrams[0];
    return 100 * mean * (length < reference_length ? std::exp(1 - reference_length / length) : 1);
  }
};

struct Bleu13a : Bleu {
  static constexpr auto split = words_13a;
};

template <class Metric>
Totals<Metric::kOrders> totals_of(const Texts& texts, size_t text) {
  Totals<Metric::kOrders> totals;
  for (size_t order = 0; order < Metric::kOrders; ++order) {
    totals.set(order, texts.ngrams(text, order + 1));
  }
  return totals;
}

}  // namespace nmtsmt::pairwise
