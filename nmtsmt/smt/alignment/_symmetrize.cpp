// The grow-diag-final-and heuristic, visiting links in the order that gives Moses' result.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <set>
#include <stdexcept>

namespace {

constexpr int kNeighbours[8][2] = {{-1, 0},  {0, -1}, {1, 0},  {0, 1},
                                   {-1, -1}, {-1, 1}, {1, -1}, {1, 1}};

std::string grow_diag_final_and(std::vector<int> target_picks, std::vector<int> source_picks) {
  const int targets = int(target_picks.size()), sources = int(source_picks.size());
  auto count_from_zero = [](std::vector<int>& picks, int others) {
    for (int& pick : picks) {
      if (pick < 0 || pick > others) throw std::invalid_argument("a link points past the sentence");
      --pick;
    }
  };
  count_from_zero(target_picks, sources);
  count_from_zero(source_picks, targets);

  std::set<std::pair<int, int>> links;  // (target, source)
  std::vector<bool> target_linked(targets), source_linked(sources);
  auto link = [&](int target, int source) {
    links.emplace(target, source);
    target_linked[target] = source_linked[source] = true;
  };

  for (int target = 0; target < targets; ++target) {
    int source = target_picks[target];
    if (source >= 0 && source_picks[source] == target) link(target, source);
  }
  for (size_t before = 0; before != links.size();) {
    before = links.size();
    for (auto& grown : links) {  // Also reaches the links that it inserts further on.
      for (auto [down, across] : kNeighbours) {
        int target = grown.first + down, source = grown.second + across;
        if (target < 0 || target >= targets || source < 0 || source >= sources) continue;
        bool in_union = target_picks[target] == source || source_picks[source] == target;
        if (in_union && !(target_linked[target] && source_linked[source])) link(target, source);
      }
    }
  }
  auto link_if_free = [&](int target, int source) {
    if (target >= 0 && source >= 0 && !target_linked[target] && !source_linked[source])
      link(target, source);
  };
  for (int target = 0; target < targets; ++target) link_if_free(target, target_picks[target]);
  for (int source = 0; source < sources; ++source) link_if_free(source_picks[source], source);

  std::string line;
  for (auto [target, source] : links)
    line += (line.empty() ? "" : " ") + std::to_string(source) + "-" + std::to_string(target);
  return line;
}

}  // namespace

NB_MODULE(_symmetrize, module) { module.def("grow_diag_final_and", &grow_diag_final_and); }
