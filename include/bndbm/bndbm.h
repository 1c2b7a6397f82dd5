// Batch Normalized Deep Boltzmann Machines for LibTorch: the whole public interface.
#pragma once

#include <bndbm/inference/energy.h>
#include <bndbm/inference/partition.h>
#include <bndbm/io/data.h>
#include <bndbm/io/model.h>
#include <bndbm/measures/health.h>
#include <bndbm/measures/likelihood.h>
#include <bndbm/measures/probe.h>
#include <bndbm/nn/dbm.h>
#include <bndbm/nn/layer.h>
#include <bndbm/ops.h>
#include <bndbm/training/gradients.h>
#include <bndbm/training/trainer.h>
