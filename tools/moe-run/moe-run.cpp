//===- moe-run.cpp - Compiles a file and runs it --------------------------===//

#include "moe-c/Tools.h"

int main(int argc, char **argv) { return moeRunMain(argc, argv); }
