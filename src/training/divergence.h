// The signs of a ruined run. The checks wait for the device, so no single step makes them.
#pragma once

#include <bndbm/nn/dbm.h>
#include <bndbm/nn/rows.h>

namespace bndbm {

/// No weight between binary units needs to be larger.
constexpr double kLargestWeight = 100;

/// Nats for each value. A fair coin scores 0.69, and untrained models stay below 1.5.
constexpr double kWorstCrossEntropy = 3;

/// What the checks below throw.
class Divergence : public c10::Error {
 public:
  Divergence(const std::string& symptom, const std::string& remedy)
      : c10::Error("training diverged: " + symptom + "; " + remedy), symptom(symptom) {}

  std::string symptom;
};

/// Throws, saying that training diverged, with the `symptom` and what to try.
void require_health(bool healthy, const std::string& symptom, double learning_rate,
                    const char* other_remedy = "");

/// Throws if a value is not finite or its magnitude passes `largest`.
void check_magnitudes(const Tensors& tensors, double largest, double learning_rate,
                      const char* other_remedy = "");

/// The same for a DBM's folded parameters.
void check_weights(const DBMImpl& model, double learning_rate);

/// Throws if the model reconstructs `rows` far worse than a fair coin would.
void check_reconstruction(const DBMImpl& model, const Rows& rows, double learning_rate);

}  // namespace bndbm
