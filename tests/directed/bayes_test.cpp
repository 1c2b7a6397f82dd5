#include "tests/directed/networks.h"

namespace bndbm::testing {
namespace {

// The product of one table entry for each variable, with a dimension for each.
Tensor joint_table(const BayesianNetwork& network) {
  const Tensor states = all_states(network);
  Tensor joint = torch::ones({states.size(0)}, torch::kDouble);
  for (const Variable& variable : network.variables()) {
    std::vector<torch::indexing::TensorIndex> entry;
    entry.reserve(variable.parents.size() + 1);
    for (const std::string& parent : variable.parents) {
      entry.emplace_back(states.select(1, network.index_of(parent)));
    }
    entry.emplace_back(states.select(1, network.index_of(variable.name)));
    joint *= variable.table.index(entry);
  }
  return joint.view(c10::fmap(
      network.variables(), [](const Variable& one) -> int64_t { return std::ssize(one.states); }));
}

using NameList = std::vector<std::string>;

Tensor marginal(const BayesianNetwork& network, Tensor joint, const std::vector<NameList>& sets) {
  for (const Variable& variable : network.variables()) {
    if (std::ranges::none_of(sets, [&](const NameList& set) {
          return std::ranges::count(set, variable.name) > 0;
        })) {
      joint = joint.sum(network.index_of(variable.name), /*keepdim=*/true);
    }
  }
  return joint;
}

bool are_independent(const BayesianNetwork& network, const NameList& first, const NameList& second,
                     const NameList& given) {
  const Tensor joint = joint_table(network);
  const auto p = [&](const std::vector<NameList>& sets) { return marginal(network, joint, sets); };
  return (p({first, second, given}) * p({given}) - p({first, given}) * p({second, given}))
             .abs()
             .max()
             .item<double>() < 1e-13;
}

TEST(Bayes, EqualsEnumerationOnRandomGraphs) {
  for (int round = 0; round < 20; ++round) {
    const BayesianNetwork network = random_network(6);
    const Tensor joint = joint_table(network);
    const Tensor states = all_states(network);
    EXPECT_TRUE(is_close(network.log_joint(states).exp(), joint.flatten(), 1e-14));

    const Tensor agrees = states.select(1, network.index_of("v5")).eq(1) &
                          states.select(1, network.index_of("v1")).eq(0);
    const Tensor given = joint * agrees.view(joint.sizes());
    const Evidence evidence{{"v5", "b"}, {"v1", "a"}};
    for (const std::string target : {"v0", "v1", "v3", "v4"}) {
      const Tensor expected = marginal(network, given, {{target}}).flatten() / given.sum();
      EXPECT_TRUE(is_close(network.posterior({target}, evidence), expected, 1e-13));
      const WeightedPosterior weighted = network.likelihood_weighting({target}, evidence, 20000);
      EXPECT_TRUE(
          is_close(weighted.probabilities, expected, 2.5 / std::sqrt(weighted.effective_samples)));
    }
    const Tensor pair = marginal(network, given, {{"v0", "v4"}}).squeeze() / given.sum();
    EXPECT_TRUE(is_close(network.posterior({"v4", "v0"}, evidence),
                         network.index_of("v4") < network.index_of("v0") ? pair : pair.t(), 1e-13));
  }
}

TEST(Bayes, SeparatesExactlyWhatIsIndependent) {
  int separated = 0;
  for (int round = 0; round < 10; ++round) {
    // Without v3, whose single state is independent of everything.
    std::vector<Variable> variables = random_network(6).variables();
    std::erase_if(variables, [](const Variable& one) { return one.name == "v3"; });
    for (Variable& variable : variables) {
      if (const auto place = std::ranges::find(variable.parents, "v3");
          place != variable.parents.end()) {
        variable.table = variable.table.squeeze(place - variable.parents.begin());
        variable.parents.erase(place);
      }
    }
    const BayesianNetwork network(variables);
    for (int roles = 0; roles < 1024; roles += 7) {
      std::array<NameList, 4> sets;
      for (size_t index = 0; index < variables.size(); ++index) {
        sets.at((roles >> 2 * index) % 4).push_back(variables[index].name);
      }
      if (!sets[0].empty() && !sets[1].empty()) {
        const bool found = network.d_separated(sets[0], sets[1], sets[2]);
        EXPECT_EQ(found, are_independent(network, sets[0], sets[1], sets[2]));
        separated += found ? 1 : 0;
      }
    }
  }
  EXPECT_GT(separated, 30);
}

TEST(Bayes, HasTheLocalMarkovProperty) {
  for (int round = 0; round < 10; ++round) {
    const BayesianNetwork network = random_network(6);
    for (const Variable& variable : network.variables()) {
      std::set<std::string> descendants{variable.name};
      NameList others;
      // Links lead from lower numbers to higher ones.
      for (const std::string name : {"v0", "v1", "v2", "v3", "v4", "v5"}) {
        const NameList& parents = network.variables()[network.index_of(name)].parents;
        if (std::ranges::any_of(
                parents, [&](const std::string& one) { return descendants.contains(one); })) {
          descendants.insert(name);
        } else if (name != variable.name && std::ranges::count(variable.parents, name) == 0) {
          others.push_back(name);
        }
      }
      EXPECT_TRUE(others.empty() || network.d_separated({variable.name}, others, variable.parents));
      EXPECT_TRUE(are_independent(network, {variable.name}, others, variable.parents));
    }
  }
}

TEST(Bayes, SamplesItsJointAtAnyThreadCount) {
  const std::vector<std::string> sides{"heads", "tails"};
  for (const BayesianNetwork& network :
       {random_network(5), alarm_network(), BayesianNetwork({{"one", sides}, {"two", sides}})}) {
    const Tensor joint = joint_table(network);
    torch::manual_seed(test_seed());
    const Tensor states = network.sample(200000);
    const Tensor cells = (states * torch::tensor(joint.strides())).sum(1);
    EXPECT_TRUE(
        has_frequencies(cells.bincount({}, joint.numel()) / 200000.0, joint.flatten(), 200000));
    torch::manual_seed(test_seed());
    with_threads(3, [&] { EXPECT_TRUE(network.sample(200000).equal(states)); });
  }
}

TEST(Bayes, FitsCountsWithItsPrior) {
  BayesianNetwork network({{"a", {"x", "y"}}, {"b", {"p", "q", "r"}, {"a"}}});
  const Tensor rows = torch::tensor({{0, 0}, {0, 0}, {0, 2}});
  network.fit(rows, 0.5);
  EXPECT_TRUE(is_close(network.variables()[0].table, torch::tensor({3.5, 0.5}) / 4, 1e-7));
  EXPECT_TRUE(is_close(network.variables()[1].table,
                       torch::tensor({{2.5, 0.5, 1.5}, {1.5, 1.5, 1.5}}) / 4.5, 1e-7));
  network.fit(rows, 0);
  EXPECT_TRUE(
      is_close(network.variables()[1].table, torch::tensor({{2, 0, 1}, {1, 1, 1}}) / 3, 1e-7));
  EXPECT_THAT(error_of([&] { network.fit(rows + 1); }), HasSubstr("row 3 gives 'b' the state 3"));
}

Tensor with_gaps(const Tensor& states, double share) {
  return states.masked_fill(torch::rand(states.sizes()) < share, kMissing);
}

// The probability of each joint state where it agrees with a row, [rows, joint states].
Tensor agreeing(const BayesianNetwork& network, const Tensor& rows) {
  const Tensor given = rows.unsqueeze(1);
  return (given.eq(all_states(network)) | given.eq(kMissing)).all(2) *
         joint_table(network).flatten();
}

TEST(Bayes, SumsGapsOut) {
  for (int round = 0; round < 20; ++round) {
    const BayesianNetwork network = random_network(6);
    const Tensor rows = with_gaps(network.sample(50), round / 19.0);
    EXPECT_TRUE(is_close(network.log_joint(rows), agreeing(network, rows).sum(1).log(), 1e-12));
  }
}

TEST(Bayes, LearnsFromGapsByStepsThatNeverLose) {
  for (const double prior : {0.0, 0.0, 1.0, 1.0}) {
    BayesianNetwork network = random_network(5);
    const Tensor rows = with_gaps(network.sample(300), 0.3);
    const auto before = network.log_joint(rows).mean().item<double>();
    const BayesFit fit = network.fit(rows, prior);
    EXPECT_GT(torch::tensor(fit.objectives, torch::kDouble).diff().min().item<double>(), -1e-12);
    if (prior == 0) {
      EXPECT_NEAR(network.log_joint(rows).mean().item<double>(), fit.objectives.back(), 1e-12);
      EXPECT_GT(fit.objectives.back(), before);
    }
    // At a maximum, the tables are those of the counts that they lead one to expect.
    const Tensor chances = agreeing(network, rows);
    const Tensor counts = (chances / chances.sum(1, true)).sum(0);
    for (const Variable& variable : network.variables()) {
      NameList family = variable.parents;
      family.push_back(variable.name);
      Tensor cells = torch::zeros(counts.sizes(), torch::kLong);
      for (const std::string& member : family) {
        const int64_t index = network.index_of(member);
        cells = cells * std::ssize(network.variables()[index].states) +
                all_states(network).select(1, index);
      }
      const Tensor expected = cells.bincount(counts).view(variable.table.sizes()) + prior;
      EXPECT_TRUE(is_close(variable.table * expected.sum(-1, true), expected, 0.05));
    }
  }
}

TEST(Bayes, FindsAVariableThatIsNeverSeen) {
  const NameList two{"x", "y"};
  BayesianNetwork network({{"cause", two}, {"a", two, {"cause"}}, {"b", two, {"cause"}}});
  const Tensor rows = (torch::arange(100) % 2)
                          .unsqueeze(1)
                          .repeat({1, 3})
                          .index_fill(1, torch::arange(1), kMissing);
  network.fit(rows, 0);
  EXPECT_NEAR(network.log_joint(rows).mean().item<double>(), -std::log(2), 1e-6);
}

// Each variable copies the one before it.
TEST(Bayes, HandlesALongChainAndNamesFewOfItsObservations) {
  constexpr int kLength = 20000;
  std::vector<Variable> variables{{"0", {"x", "y"}}};
  Evidence evidence;
  for (int index = 1; index < kLength; ++index) {
    variables.push_back({c10::str(index), {"x", "y"}, {c10::str(index - 1)}, torch::eye(2)});
    evidence[c10::str(index / 10 * 10)] = index < 15000 ? "x" : "y";
  }
  const BayesianNetwork network(variables);
  EXPECT_TRUE(
      is_close(network.posterior({"0"}, {{c10::str(kLength - 1), "y"}}), torch::tensor({0, 1}), 0));
  EXPECT_FALSE(network.d_separated({c10::str(kLength - 1)}, {"0"}));
  EXPECT_THAT(error_of([&] { return network.posterior({"1"}, evidence); }),
              ::testing::EndsWith("probability 0 to 14990=x, 15000=y"));
}

TEST(Bayes, SamplesAVariableOfManyStates) {
  NameList states;
  while (states.size() < 100) {
    states.push_back(c10::str("s", states.size()));
  }
  const Tensor table = torch::arange(100.0, torch::kDouble) / 4950;
  const Tensor drawn = BayesianNetwork({{"a", states, {}, table}}).sample(100000);
  EXPECT_TRUE(has_frequencies(drawn.flatten().bincount({}, 100) / 1e5, table, 100000));
}

TEST(Bayes, WeighsRareEvidenceAndSurvivesMuchOfIt) {
  std::vector<Variable> variables{{"cause", {"a", "b"}}};
  Evidence evidence;
  for (int index = 0; index < 200; ++index) {
    const double other = index == 0 ? 3e-9 : 1e-9;
    variables.push_back({c10::str("sign", index),
                         {"on", "off"},
                         {"cause"},
                         torch::tensor({{1e-9, 1 - 1e-9}, {other, 1 - other}}, torch::kDouble)});
    evidence[variables.back().name] = "on";
  }
  const BayesianNetwork network(variables);
  EXPECT_TRUE(is_close(network.posterior({"cause"}, evidence), torch::tensor({0.25, 0.75}), 1e-10));
  const WeightedPosterior weighted = network.likelihood_weighting({"cause"}, evidence, 10000);
  EXPECT_TRUE(has_frequencies(weighted.probabilities, torch::tensor({0.25, 0.75}), 8000));
  EXPECT_NEAR(weighted.effective_samples, 8000, 100);
}

TEST(Bayes, NamesThePlaceOfAFault) {
  const NameList two{"x", "y"};
  const auto complaint = [](const std::vector<Variable>& variables) {
    return error_of([&] { return BayesianNetwork(variables); });
  };
  EXPECT_THAT(
      complaint({{"d", two, {"a"}}, {"a", two, {"c"}}, {"b", two, {"a"}}, {"c", two, {"b"}}}),
      ::testing::ContainsRegex("cycle, ([abc] -> ){3}[abc];"));
  EXPECT_THAT(complaint({{"a", two, {"a"}}}), HasSubstr("cycle, a -> a"));
  EXPECT_THAT(complaint({{"a", two, {"z"}}}), HasSubstr("'a' has the unknown parent 'z'"));
  EXPECT_THAT(complaint({{"a", two}, {"b", two, {"a"}, torch::tensor({{0.5, 0.5}, {0.5, 0.4}})}}),
              HasSubstr("'b', the probabilities given (a) = (y) sum to 0.9"));
  EXPECT_THAT(complaint({{"a", two, {}, torch::tensor({1.5, -0.5})}}), HasSubstr("negative"));
  EXPECT_THAT(complaint({{"a", two, {}, torch::ones({1})}}), HasSubstr("has shape [1]"));
  EXPECT_EQ(complaint({{"a", {"x", "y", "z"}, {}, torch::full({3}, 0.333)}}), "no error");

  const BayesianNetwork network = alarm_network();
  const auto asking = [&](const Evidence& evidence) {
    return error_of([&] { return network.posterior({"rain"}, evidence); });
  };
  EXPECT_THAT(asking({{"fog", "yes"}}), HasSubstr("no variable 'fog'"));
  EXPECT_THAT(asking({{"smoke", "maybe"}}), HasSubstr("'smoke' has no state 'maybe'"));
  const Evidence impossible{{"alarm", "no"}, {"smoke", "yes"}, {"test", "no"}};
  EXPECT_THAT(asking(impossible), ::testing::EndsWith("probability 0 to smoke=yes, alarm=no"));
  EXPECT_THAT(error_of([&] { return network.likelihood_weighting({"rain"}, impossible, 100); }),
              HasSubstr("impossible"));
}

TEST(Bayes, RefusesAnEliminationThatIsTooLarge) {
  std::vector<Variable> variables;
  Evidence evidence;
  for (int first = 0; first < 45; ++first) {
    variables.push_back({c10::str(first), {"x", "y"}});
    for (int second = 0; second < first; ++second) {
      variables.push_back(
          {c10::str(first, "-", second), {"x", "y"}, {c10::str(first), c10::str(second)}});
      evidence[variables.back().name] = "x";
    }
  }
  const BayesianNetwork network(variables);
  EXPECT_THAT(error_of([&] { return network.posterior({"0"}, evidence); }),
              HasSubstr("limit is 1024 MiB; raise it, or sample"));
  EXPECT_NEAR(network.likelihood_weighting({"0"}, evidence, 1000).effective_samples, 1000, 1e-6);
}

}  // namespace
}  // namespace bndbm::testing
