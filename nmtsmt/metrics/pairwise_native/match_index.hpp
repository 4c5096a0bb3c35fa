// Clipped n-gram matches of one order between all texts of a list.
//
// Each (n-gram, k-th occurrence) is a column, and each text a row of zeros and ones; the clipped
// match count of two texts is the dot product of their rows. Columns held by many texts are
// stored as bits, those held by few as lists of holders, those held by one or all not at all.
#pragma once

#include <vector>

#include "nmtsmt/metrics/pairwise_native/ngram_ids.hpp"
#include "nmtsmt/metrics/pairwise_native/popcount.hpp"

namespace nmtsmt::pairwise {

inline size_t padded(size_t texts) { return (texts + kLanes - 1) / kLanes * kLanes; }

// The columns of each text: those of text t end at ends[t].
struct Columns {
  std::vector<uint32_t> held, holder_counts;
  std::vector<size_t> ends;

  Columns(const Texts& texts, const NgramIds& ids)
      : held(texts.symbols.size()), holder_counts(ids.count(), 0) {
    constexpr uint32_t kNone = ~uint32_t{0};
    struct LastSeen {
      uint32_t text = kNone, column = 0;
    };
    std::vector<LastSeen> last(ids.count());
    // A first occurrence has the n-gram's own number; later ones are chained to it.
    std::vector<uint32_t> next_occurrence(ids.count(), kNone);
    size_t end = 0;
    for (uint32_t text = 0; text < texts.size(); ++text) {
      ids.for_each(text, [&](uint32_t id) {
        uint32_t column = id;
        if (last[id].text == text) {
          column = next_occurrence[last[id].column];
          if (column == kNone) {
            column = next_occurrence[last[id].column] = holder_counts.size();
            next_occurrence.push_back(kNone);
            holder_counts.push_back(0);
          }
        }
        last[id] = {text, column};
        ++holder_counts[column];
        held[end++] = column;
      });
      ends.push_back(end);
    }
  }
};

class MatchIndex {
 public:
  MatchIndex(const Texts& texts, const NgramIds& ids) : texts_(texts.size()) {
    const Columns columns(texts, ids);
    std::vector<Place> places = place(columns.holder_counts);
    bits_.assign(padded(texts_) * words_, 0);
    size_t at = 0;
    for (uint32_t text = 0; text < texts_; ++text) {
      uint32_t* own = bits_.data() + lane(text);
      for (; at < columns.ends[text]; ++at) {
        Place& column = places[columns.held[at]];
        if (column.mask) {
          own[column.next] |= column.mask;
        } else if (column.holders.end) {
          holders_[column.next++] = text;
          rare_.push_back(column.holders);
        }
      }
      rare_starts_.push_back(rare_.size());
    }
  }

  // Fills counts[0 .. padded(texts)) with the matches of `text`, except against itself.
  template <class Count>
  void matches(size_t text, int32_t* counts) const {
    for (size_t first = 0; first < texts_; first += kLanes) {
      Count::block(bits_.data() + lane(text), bits_.data() + lane(first), words_, counts + first);
    }
    for (size_t other = 0; other < texts_; ++other) counts[other] += held_by_all_;
    for (size_t at = rare_starts_[text]; at < rare_starts_[text + 1]; ++at) {
      const Range range = rare_[at];
      for (uint32_t holder = range.begin; holder < range.end; ++holder) ++counts[holders_[holder]];
    }
  }

 private:
  // A list of holders is cheaper than a bit when under one text in this many holds the column.
  static constexpr size_t kRareShare = 32;

  struct Range {
    uint32_t begin = 0, end = 0;
  };
  struct Place {
    uint32_t mask = 0;  // its bit, if it has one
    uint32_t next = 0;  // the offset of its word, or of its next holder
    Range holders;
  };

  std::vector<Place> place(const std::vector<uint32_t>& holder_counts) {
    std::vector<Place> places(holder_counts.size());
    uint32_t bits = 0, listed = 0;
    for (size_t column = 0; column < places.size(); ++column) {
      const uint32_t count = holder_counts[column];
      if (count == texts_) {
        ++held_by_all_;
      } else if (count > 1 && count * kRareShare > texts_) {
        places[column] = {uint32_t{1} << bits % 32, static_cast<uint32_t>(bits / 32 * kLanes), {}};
        ++bits;
      } else if (count > 1) {
        places[column] = {0, listed, {listed, listed + count}};
        listed += count;
      }
    }
    words_ = (bits + 31) / 32;
    holders_.resize(listed);
    rare_.reserve(listed);
    return places;
  }

  // Where a text's first word lies; an empty bit set has no lanes.
  size_t lane(size_t text) const {
    return words_ ? text / kLanes * kLanes * words_ + text % kLanes : 0;
  }

  size_t texts_, words_ = 0;
  int32_t held_by_all_ = 0;
  std::vector<uint32_t> bits_, holders_;
  std::vector<Range> rare_;
  std::vector<size_t> rare_starts_{0};
};

}  // namespace nmtsmt::pairwise
