//===- moe-compile.cpp - Compiles a file ahead of time --------------------===//

#include "moe-c/Tools.h"

int main(int argc, char **argv) { return moeCompileMain(argc, argv); }
