// Translation edit rate (Snover et al., 2006): greedy shifts, then edit distance. The limits and
// tie-breaks are those of sacreBLEU's version of Tercom, since the counts have to equal its own.
#include <nanobind/nanobind.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <vector>

#include "nmtsmt/core/native/numpy.hpp"
#include "nmtsmt/core/native/parallel.hpp"

namespace nb = nanobind;

namespace nmtsmt {
namespace {

using Words = std::vector<int32_t>;

constexpr int kLongestShift = 10, kFarthestShift = 50, kMostTrials = 1000, kBand = 25;
constexpr int kUnreachable = 1 << 29;

// Edit distances from hypothesis prefixes (rows) to reference prefixes, near the diagonal only.
class Distances {
 public:
  Distances(int words, const Words& reference) : reference_(reference) {
    int columns = int(reference.size()) + 1;
    double ratio = words ? double(reference.size()) / words : 1;
    int band = ratio / 2 > kBand ? int(std::ceil(ratio / 2 + kBand)) : kBand;
    rows_.push_back({0, columns, 0});
    for (int j = 0; j < columns; ++j) cells_.push_back(j);
    for (int i = 1; i <= words; ++i) {
      int diagonal = int(i * ratio), first = std::max(0, diagonal - band);
      int stop = i == words ? columns : std::min(columns, diagonal + band);
      rows_.push_back({first, stop, cells_.size()});
      cells_.resize(cells_.size() + stop - first);
    }
  }

  int at(int i, int j) const {
    const Row& row = rows_[i];
    return j < row.first || j >= row.stop ? kUnreachable : cells_[row.offset + j - row.first];
  }

  // The whole distance. The first `shared` words are those that `known` was filled for.
  int fill(const Words& hypothesis, const Distances& known, int shared) {
    for (int i = shared + 1; i <= int(hypothesis.size()); ++i) {
      const Distances& above = i == shared + 1 ? known : *this;
      const Row& row = rows_[i];
      int cost = kUnreachable;
      for (int j = row.first; j < row.stop; ++j) {
        cost = std::min({cost + 1, above.at(i - 1, j) + 1, kUnreachable});
        if (j) cost = std::min(cost, above.at(i - 1, j - 1) + (hypothesis[i - 1] != reference_[j - 1]));
        cells_[row.offset + j - row.first] = cost;
      }
    }
    return at(int(hypothesis.size()), int(reference_.size()));
  }

 private:
  struct Row {
    int first, stop;
    size_t offset;
  };
  const Words& reference_;
  std::vector<Row> rows_;
  std::vector<int> cells_;
};

// The cheapest path through filled distances. Ties prefer the diagonal, then a hypothesis word.
struct Alignment {
  Alignment(const Distances& distances, const Words& hypothesis, const Words& reference)
      : place(reference.size()), wrong(hypothesis.size(), true), missed(reference.size(), true) {
    int i = int(hypothesis.size()), j = int(reference.size());
    while (j > 0) {
      int cost = distances.at(i, j);
      bool differ = i == 0 || hypothesis[i - 1] != reference[j - 1];
      if (i > 0 && distances.at(i - 1, j - 1) + differ == cost) {
        place[--j] = --i;
        wrong[i] = missed[j] = differ;
      } else if (i > 0 && distances.at(i - 1, j) + 1 == cost) {
        --i;
      } else {
        place[--j] = i - 1;
      }
    }
  }

  std::vector<int> place;  // For each reference word, the last hypothesis word up to it, or -1.
  std::vector<bool> wrong, missed;
};

void shift(Words& words, int start, int length, int target) {
  auto at = [&](int index) { return words.begin() + std::min<size_t>(index, words.size()); };
  if (target < start) {
    std::rotate(at(target), at(start), at(start + length));
  } else {
    std::rotate(at(start), at(start + length), at(target > start + length ? target : target + length));
  }
}

int count_edits(Words hypothesis, const Words& reference) {
  const int n = int(hypothesis.size()), m = int(reference.size());
  if (n == 0 || m == 0) return n + m;
  Distances current(n, reference), trial(n, reference);
  Words shifted;
  for (int shifts = 0, trials = 0;; ++shifts) {
    int distance = current.fill(hypothesis, current, 0);
    Alignment alignment(current, hypothesis, reference);
    // The largest gain wins; then the longest span, the earliest span and the earliest target.
    std::tuple<int, int, int, int> best{0, 0, 0, 0};
    for (int start = 0; start < n; ++start) {
      int last = std::min(m - 1, start + kFarthestShift);
      for (int match = std::max(0, start - kFarthestShift); match <= last; ++match) {
        bool wrong = false, missed = false;
        for (int length = 1; length <= std::min({kLongestShift, n - start, m - match}); ++length) {
          if (hypothesis[start + length - 1] != reference[match + length - 1]) break;
          wrong |= alignment.wrong[start + length - 1];
          missed |= alignment.missed[match + length - 1];
          int place = alignment.place[match];
          if (!wrong || !missed || (start <= place && place < start + length)) continue;
          for (int word = match - 1, previous = -1; word < match + length; ++word) {
            int target = word < 0 ? 0 : alignment.place[word] + 1;
            if (target == previous) continue;
            previous = target;
            if (++trials >= kMostTrials) return shifts + distance;
            shift(shifted = hypothesis, start, length, target);
            int gain = distance - trial.fill(shifted, current, std::min(start, target));
            best = std::max(best, std::tuple(gain, length, -start, -target));
          }
        }
      }
    }
    auto [gain, length, minus_start, minus_target] = best;
    if (gain <= 0) return shifts + distance;
    shift(hypothesis, -minus_start, length, -minus_target);
  }
}

// Text t is words[offsets[t]:offsets[t + 1]]. Each pair names a hypothesis and a reference.
nb::object edits(InputArray<int32_t, 1> words, InputArray<int64_t, 1> offsets,
                 InputArray<int64_t, 2> pairs, size_t threads) {
  check_offsets(offsets, words.size());
  auto is_text = [&](int64_t text) { return text >= 0 && size_t(text) + 1 < offsets.size(); };
  if (pairs.shape(1) != 2 || !std::all_of(pairs.data(), pairs.data() + pairs.size(), is_text)) {
    throw nb::value_error("each pair must name two of the texts");
  }
  auto text = [&](int64_t t) { return Words(words.data() + offsets(t), words.data() + offsets(t + 1)); };
  std::vector<int32_t> counts(pairs.shape(0));
  {
    nb::gil_scoped_release released;
    parallel_for(counts.size(), threads, [&](size_t pair, size_t) {
      counts[pair] = count_edits(text(pairs(pair, 0)), text(pairs(pair, 1)));
    });
  }
  return to_numpy(std::move(counts));
}

}  // namespace
}  // namespace nmtsmt

NB_MODULE(_ter, module) { module.def("edits", &nmtsmt::edits); }
