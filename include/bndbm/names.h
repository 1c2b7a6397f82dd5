// The words for each choice, as files, the program and printed modules spell them.
#pragma once

#include <bndbm/measures/likelihood.h>
#include <bndbm/nn/complete.h>
#include <bndbm/training/options.h>

#include <algorithm>
#include <map>
#include <string>

namespace bndbm {

template <typename Enum>
using Names = std::map<std::string, Enum>;

inline const Names<Kind> kKindNames{
    {"bndbm", Kind::BatchNormalized}, {"centered", Kind::Centered}, {"dbm", Kind::Plain}};
inline const Names<Recipe> kRecipeNames{
    {"stable", Recipe::Stable}, {"exact", Recipe::Exact}, {"paper", Recipe::Paper}};
inline const Names<Binarize> kBinarizeNames{
    {"sample", Binarize::Sample}, {"threshold", Binarize::Threshold}, {"none", Binarize::None}};
inline const Names<ColumnKind> kColumnKindNames{{"binary", ColumnKind::Binary},
                                                {"category", ColumnKind::Category},
                                                {"number", ColumnKind::Number},
                                                {"ignored", ColumnKind::Ignored}};
inline const Names<Schedule> kScheduleNames{
    {"linear", Schedule::Linear}, {"cosine", Schedule::Cosine}, {"constant", Schedule::Constant}};
inline const Names<NegativePhase> kPhaseNames{{"pcd", NegativePhase::Persistent},
                                              {"cd", NegativePhase::Contrastive},
                                              {"cd-prob", NegativePhase::Probabilities},
                                              {"tempering", NegativePhase::Tempering},
                                              {"trajectory", NegativePhase::Trajectory}};
inline const Names<Estimator> kEstimatorNames{{"reparameterization", Estimator::Reparameterization},
                                              {"bonnet-price", Estimator::BonnetPrice}};
inline const Names<Method> kMethodNames{{"auto", Method::Auto},
                                        {"exact", Method::Exact},
                                        {"ais", Method::Ais},
                                        {"trajectory", Method::Trajectory}};
inline const Names<Completion> kCompletionNames{{"gibbs", Completion::Gibbs},
                                                {"mean-field", Completion::MeanField}};

template <typename Enum>
const std::string& name_of(const Names<Enum>& names, Enum value) {
  return std::ranges::find(names, value, &Names<Enum>::value_type::second)->first;
}

}  // namespace bndbm
