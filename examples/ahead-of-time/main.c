//===- main.c - Loads weights, runs a compiled layer and checks it --------===//
//
// Usage: run-layer WEIGHTS cpu|gpu
//
//===----------------------------------------------------------------------===//

#include "liblayer.h"
#include "moe/Runtime/Device.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { numTokens = 40, numExperts = 8, hidden = 256, inner = 128 };

static uint16_t gateUp[numExperts][2 * inner][hidden];
static uint16_t down[numExperts][hidden][inner];
static uint16_t x[numTokens][hidden];
static uint16_t y[numTokens][hidden];
static float logits[numTokens][numExperts];

static void fail(const char *message) {
  fprintf(stderr, "error: %s\n", message);
  exit(1);
}

static void check(MoeStatus status) {
  if (status)
    fail(moeGetLastError());
}

static double widen(uint16_t bf16) {
  uint32_t bits = (uint32_t)bf16 << 16;
  float value;
  memcpy(&value, &bits, sizeof(value));
  return value;
}

static uint16_t narrow(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof(bits));
  return (uint16_t)(bits >> 16);
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

static void loadWeights(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) {
    perror(path);
    exit(1);
  }
  if (!fread(gateUp, sizeof(gateUp), 1, file) ||
      !fread(down, sizeof(down), 1, file) || fgetc(file) != EOF)
    fail("the file of weights has the wrong size");
  fclose(file);
}

static float draw(void) { return (float)(4.0 * rand() / RAND_MAX - 2); }

static void drawTokens(void) {
  for (int t = 0; t < numTokens; ++t) {
    for (int h = 0; h < hidden; ++h)
      x[t][h] = narrow(draw());
    for (int e = 0; e < numExperts; ++e)
      logits[t][e] = draw();
  }
}

//===----------------------------------------------------------------------===//
// The compiled layer
//===----------------------------------------------------------------------===//

/// The memory stays allocated until the program ends.
static void *allocate(int32_t device, size_t size) {
  void *memory = NULL;
  if (device == MOE_DEVICE_CPU)
    memory = malloc(size);
  else
    check(moeDeviceAllocate(device, size, &memory));
  if (size && !memory)
    fail("out of memory");
  return memory;
}

static void *place(int32_t device, void *data, size_t size) {
  if (device == MOE_DEVICE_CPU)
    return data;
  void *copy = allocate(device, size);
  check(moeDeviceCopy(device, copy, data, size, /*stream=*/NULL));
  return copy;
}

static void runLayer(int32_t device) {
  layer_inputs inputs = {
      .x = {place(device, x, sizeof(x)), {numTokens, hidden}},
      .logits = {place(device, logits, sizeof(logits)),
                 {numTokens, numExperts}},
      .w_gate_up = {place(device, gateUp, sizeof(gateUp)),
                    {numExperts, 2 * inner, hidden}},
      .w_down = {place(device, down, sizeof(down)),
                 {numExperts, hidden, inner}}};

  // Whatever the layer failed to write would stay NaN.
  memset(y, 0xff, sizeof(y));
  layer_outputs outputs = {.result0.data = place(device, y, sizeof(y))};
  check(layer_output_shapes(device, &inputs, &outputs));

  size_t size;
  check(layer_workspace_size(device, &inputs, &size));
  void *workspace = allocate(device, size);
  check(layer_run(device, &inputs, &outputs, workspace, size, /*stream=*/NULL));
  if (device != MOE_DEVICE_CPU)
    check(moeDeviceCopy(device, y, outputs.result0.data, sizeof(y), NULL));
}

//===----------------------------------------------------------------------===//
// The same layer in plain C
//===----------------------------------------------------------------------===//

static void addExpert(int token, int expert, double weight, double *sum) {
  for (int i = 0; i < inner; ++i) {
    double gate = 0;
    double up = 0;
    for (int h = 0; h < hidden; ++h) {
      gate += widen(gateUp[expert][i][h]) * widen(x[token][h]);
      up += widen(gateUp[expert][inner + i][h]) * widen(x[token][h]);
    }
    double activation = gate / (1 + exp(-gate)) * up;
    for (int h = 0; h < hidden; ++h)
      sum[h] += weight * activation * widen(down[expert][h][i]);
  }
}

static int findBestExpert(int token, int except) {
  int best = except == 0 ? 1 : 0;
  for (int e = best; e < numExperts; ++e)
    if (e != except && logits[token][e] > logits[token][best])
      best = e;
  return best;
}

static double getRelativeError(int token) {
  int first = findBestExpert(token, -1);
  int second = findBestExpert(token, first);
  double share = 1 / (1 + expf(logits[token][second] - logits[token][first]));
  double expected[hidden] = {0};
  addExpert(token, first, share, expected);
  addExpert(token, second, 1 - share, expected);

  double error = 0;
  double norm = 0;
  for (int h = 0; h < hidden; ++h) {
    error = hypot(error, widen(y[token][h]) - expected[h]);
    norm = hypot(norm, expected[h]);
  }
  return error / norm;
}

int main(int argc, char **argv) {
  if (argc != 3 || (strcmp(argv[2], "cpu") != 0 && strcmp(argv[2], "gpu") != 0))
    fail("usage: run-layer WEIGHTS cpu|gpu");
  loadWeights(argv[1]);
  drawTokens();
  runLayer(strcmp(argv[2], "cpu") == 0 ? MOE_DEVICE_CPU : 0);

  int numRight = 0;
  for (int t = 0; t < numTokens; ++t)
    numRight += getRelativeError(t) < 0.01;
  printf("%s: %d of %d tokens are within 1%% of the reference\n", argv[2],
         numRight, numTokens);
  return numRight != numTokens;
}
