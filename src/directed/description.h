// The options of the directed networks as JSON, the way that files and `bndbm info` hold them.
#pragma once

#include <bndbm/directed/gaussian.h>
#include <bndbm/directed/sbn.h>

#include "src/storage/stored.h"

namespace bndbm {

Json describe(const SBNImpl& model);
Json describe(const GaussianNetworkImpl& model);

SBNOptions sbn_options(const ParsedJson& description);
GaussianOptions gaussian_options(const ParsedJson& description);

}  // namespace bndbm
