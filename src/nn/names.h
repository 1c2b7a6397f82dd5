// The words for each choice, as files, the program and printed modules spell them.
#pragma once

#include <bndbm/nn/dbm.h>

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

template <typename Enum>
const std::string& name_of(const Names<Enum>& names, Enum value) {
  return std::ranges::find(names, value, &Names<Enum>::value_type::second)->first;
}

}  // namespace bndbm
