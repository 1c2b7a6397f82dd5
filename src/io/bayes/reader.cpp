#include <ATen/ATen.h>
#include <bndbm/io/bayes.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "src/directed/bayes/graph.h"
#include "src/io/bayes/tokens.h"
#include "src/storage/file.h"

namespace bndbm {
namespace {

// A `default` row lets a short file ask for tables of any size.
constexpr int64_t kMostBifProbabilities = int64_t{1} << 26;

class BifReader {
 public:
  explicit BifReader(std::string_view text) : tokens_(text) {}

  BayesianNetwork read() {
    while (!tokens_.at_end()) {
      if (tokens_.accept("network")) {
        name_ = fmt::format("{}", fmt::join(tokens_.list().words, " "));
        tokens_.expect("{");
      } else if (tokens_.accept("probability")) {
        read_probability();
      } else {
        tokens_.expect("variable");
        read_variable();
      }
      tokens_.skip_properties();
      tokens_.expect("}");
      tokens_.accept(";");
    }
    for (const Variable& variable : variables_) {
      TORCH_CHECK(variable.table.defined(), "the variable '", variable.name,
                  "' has no probability block; is the file cut off?");
    }
    return BayesianNetwork(variables_, name_);
  }

 private:
  void read_variable() {
    Variable& variable = variables_.emplace_back();
    variable.name = fmt::format("{}", fmt::join(tokens_.list().words, " "));
    tokens_.require(places_.emplace(variable.name, variables_.size() - 1).second, "the variable '",
                    variable.name, "' is declared twice");
    tokens_.expect("{");
    tokens_.skip_properties();
    for (const char* token : {"type", "discrete", "["}) {
      tokens_.expect(token);
    }
    const std::vector<double> count = numbers(1, "the count of states");
    tokens_.expect("]");
    tokens_.expect("{");
    variable.states = tokens_.states().of_size(static_cast<size_t>(std::clamp(count[0], 0.0, 1e9)));
    state_names_.emplace_back(variable.states);
    tokens_.require(static_cast<double>(variable.states.size()) == count[0] && count[0] > 0, "'",
                    variable.name, "' promises ", count[0], " states and lists ",
                    variable.states.size());
    tokens_.expect("}");
    tokens_.accept(";");
  }

  std::vector<double> numbers(int64_t expected, const std::string& what) {
    const std::vector<std::string> words = tokens_.list().words;
    tokens_.require(std::ssize(words) == expected, "expected ", expected, " numbers for ", what,
                    ", got ", words.size());
    return c10::fmap(words, [&](const std::string& word) {
      double value = 0;
      const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
      tokens_.require(
          error == std::errc() && end == word.data() + word.size() && std::isfinite(value), "'",
          word.substr(0, 40), "' in ", what, " is not a number");
      return value;
    });
  }

  Variable& declared(const std::string& name) {
    tokens_.require(places_.contains(name), "there is no variable '", name, "'; declare it above");
    return variables_[places_.at(name)];
  }

  // `( child | parent, parent )`, or in the oldest files `( child parent parent )`.
  Variable& read_family() {
    const auto names = [this] {
      const BifList list = tokens_.list();
      const auto known = [this](const std::string& name) { return places_.contains(name); };
      return std::ranges::all_of(list.phrases, known) ? list.phrases : list.words;
    };
    tokens_.expect("(");
    std::vector<std::string> family = names();
    tokens_.require(!family.empty(), "a probability block names no variable");
    if (tokens_.accept("|")) {
      std::ranges::copy(names(), std::back_inserter(family));
    }
    tokens_.expect(")");
    Variable& child = declared(family[0]);
    tokens_.require(!child.table.defined(), "'", child.name, "' has two probability blocks");
    child.parents.assign(family.begin() + 1, family.end());
    return child;
  }

  void read_probability() {
    Variable& child = read_family();
    const int64_t states = std::ssize(child.states);
    std::vector<int64_t> shape;
    int64_t rows = 1;
    for (const std::string& parent : child.parents) {
      rows *= shape.emplace_back(std::ssize(declared(parent).states));
      tokens_.require(rows <= room_ / states && shape.size() <= kMostParents, "the table of '",
                      child.name, "' passes the limit of ", kMostParents, " parents, or of ",
                      kMostBifProbabilities, " probabilities in a file");
    }
    room_ -= rows * states;
    shape.push_back(states);
    tokens_.expect("{");
    child.table = read_table(child, rows).view(shape);
  }

  at::Tensor read_table(const Variable& child, int64_t rows) {
    const int64_t states = std::ssize(child.states);
    const std::string what = "'" + child.name + "'";
    std::map<int64_t, std::vector<double>> given;
    std::vector<double> whole;
    std::vector<double> others;
    for (;; tokens_.expect(";")) {
      tokens_.skip_properties();
      if (tokens_.accept("table")) {
        whole = numbers(rows * states, "the table of " + what);
      } else if (tokens_.accept("default")) {
        others = numbers(states, "the default of " + what);
      } else if (tokens_.accept("(")) {
        const int64_t row = read_row_number(child);
        tokens_.require(given.emplace(row, numbers(states, "a row of " + what)).second,
                        "this row of ", what, " is given twice");
      } else {
        break;
      }
    }
    tokens_.require(!whole.empty() || !others.empty() || std::ssize(given) == rows, what, " has ",
                    given.size(), " of its ", rows,
                    " rows; give one for each set of its parents' states");
    at::Tensor table = at::empty({rows, states}, at::kDouble);
    if (!whole.empty()) {
      // In a `table`, the child's state changes slowest.
      table.copy_(at::tensor(whole).view({states, rows}).t());
    } else if (!others.empty()) {
      table.copy_(at::tensor(others));
    }
    for (const auto& [row, values] : given) {
      std::ranges::copy(values, table.data_ptr<double>() + row * states);
    }
    return table;
  }

  int64_t read_row_number(const Variable& child) {
    const std::vector<std::string> states = tokens_.row_states().of_size(child.parents.size());
    tokens_.expect(")");
    tokens_.require(states.size() == child.parents.size(), "a row of '", child.name, "' names ",
                    states.size(), " states for ", child.parents.size(), " parents");
    int64_t row = 0;
    for (size_t index = 0; index < states.size(); ++index) {
      const Variable& parent = declared(child.parents[index]);
      const auto state = state_names_[places_.at(parent.name)].find(states[index]);
      tokens_.require(state.has_value(), state ? "" : no_such_state(parent, states[index]));
      row = row * std::ssize(parent.states) + *state;
    }
    return row;
  }

  BifTokens tokens_;
  std::string name_ = "unknown";
  std::vector<Variable> variables_;
  std::vector<NameIndex> state_names_;
  std::map<std::string, size_t> places_;
  int64_t room_ = kMostBifProbabilities;
};

}  // namespace

BayesianNetwork read_bif(const std::filesystem::path& path) {
  const Inspector inspect = [limit = size_limit(1)](std::string_view piece) {
    limit(piece);
    TORCH_CHECK(piece.find('\0') == std::string_view::npos,
                "this is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  };
  return about_file(path, [&] { return BifReader(read_file(path, inspect).view).read(); });
}

}  // namespace bndbm
