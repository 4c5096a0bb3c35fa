// What the input says of one sentence: translations for some spans, and limits on reordering.
#pragma once

#include <string>
#include <tuple>

#include "nmtsmt/smt/decoding/containers.hpp"

namespace nmtsmt::decoding {

enum class MarkMode {
  kExclusive,   // No table entry may touch a marked span.
  kInclusive,   // Table entries compete with the marks.
  kConstraint,  // A table entry must hold each span that it touches, and a translation of it.
};

struct Mark {
  Span span;
  std::string text;
  float score;  // The logarithm of its probability.

  static bool before(const Mark& a, const Mark& b) {
    return std::tie(a.span.start, a.span.end) < std::tie(b.span.start, b.span.end);
  }
};

inline bool overlap(Span a, Span b) { return a.start < b.end && b.start < a.end; }

// All positions must lie within the sentence.
class Markup {
 public:
  // A wall is named by the position of the word after it.
  Markup(MarkMode mode, std::vector<Mark> marks, const std::vector<int>& walls,
         const std::vector<Span>& zones)
      : mode(mode), marks(std::move(marks)) {
    std::stable_sort(this->marks.begin(), this->marks.end(), Mark::before);
    for (Span span : zones) zones_.push_back({span, {}});
    // A wall inside zones holds only within the smallest of them.
    for (int wall : walls) {
      Zone* owner = nullptr;
      for (Zone& zone : zones_)
        if (zone.span.start < wall && wall < zone.span.end &&
            (!owner || zone.span.size() < owner->span.size()))
          owner = &zone;
      (owner ? owner->walls : walls_).push_back(wall);
    }
  }

  MarkMode mode;
  std::vector<Mark> marks;  // In order of their spans.

  bool limits_reordering() const { return !walls_.empty() || !zones_.empty(); }

  // Whether marks of different spans share a word.
  bool is_tangled() const {
    auto clash = [](const Mark& a, const Mark& b) {
      return Mark::before(a, b) && overlap(a.span, b.span);
    };
    return std::adjacent_find(marks.begin(), marks.end(), clash) != marks.end();
  }

  // Whether `span` may be translated next. `reach` is the distortion limit.
  bool allows(const Coverages& coverages, uint32_t coverage, int first_gap, Span span,
              int reach) const {
    if (passes_wall(walls_, first_gap, span)) return false;
    for (const auto& [zone, walls] : zones_) {
      int gap = coverages.next(coverage, false, zone.start, zone.end);
      if (gap == zone.end) continue;
      if (!overlap(span, zone)) {
        if (coverages.next(coverage, true, zone.start, zone.end) < zone.end) return false;
        continue;
      }
      // The zone must be finished first, and the jump back from its end stay within the limit.
      if (span.start > first_gap && zone.end - first_gap > reach) return false;
      if (span.start > gap && (span.end > zone.end || passes_wall(walls, gap, span))) return false;
    }
    return true;
  }

 private:
  struct Zone {
    Span span;
    std::vector<int> walls;
  };

  // Whether `span` leaves the word `gap` behind a wall. A phrase that starts there may span one.
  static bool passes_wall(const std::vector<int>& walls, int gap, Span span) {
    auto between = [&](int wall) { return gap < wall && wall < span.end; };
    return span.start > gap && std::any_of(walls.begin(), walls.end(), between);
  }

  std::vector<int> walls_;
  std::vector<Zone> zones_;
};

}  // namespace nmtsmt::decoding
