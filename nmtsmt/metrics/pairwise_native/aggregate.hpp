// Reference aggregation: each text is scored once, against the list's mean n-gram counts.
#pragma once

#include <array>
#include <vector>

#include "nmtsmt/metrics/pairwise_native/formulas.hpp"

namespace nmtsmt::pairwise {

// Text t has votes[t] in the mean, of which withheld[t] are left out when it is itself scored.
template <class Metric>
void aggregate(const Texts& texts, const double* votes, const double* withheld, double* scores) {
  constexpr size_t kOrders = Metric::kOrders;
  const size_t size = texts.size();
  double all_votes = 0;
  for (size_t text = 0; text < size; ++text) all_votes += votes[text];

  // The mean of a count, given its weighted sum and its value in the text being scored.
  auto mean = [&](double sum, size_t text, double own) {
    double rest = sum - withheld[text] * own, voters = all_votes - withheld[text];
    return rest > 1e-12 * sum && voters > 0 ? rest / voters : 0;  // rounding is not a match
  };

  std::vector<std::array<double, kOrders>> matches(size);
  std::vector<Totals<kOrders>> references(size);
  NgramIds ids(texts);
  for (size_t order = 0; order < kOrders; ++order) {
    ids.next_order();
    std::vector<double> sums(ids.count(), 0), own(ids.count(), 0);
    double total = 0;
    for (size_t text = 0; text < size; ++text) {
      ids.for_each(text, [&](uint32_t id) { sums[id] += votes[text]; });
      total += votes[text] * texts.ngrams(text, order + 1);
    }
    for (size_t text = 0; text < size; ++text) {
      ids.for_each(text, [&](uint32_t id) { ++own[id]; });
      ids.for_each(text, [&](uint32_t id) {
        matches[text][order] += std::min(own[id], mean(sums[id], text, own[id]));
        own[id] = 0;
      });
      references[text].set(order, mean(total, text, texts.ngrams(text, order + 1)));
    }
  }
  for (size_t text = 0; text < size; ++text) {
    const auto& reference = references[text];
    scores[text] = Metric::score(
        totals_of<Metric>(texts, text), [&](size_t order) { return matches[text][order]; },
        [&](size_t order) { return reference.inverses[order]; }, reference.orders,
        reference.ngrams[0]);
  }
}

}  // namespace nmtsmt::pairwise
