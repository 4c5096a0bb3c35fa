// The words of a phrase pair, and the word alignment between them as a phrase table writes it.
#pragma once

#include <charconv>
#include <cstdint>
#include <vector>

#include "nmtsmt/core/native/tokens.hpp"

namespace nmtsmt::decoding {

// A view of consecutive tokens.
struct Words {
  const std::string_view* first;
  uint32_t size;
  std::string_view operator[](size_t i) const { return first[i]; }
};

struct Link {
  uint32_t source, target;
};

// Reads "0-0 1-2". False if the text is not that, or a link lies outside the pair.
inline bool read_links(std::string_view text, size_t sources, size_t targets,
                       std::vector<Link>& links) {
  links.clear();
  for (std::string_view token; !(token = take_token(text)).empty();) {
    const char* end = token.data() + token.size();
    Link link{UINT32_MAX, UINT32_MAX};
    const char* dash = std::from_chars(token.data(), end, link.source).ptr;
    if (dash == end || *dash != '-' || std::from_chars(dash + 1, end, link.target).ptr != end ||
        link.source >= sources || link.target >= targets)
      return false;
    links.push_back(link);
  }
  return true;
}

}  // namespace nmtsmt::decoding
