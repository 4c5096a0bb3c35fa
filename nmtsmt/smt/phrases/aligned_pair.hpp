// A sentence pair with its word links.
#pragma once

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "nmtsmt/smt/counting/words.hpp"

namespace nmtsmt::phrases {

using counting::Word;

struct AlignedPair {
  std::vector<Word> source, target;
  std::vector<std::vector<int>> sources_of;  // For each target position, in ascending order.
  std::vector<std::vector<int>> targets_of;

  // Reads "i-j i-j ..." for the words already set. Returns whether there is any link.
  bool set_links(std::string_view line) {
    sources_of.assign(target.size(), {});
    targets_of.assign(source.size(), {});
    bool any = false;
    for_each_token(line, [&](std::string_view link) {
      size_t dash = link.find('-'), i, j;
      if (dash == link.npos || !parse(link.substr(0, dash), i) || !parse(link.substr(dash + 1), j))
        throw std::invalid_argument("'" + std::string(link) + "' is not a link such as 0-2");
      if (i >= source.size() || j >= target.size()) {
        throw std::invalid_argument("the link " + std::string(link) + " is outside a pair of " +
                                    std::to_string(source.size()) + " source and " +
                                    std::to_string(target.size()) + " target words");
      }
      insert(sources_of[j], int(i));
      insert(targets_of[i], int(j));
      any = true;
    });
    return any;
  }

 private:
  static bool parse(std::string_view text, size_t& number) {
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
  }

  static void insert(std::vector<int>& positions, int position) {
    auto place = std::lower_bound(positions.begin(), positions.end(), position);
    if (place == positions.end() || *place != position) positions.insert(place, position);
  }
};

}  // namespace nmtsmt::phrases
