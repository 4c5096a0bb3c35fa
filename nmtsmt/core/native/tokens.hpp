// The tokens of a line. Only spaces and tabs separate them.
#pragma once

#include <string_view>

namespace nmtsmt {

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }

// Removes and returns the first token; an empty one means that none is left.
inline std::string_view take_token(std::string_view& text) {
  size_t start = 0;
  while (start < text.size() && is_blank(text[start])) ++start;
  size_t end = start;
  while (end < text.size() && !is_blank(text[end])) ++end;
  std::string_view token = text.substr(start, end - start);
  text.remove_prefix(end);
  return token;
}

template <class Visit>
void for_each_token(std::string_view text, Visit&& visit) {
  for (std::string_view token; !(token = take_token(text)).empty();) visit(token);
}

}  // namespace nmtsmt
