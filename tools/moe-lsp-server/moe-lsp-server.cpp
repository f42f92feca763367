//===- moe-lsp-server.cpp - Language server for editors -------------------===//

#include "moe-c/Tools.h"

int main(int argc, char **argv) { return moeLspServerMain(argc, argv); }
