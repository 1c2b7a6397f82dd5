// A made-up table of mixed columns, for the tests of typed tables.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "tests/support/support.h"

namespace bndbm::testing {

using Lines = std::vector<std::string>;

inline Lines split(const std::string& text, char separator = '\n') {
  Lines parts;
  std::istringstream stream(text + (separator == '\n' ? "" : std::string(1, separator)));
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

/// 300 pets. A kind has its own range of weights and its own legs, and only dogs go for walks.
class Pets : public ::testing::Test {
 protected:
  /// The header first, each changed by `edit(line, its number from 0)`.
  [[nodiscard]] static Lines lines(
      const std::function<std::string(const std::string&, int)>& edit = {}) {
    Lines all{"kind,weight,legs,walks"};
    for (int row = 0; row < 300; ++row) {
      const int kind = row % 3;
      all.push_back(fmt::format("{},{:.1f},{},{}", std::array{"bird", "cat", "dog"}.at(kind),
                                1 + 10 * kind + row * 7 % 50 / 10.0,
                                kind == 0       ? 2
                                : row % 10 == 1 ? 3
                                                : 4,
                                kind == 2 ? "yes" : "no"));
    }
    for (int number = 0; edit && number < std::ssize(all); ++number) {
      all[number] = edit(all[number], number);
    }
    return all;
  }

  /// With one more column, whose cells are `cell(row from 1)`.
  [[nodiscard]] static Lines with_column(const std::string& name,
                                         const std::function<std::string(int)>& cell) {
    return lines([&](const std::string& line, int number) {
      return line + "," + (number == 0 ? name : cell(number));
    });
  }

  [[nodiscard]] std::string file(const Lines& text, const std::string& name = "table.csv") const {
    return folder.write(name, fmt::format("{}\n", fmt::join(text, "\n")));
  }

  [[nodiscard]] Dataset read(const Lines& text, const ReadOptions& options = {}) const {
    return read_training_data(file(text), options);
  }

  [[nodiscard]] static DBM trained_on(const Dataset& data, int64_t epochs = 200) {
    DBM model(dbm_options_for(data, {16}));
    Trainer(model, train_options_for(data).epochs(epochs)).fit(data.rows);
    return model;
  }

  /// The cells of a file that has been written, the header first.
  [[nodiscard]] std::vector<Lines> cells_of(const std::string& name) const {
    return c10::fmap(split(folder.read(name)),
                     [](const std::string& line) { return split(line, ','); });
  }

  Folder folder;
  Dataset clean = read(lines());
};

}  // namespace bndbm::testing
