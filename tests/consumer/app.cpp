// Trains, saves and reloads a model through the public headers alone.
#include <ATen/ATen.h>
#include <bndbm/bndbm.h>

#if defined(__OPTIMIZE__) || defined(_OPENMP)
#error "bndbm's compiler flags have reached its user"
#endif

int main() {
  const at::Tensor rows = at::randint(2, {200, 1}, at::kFloat).expand({200, 8});
  bndbm::DBM model(bndbm::DBMOptions({8, 6, 3}));
  bndbm::Trainer(model).fit(rows);
  bndbm::save(model, "model.pt");
  const bool came_back = bndbm::load("model.pt")->forward(rows).equal(model->forward(rows));
  return came_back && bndbm::reconstruction_error(model, rows) < 0.1 ? 0 : 1;
}
