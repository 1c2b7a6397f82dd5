#include <bndbm/io/bayes.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/directed/bayes/graph.h"
#include "src/io/bayes/tokens.h"
#include "src/storage/file.h"

namespace bndbm {
namespace {

std::string bif_word(const std::string& name) {
  TORCH_CHECK(name.find('"') == std::string::npos, "write_bif: BIF cannot hold the quote in ",
              name);
  const bool is_plain =
      !name.empty() && name[0] != '/' && name.find_first_of(kBifDelimiters) == std::string::npos;
  return is_plain ? name : '"' + name + '"';
}

std::string bif_words(const std::vector<std::string>& names) {
  return fmt::format("{}", fmt::join(c10::fmap(names, bif_word), ", "));
}

std::string probability_block(const BayesianNetwork& network, int64_t index) {
  const Variable& variable = network.variables()[index];
  const bool is_root = variable.parents.empty();
  std::string text = fmt::format("probability ( {}{}{} ) {{\n", bif_word(variable.name),
                                 is_root ? "" : " | ", bif_words(variable.parents));
  const int64_t states = std::ssize(variable.states);
  for (int64_t row = 0; row < variable.table.numel() / states; ++row) {
    const double* first = variable.table.const_data_ptr<double>() + row * states;
    text += fmt::format(
        "  {} {};\n", is_root ? "table" : "(" + bif_words(parent_states(network, index, row)) + ")",
        fmt::join(first, first + states, ", "));
  }
  return text + "}\n";
}

}  // namespace

void write_bif(const BayesianNetwork& network, const std::filesystem::path& path) {
  std::string text = fmt::format("network {} {{\n}}\n", bif_word(network.name()));
  for (const Variable& variable : network.variables()) {
    text +=
        fmt::format("variable {} {{\n  type discrete [ {} ] {{ {} }};\n}}\n",
                    bif_word(variable.name), variable.states.size(), bif_words(variable.states));
  }
  for (int64_t index = 0; index < std::ssize(network.variables()); ++index) {
    text += probability_block(network, index);
  }
  write_file(path, text);
}

}  // namespace bndbm
