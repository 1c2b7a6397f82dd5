// Seeded tests on random files. BNDBM_FUZZ_ROUNDS makes them longer.
#include <fmt/format.h>

#include <random>

#include "src/io/data/arrays.h"
#include "src/storage/safetensors.h"
#include "tests/directed/networks.h"

namespace bndbm::testing {
namespace {

class Fuzz : public ::testing::Test {
 protected:
  size_t below(size_t count) { return random_() % count; }

  std::string one_of(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }

  std::string mutated(std::string bytes) {
    for (size_t edits = 1 + below(3); edits > 0 && !bytes.empty(); --edits) {
      // Headers are at the front, so that gets half of the edits.
      const size_t at = below(below(2) == 0 ? bytes.size() : std::min<size_t>(bytes.size(), 100));
      const std::vector<std::string> words{
          "",
          std::string(1, static_cast<char>(below(256))),
          std::string(1, '\0'),
          one_of({"0", "1", "9", "-1", "99999999999", "1e999", "nan", "\xFF\xFF\xFF\x7F"}),
          one_of({",", ";", "\"", "\n", "\r", " ", "(", ")", "{", "}", "[", "|", "/*", "'"}),
          bytes.substr(below(bytes.size()), below(40))};
      const std::string word = one_of(words);
      bytes.replace(at,
                    below(2) == 0    ? word.size()
                    : below(20) == 0 ? bytes.size()
                                     : below(4),
                    word);
    }
    return bytes;
  }

  // Each damaged file is read, or refused in our words. A gzipped one is read from the heap, where
  // the sanitizer sees any access past its end.
  void expect_survival(const std::vector<std::string>& seeds,
                       const std::function<void(const std::string&)>& read) {
    int refused = 0;
    for (int round = 0; round < rounds; ++round) {
      const std::string bytes = mutated(one_of(seeds));
      const std::string path =
          folder.write("file.safetensors", round % 2 == 0 ? bytes : gzipped(bytes));
      try {
        read(path);
      } catch (const c10::Error& error) {
        ++refused;
        ASSERT_THAT(
            error.what_without_backtrace(),
            ::testing::AllOf(::testing::StartsWith(path), ::testing::Not(HasSubstr("ASSERT"))))
            << ::testing::PrintToString(bytes);
      }
    }
    EXPECT_GT(refused, 0);
    EXPECT_LT(refused, rounds);
  }

  Folder folder;
  const char* setting = std::getenv("BNDBM_FUZZ_ROUNDS");
  int rounds = setting != nullptr ? std::stoi(setting) : 1000;

