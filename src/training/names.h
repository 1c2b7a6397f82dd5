// The words for training's choices, as checkpoints and the program spell them.
#pragma once

#include <bndbm/training/options.h>

#include "src/nn/names.h"

namespace bndbm {

inline const Names<Schedule> kScheduleNames{
    {"linear", Schedule::Linear}, {"cosine", Schedule::Cosine}, {"constant", Schedule::Constant}};
inline const Names<NegativePhase> kPhaseNames{{"pcd", NegativePhase::Persistent},
                                              {"cd", NegativePhase::Contrastive},
                                              {"cd-prob", NegativePhase::Probabilities},
                                              {"tempering", NegativePhase::Tempering}};
inline const Names<Estimator> kEstimatorNames{{"reparameterization", Estimator::Reparameterization},
                                              {"bonnet-price", Estimator::BonnetPrice}};

}  // namespace bndbm
