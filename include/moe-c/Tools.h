//===- Tools.h - Entry points of the command-line tools ---------*- C++ -*-===//

#ifndef MOE_C_TOOLS_H
#define MOE_C_TOOLS_H

#ifdef __cplusplus
extern "C" {
#endif

// Each function is the `main` of one tool. They use LLVM's global command
// line, so a process calls at most one of them, once.

int moeOptMain(int argc, char **argv);
int moeLspServerMain(int argc, char **argv);
int moeCompileMain(int argc, char **argv);
int moeRunMain(int argc, char **argv);

#ifdef __cplusplus
}
#endif

#endif // MOE_C_TOOLS_H
