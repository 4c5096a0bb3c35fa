// The text of the phrase table and of the reordering table.
#pragma once

#include <numeric>

#include "nmtsmt/smt/phrases/scoring.hpp"

namespace nmtsmt::phrases {

// Ranks words so that sorting by rank puts the tables' lines in byte order, which Moses' table
// compilers require. kNoWord is spelt as the field separator, and ranks like any other word.
struct WordOrder {
  explicit WordOrder(const counting::Words& words) : ranks(words.size()) {
    std::vector<std::pair<std::string, Word>> sorted;
    for (Word id = 0; id < words.size(); ++id)
      sorted.emplace_back(std::string(words[id]) + ' ', id);
    std::sort(sorted.begin(), sorted.end());
    for (auto& [spelling, id] : sorted) {
      ranks[id] = Word(spellings.size());
      spellings.push_back(std::move(spelling));
    }
  }

  std::string_view take_phrase(std::string_view& record) const {
    return take_through(record, ranks[kNoWord]);
  }

  std::vector<Word> ranks;             // By id.
  std::vector<std::string> spellings;  // By rank, each with a space after it.
};

// Prints six significant digits. Most scores are ratios of small counts, so they are remembered.
class ScorePrinter {
 public:
  static void print(std::string& text, double score) {
    counting::print(text, score, std::chars_format::general, 6);
    text += ' ';
  }

  void print_ratio(std::string& text, uint64_t numerator, uint64_t denominator) {
    double ratio = double(numerator) / double(denominator);
    if (denominator >= kSmall) return print(text, ratio);
    std::string& known = ratios_[denominator * kSmall + numerator];
    if (known.empty()) print(known, ratio);
    text += known;
  }

  // The logarithm of this score is minus one over the root of the count.
  void print_rarity(std::string& text, uint64_t count) {
    auto score = [count] { return std::exp(-1 / std::sqrt(double(count))); };
    if (count >= kSmall) return print(text, score());
    if (rarities_[count].empty()) print(rarities_[count], score());
    text += rarities_[count];
  }

 private:
  static constexpr size_t kSmall = 64;
  std::vector<std::string> ratios_{kSmall * kSmall}, rarities_{kSmall};
};

struct TableLines {
  std::string phrases, reordering;
  size_t count;
};

// Takes the sorted, scored pairs of whole source phrases.
inline TableLines format_tables(const Block& pairs, const WordOrder& order, bool count_scores) {
  TableLines lines{{}, {}, pairs.size()};
  ScorePrinter scores;
  auto split = [&](std::string_view record) {
    size_t size = order.take_phrase(record).size();
    size += order.take_phrase(record).size();
    return std::pair(size, PairStatistics::from(record));
  };
  uint64_t source_count = 0;
  for (size_t i = 0, end_of_source = 0; i < pairs.size(); ++i) {
    if (i == end_of_source) {
      std::string_view record = pairs[i];
      end_of_source = pairs.end_of(order.take_phrase(record), i);
      source_count = 0;
      for (size_t k = i; k < end_of_source; ++k) source_count += split(pairs[k]).second.count;
    }
    auto [phrase_bytes, pair] = split(pairs[i]);
    std::string& text = lines.phrases;
    size_t start = text.size();
    for (auto rest = pairs[i].substr(0, phrase_bytes); !rest.empty();)
      text += order.spellings[take_number(rest)];

    lines.reordering.append(text, start);
    for (auto& direction : pair.orientations) {
      // Each orientation's count is smoothed by a half.
      for (uint64_t times : direction)
        scores.print_ratio(lines.reordering, 2 * times + 1, 2 * pair.count + kOrientations);
    }
    lines.reordering.back() = '\n';

    scores.print_ratio(text, pair.count, pair.target_count);
    scores.print(text, pair.lexical_weights[kSource]);
    scores.print_ratio(text, pair.count, source_count);
    scores.print(text, pair.lexical_weights[kTarget]);
    if (count_scores) {
      text += pair.count == 1 ? "0.367879 " : "1 ";  // Its logarithm is -1 or 0.
      for (uint64_t count : {pair.count, source_count, pair.target_count})
        scores.print_rarity(text, count);
    }
    text += "|||";
    for (char link : pair.links) {
      counting::print(text += ' ', link_position(link, kSource));
      counting::print(text += '-', link_position(link, kTarget));
    }
    text += " |||";
    for (uint64_t count : {pair.target_count, source_count, pair.count})
      counting::print(text += ' ', count);
    text += " ||| |||\n";
  }
  return lines;
}

}  // namespace nmtsmt::phrases
