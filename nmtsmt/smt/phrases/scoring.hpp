// Gathers the occurrences of each phrase pair into one record with all that its table lines need.
#pragma once

#include "nmtsmt/smt/phrases/extraction.hpp"
#include "nmtsmt/smt/phrases/lexicon.hpp"

namespace nmtsmt::phrases {

using counting::Block;

// An occurrence: target words, kNoWord, source words, kNoWord, links, one byte of orientations.
inline void encode_occurrence(Bytes& record, const AlignedPair& pair, Span source, Span target,
                              Orientation previous, Orientation next) {
  record.clear();
  for (int j = target.first; j <= target.last; ++j) put_number(record, pair.target[j]);
  put_number(record, kNoWord);
  for (int i = source.first; i <= source.last; ++i) put_number(record, pair.source[i]);
  put_number(record, kNoWord);
  for (int j = target.first; j <= target.last; ++j)
    for (int i : pair.sources_of[j])
      record.push_back(pack_link(i - source.first, j - target.first));
  record.push_back(char(previous * kOrientations + next));
}

// What follows the two phrases in a scored pair's record.
struct PairStatistics {
  uint64_t count = 0, target_count = 0;
  std::array<std::array<uint64_t, kOrientations>, 2> orientations{};  // Previous, then next.
  std::array<float, 2> lexical_weights{};                             // By predicted side.
  std::string_view links;

  void put(Bytes& record) const {
    put_number(record, count);
    put_number(record, target_count);
    for (auto& direction : orientations)
      for (uint64_t times : direction) put_number(record, times);
    for (float weight : lexical_weights) put_float(record, weight);
    record.append(links);
  }

  static PairStatistics from(std::string_view record) {
    PairStatistics pair;
    pair.count = take_number(record);
    pair.target_count = take_number(record);
    for (auto& direction : pair.orientations)
      for (uint64_t& times : direction) times = take_number(record);
    for (float& weight : pair.lexical_weights) weight = take_float(record);
    pair.links = record;
    return pair;
  }
};

// The ways in which one phrase pair was linked inside, with their counts.
using LinkVariants = std::vector<std::pair<std::string_view, uint64_t>>;

// Moses breaks ties by the greatest list of link sets, a set for each predicted word.
inline std::string_view most_frequent(const LinkVariants& variants, Side predicted) {
  auto link_sets = [&](std::string_view links) {
    std::array<std::string, kLongestPhrase> sets;
    for (char link : links)
      sets[link_position(link, predicted)] += char(link_position(link, other(predicted)));
    return sets;
  };
  return std::max_element(variants.begin(), variants.end(), [&](auto& a, auto& b) {
           return a.second != b.second ? a.second < b.second
                                       : link_sets(a.first) < link_sets(b.first);
         })->first;
}

// Takes sorted occurrences of whole target phrases. Returns for each distinct pair: the source
// phrase and the target phrase as `ranks` of their words and of kNoWord, then PairStatistics.
inline Block score_pairs(const Block& occurrences, const Lexicon& lexicon,
                         const std::vector<Word>& ranks) {
  Block scored;
  Bytes record;
  std::array<std::vector<Word>, 2> words;
  LinkVariants variants;
  uint64_t target_count = 0;
  for (size_t first = 0, end, end_of_target = 0; first < occurrences.size(); first = end) {
    std::string_view rest = occurrences[first];
    if (first == end_of_target) {
      std::string_view copy = rest;
      end_of_target = occurrences.end_of(take_through(copy, kNoWord), first);
      target_count = 0;
      for (size_t i = first; i < end_of_target; ++i) target_count += occurrences.count(i);
    }
    for (Side side : {kTarget, kSource}) {
      words[side].clear();
      while (Word word = Word(take_number(rest))) words[side].push_back(word);
    }
    size_t phrase_bytes = occurrences[first].size() - rest.size();
    end = occurrences.end_of(occurrences[first].substr(0, phrase_bytes), first);

    PairStatistics pair;
    pair.target_count = target_count;
    variants.clear();
    for (size_t i = first; i < end; ++i) {
      std::string_view links = occurrences[i].substr(phrase_bytes);
      uint64_t count = occurrences.count(i);
      pair.count += count;
      pair.orientations[0][links.back() / kOrientations] += count;
      pair.orientations[1][links.back() % kOrientations] += count;
      links.remove_suffix(1);
      auto seen = std::find_if(variants.rbegin(), variants.rend(),
                               [&](auto& variant) { return variant.first == links; });
      (seen == variants.rend() ? variants.emplace_back(links, 0) : *seen).second += count;
    }
    record.clear();
    for (Side side : {kSource, kTarget}) {
      pair.links = most_frequent(variants, side);  // The table shows the target's choice.
      pair.lexical_weights[side] = float(lexicon.phrase_weight(words, pair.links, side));
      for (Word word : words[side]) put_number(record, ranks[word]);
      put_number(record, ranks[kNoWord]);
    }
    pair.put(record);
    scored.add(record);
  }
  return scored;
}

}  // namespace nmtsmt::phrases
