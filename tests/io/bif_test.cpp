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

}  // namespace
}  // namespace bndbm::testing