 private:
  std::seed_seq seed_{test_seed()};
  std::mt19937 random_{seed_};
};

void read_both_ways(const std::string& path) {
  error_of([&] { read_labels(path, 2); });
  const Rows rows = read_data(path).rows;
  EXPECT_GT(rows.tensor().numel(), 0);
}

TEST_F(Fuzz, Arrays) {
  using namespace std::string_literals;
  std::string columns = npy_header(2, 3) + std::string(12, '\1');
  columns.replace(columns.find("<f4"), 3, ">u2").replace(columns.find("False"), 5, "True ");
  expect_survival({"\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02\0\xff\x33\x66"s,
                   "\0\0\x0D\x02\0\0\0\x01\0\0\0\x02????????"s,
                   npy_header(2, 3) + std::string(24, '\0'), columns},
                  read_both_ways);
}

TEST_F(Fuzz, Tables) {
  expect_survival({"Title;;\n;a;\"b\"\"\"\n0;1,5;TRUE\n1;;NA\n", "a b\n\"1\" 0 1.250\n\"2\" 1 0\n",
                   "0,1,\r\n1,255,\r\n"},
                  read_both_ways);
}

const std::string kTypedTable =
    "Title;;;\nid;kind;size;born\n1;cat;1,5;2020-01-31\n2;\"d;g\";-3e2;\n3;?;7;1999-12-01\n4;cat;0;"
    "2001-02-03\nEnd\n";

TEST_F(Fuzz, TypedTablesAndAlignments) {
  for (const std::string& seed :
       {kTypedTable, std::string(">a b\nMK..-W\n>c\nMEggXW\n>d\nM-\n-W\n")}) {
    const DBM model(dbm_options_for(read_training_data(folder.write("seed", seed)), {2}));
    const std::string out = folder.path(seed[0] == '>' ? "out.fasta" : "out.csv");
    expect_survival({seed}, [&](const std::string& path) {
      error_of([&] {
        complete_file(model, path, out, {},
                      CompleteOptions().method(Completion::MeanField).steps(1));
      });
      const Dataset data = read_training_data(path);
      EXPECT_EQ(error_of([&] { DBM fitting(dbm_options_for(data, {1})); }), "no error");
    });
  }
}

TEST_F(Fuzz, Pictures) {
  const auto fixture = [](const char* name) {
    return std::string(read_file(c10::str(BNDBM_TESTS, "/io/fixtures/pictures/", name)).view);
  };
  expect_survival({fixture("turned.jpg"), fixture("turned.png")},
                  [](const std::string& path) { (void)read_images(path).images.read(0, 100); });
}

TEST_F(Fuzz, Safetensors) {
  std::vector<std::string> seeds;
  for (const AnyModel& model : std::vector<AnyModel>{
           DBM(DBMOptions({3, 2, 2})), Classifier(DBM(DBMOptions({3, 2})), 2),
           DBM(dbm_options_for(read_training_data(folder.write("seed", kTypedTable)), {1})),
           SBN(SBNOptions(0, {2, 3})), GaussianNetwork(GaussianOptions(1, {1}).width(2)),
           ConvClassifier(ConvOptions(1, 2).filters({1, 1}).pool(1),
                          std::vector<std::string>{"a", "b"})}) {
    std::visit([&](const auto& one) { save(one, folder.path("seed.safetensors")); }, model);
    seeds.push_back(folder.read("seed.safetensors"));
  }
  expect_survival(seeds, [](const std::string& path) { load_any(path); });
}

TEST_F(Fuzz, NetworksAndTheirStates) {
  write_bif(random_network(5), folder.path("seed.bif"));
  expect_survival({folder.read("seed.bif"),
                   "// x\nvariable \"a\" { property p = \"q\"; type discrete[2] {x y}; } /* y */ "
                   "probability (a) { default 1 0; }"},
                  [](const std::string& path) {
                    const BayesianNetwork network = read_bif(path);
                    EXPECT_TRUE(network.log_joint(network.sample(3)).isfinite().all().item<bool>());
                  });
  const BayesianNetwork network = alarm_network();
  write_states(network, network.sample(3), folder.path("seed.csv"));
  expect_survival({folder.read("seed.csv")}, [&](const std::string& path) {
    (void)network.log_joint(read_states(network, path));
  });
}

TEST_F(Fuzz, AnyDialectOfATableGivesItsValues) {
  for (int round = 0; round < rounds; ++round) {
    const Tensor values = torch::randint(5, {1 + static_cast<int64_t>(below(4)),
                                             2 + static_cast<int64_t>(below(4))}) /
                          4;
    const std::string separator = one_of({",", ";", "\t"});
    const std::string end = one_of({"\n", "\r\n", "\n\n"});
    const std::string quote = one_of({"", "\""});
    const std::string point = separator == "," && quote.empty() ? "." : one_of({".", ","});
    const bool has_header = below(3) > 0;
    const bool has_index = has_header && below(2) == 0;
    std::string text = one_of({"", "\uFEFF"}) + one_of({"", "My survey" + end});
    for (int64_t row = has_header ? -1 : 0; row < values.size(0); ++row) {
      text += has_index ? (row < 0 ? "" : std::to_string(row)) + separator : "";
      for (int64_t column = 0; column < values.size(1); ++column) {
        std::string cell = row < 0 ? fmt::format("c{}", column)
                                   : fmt::format("{}", values[row][column].item<float>());
        cell = cell == "1"              ? one_of({"1", "1e0", "TRUE", "True", "yes", "Y"})
               : cell == "0"            ? one_of({"0", "false", "No", "n"})
               : cell.starts_with("0.") ? cell.replace(1, 1, point)
                                        : cell;
        text +=
            fmt::format("{0}{1}{0}{2}", quote, cell, column + 1 < values.size(1) ? separator : end);
      }
    }
    text += one_of({"", end, "The end" + end, separator + end});
    // Without a header, a first row of letters alone is ambiguous.
    const auto options = ReadOptions().header(has_header ? std::nullopt : std::optional(false));
    ASSERT_TRUE(
        is_close(read_data(folder.write("table.csv", text), options).rows.tensor(), values, 0))
        << text;
  }
}

}  // namespace
}  // namespace bndbm::testing
