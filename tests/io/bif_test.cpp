#include "tests/directed/networks.h"

namespace bndbm::testing {
namespace {

BayesianNetwork bif(const std::string& text) { return read_bif(Folder().write("net.bif", text)); }

const std::string kRoots = R"(
variable a { type discrete [ 3 ] { <5, 5-12, Asy/Patch }; }
variable b { type discrete [ 2 ] { on, very off }; }
variable c { type discrete [ 2 ] { yes, no }; }
probability ( a ) { table 0.2, 0.3, 0.5; }
probability ( b ) { table 0.5, 0.5; }
)";

TEST(Bif, GivesOneNetworkInEveryDialect) {
  const Tensor yes = torch::tensor({{0.1, 0.2}, {0.3, 0.4}, {0.4, 0.4}}, torch::kDouble);
  for (const std::string block :
       {"probability ( c | a, b ) { (Asy/Patch, very off) 0.4, 0.6; (<5, very off) 0.2, 0.8;\n"
        "(5-12, on) 0.3, 0.7; (<5, on) 1e-1, 0.9; (Asy/Patch, on) .4, .6; (5-12, very off) 0.4, "
        "0.6; }",
        "// A note.\r\nPROBABILITY(c|a,b){ /* Another. */ property \"x;y\" = (1, 2) ;\r\n"
        "(<5 on) 0.1 0.9; default 0.4 0.6; (\"<5\", \"very off\") 0.2 0.8; (5-12, ON) 0.3 0.7; }",
        "probability ( \"c\" \"a\" \"b\" ) { table 0.1 0.2 0.3 0.4 0.4 0.4 0.9 0.8 0.7 0.6 0.6 0.6 "
        "; }"}) {
    const BayesianNetwork network =
        bif(c10::str("\uFEFFnetwork \"my net\" { property x = None ; }", kRoots, block));
    EXPECT_EQ(network.name(), "my net");
    EXPECT_TRUE(is_close(network.variables()[2].table, torch::stack({yes, 1 - yes}, 2), 1e-15))
        << block;
  }
}

TEST(Bif, ComesBackExactly) {
  const Folder folder;
  for (const BayesianNetwork& network :
       {random_network(7), bif(kRoots + "probability ( c | b ) { default 1, 0; }")}) {
    write_bif(network, folder.path("net.bif"));
    const BayesianNetwork again = read_bif(folder.path("net.bif"));
    for (size_t index = 0; index < network.variables().size(); ++index) {
      const Variable& before = network.variables()[index];
      const Variable& after = again.variables().at(index);
      EXPECT_EQ(std::tie(after.name, after.states, after.parents),
                std::tie(before.name, before.states, before.parents));
      EXPECT_TRUE(after.table.equal(before.table));
    }
  }
}

TEST(Bif, NamesThePlaceOfAFault) {
  for (const auto& [block, cause] : std::map<std::string, std::string>{
           {"", "'c' has no probability block"},
           {"probability ( c | b ) { (on) 0.5, 0.5; }", "line 7: 'c' has 1 of its 2 rows"},
           {"probability ( c | b ) { (on) 1, 0; (on) 0, 1; }", "given twice"},
           {"probability ( c | b ) {\n(dim) 0.5, 0.5; }", "line 8: 'b' has no state 'dim'"},
           {"probability ( c | z ) {}", "line 7: there is no variable 'z'"},
           {"probability ( c ) { table 0,5, 0,5; }", "expected 2 numbers"},
           {"probability ( c ) { table 0.5, 0.6; }", "'c', the probabilities sum to 1.1"},
           {"probability ( c ) { table 0.5, 0.5", "got the end of the file"},
           {"probability ( c | c ) { default 1, 0; }", "cycle, c -> c"},
           {"probability ( c | a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a ) { default 1, 0; }",
            "passes the limit"}}) {
    EXPECT_THAT(error_of([&] { bif(kRoots + block); }), HasSubstr(cause));
  }
}

TEST(Bif, StatesAreReadAsPeopleSaveThem) {
  const BayesianNetwork network({{"a", {"True", "False"}}, {"b", {"=x", "y, z", "None"}}});
  const Tensor states = torch::tensor({{0, 1}, {1, 0}, {1, 2}}, torch::kInt);
  const Folder folder;
  write_states(network, states, folder.path("rows.csv"));
  EXPECT_EQ(folder.read("rows.csv"), "a,b\nTrue,\"y, z\"\nFalse,'=x\nFalse,None\n");
  for (const std::string& text :
       {folder.read("rows.csv"),
        std::string(
            "\uFEFFSurvey;;\r\n\r\n;B;A\r\n0;y, z;TRUE\r\n1;=x;FALSE\r\n;;\r\n2;None;FALSE\r\n"),
        std::string("a\tb\nr1\tTrue\ty, z\nr2\tFalse\t=x\nr3\tFalse\tNone\n")}) {
    EXPECT_TRUE(read_states(network, folder.write("other.csv", text)).equal(states)) << text;
  }
  const auto complaint = [&](const std::string& text) {
    return error_of([&] { read_states(network, folder.write("bad.csv", text)); });
  };
  EXPECT_THAT(complaint("a,b\nTrue,w\n"), HasSubstr("line 2, column 2: 'b' has no state 'w'"));
  EXPECT_THAT(complaint("a,c\nTrue,None\n"), HasSubstr("column 'b'"));
}

TEST(Bif, StatesMayHoldBracketsAndSigns) {
  const std::vector<std::string> states{"a(1-2)", "b[3+]", "<=5", "x/y|z", "(0, 10]", "[10,20)"};
  const BayesianNetwork network = bif(R"(
variable band { type discrete [ 6 ] { a(1-2), b[3+], <=5, x/y|z, (0, 10], [10,20) }; }
variable hit { type discrete [ 2 ] { 0, 1 }; }
probability ( band ) { table 0.5, 0.1, 0.1, 0.1, 0.1, 0.1; }
probability ( hit | band ) { (a(1-2)) 0.9, 0.1; ( b[3+] ) 0.8, 0.2; (<=5) 0.7, 0.3; // (A note.)
  (x/y|z) 0.6, 0.4; ((0, 10]) 0.5, 0.5; ([10,20)) 0.4, 0.6; })");
  EXPECT_EQ(network.variables()[0].states, states);
  EXPECT_NEAR(network.posterior({"hit"})[1].item<double>(), 0.25, 1e-12);
  for (size_t index = 0; index < states.size(); ++index) {
    EXPECT_NEAR(network.posterior({"hit"}, {{"band", states[index]}})[1].item<double>(),
                0.1 * (index + 1.0), 1e-12);
  }
  const Folder folder;
  write_bif(network, folder.path("net.bif"));
  EXPECT_EQ(read_bif(folder.path("net.bif")).variables()[0].states, states);
}

TEST(Bif, RefusesANameThatIsNotUtf8) {
  const auto text = [](const std::string& state) {
    return "// Gr\xFC\xDF\nvariable a { type discrete [ 2 ] { x, " + state +
           " }; } probability ( a ) { table 1, 0; }";
  };
  EXPECT_THAT(error_of([] { bif(std::string("v\0a\0r\0", 6)); }), HasSubstr("UTF-16"));
  EXPECT_EQ(bif(text("früh")).variables()[0].states[1], "früh");
  EXPECT_THAT(error_of([&] { bif(text("fr\xFCh")); }),
              ::testing::ContainsRegex("line 2: .* is not UTF-8; save the file as UTF-8"));
}

TEST(Bif, StatesMayBeFloatsOrGaps) {
  const BayesianNetwork network({{"a", {"0", "1"}}, {"b", {"x", "NA"}}});
  const Folder folder;
  ReadReport report;
  const Tensor states = read_states(
      network, folder.write("rows.csv", "a,b,note\n1.0,,so\nNA,NA,\n,,\n0.0,x,\nThat is all\n"),
      &report);
  EXPECT_TRUE(
      states.equal(torch::tensor({{1L, kMissing}, {kMissing, 1L}, {kMissing, kMissing}, {0L, 0L}})
                       .to(torch::kInt)));
  EXPECT_THAT(report.messages(),
              ::testing::ElementsAre(HasSubstr("1 footer line, 1 column ('note')")));
  write_states(network, states, folder.path("again.csv"));
  EXPECT_TRUE(read_states(network, folder.path("again.csv")).equal(states));
}

}  // namespace
}  // namespace bndbm::testing
