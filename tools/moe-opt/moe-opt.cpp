//===- moe-opt.cpp - Runs passes on a file --------------------------------===//

#include "moe-c/Tools.h"

int main(int argc, char **argv) { return moeOptMain(argc, argv); }
