// Batch Normalized Deep Boltzmann Machines for LibTorch: the whole public interface.
#pragma once

#include <bndbm/directed/bayes.h>
#include <bndbm/directed/gaussian.h>
#include <bndbm/directed/sbn.h>
#include <bndbm/inference/clamped.h>
#include <bndbm/inference/energy.h>
#include <bndbm/inference/partition.h>
#include <bndbm/io/bayes.h>
#include <bndbm/io/data.h>
#include <bndbm/io/model.h>
#include <bndbm/measures/health.h>
#include <bndbm/measures/likelihood.h>
#include <bndbm/measures/probe.h>
#include <bndbm/nn/classifier.h>
#include <bndbm/nn/complete.h>
#include <bndbm/nn/dbm.h>
#include <bndbm/nn/layer.h>
#include <bndbm/nn/rows.h>
#include <bndbm/ops.h>
#include <bndbm/training/finetune.h>
#include <bndbm/training/gradients.h>
#include <bndbm/training/trainer.h>
