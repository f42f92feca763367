//===- Pipeline.h - C API for running passes ----------------------*- C -*-===//
//
// Modules go in and out as text or bytecode, so the caller needs no MLIR, and
// may have another.
//
//===----------------------------------------------------------------------===//

#ifndef MOE_C_PIPELINE_H
#define MOE_C_PIPELINE_H

#include "moe/Runtime/Status.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum MoeModuleFormat {
  MOE_MODULE_TEXT = 0,
  /// Unlike text, this keeps the locations in the source.
  MOE_MODULE_BYTECODE = 1,
} MoeModuleFormat;

/// A module as text or bytecode. It is immutable, and owns what it hands out.
typedef struct MoeModule MoeModule;

/// Runs `pipeline` on `sourceSize` bytes of MLIR text or bytecode. Thread-safe.
///
/// `pipeline` lists any of moe-opt's passes, such as "moe-fuse,func.func(cse)".
/// If it is null or empty the source is only verified and converted.
/// `sourceName` is the file name in diagnostics, and may be null.
///
/// On failure `*module` is null and moeGetLastError says why. The status is
/// MOE_STATUS_INVALID_ARGUMENT for a bad pipeline or format, and
/// MOE_STATUS_COMPILE_ERROR for bad source or a pass that fails.
MOE_EXPORT MoeStatus moeRunPipeline(const char *source, size_t sourceSize,
                                    const char *sourceName,
                                    const char *pipeline,
                                    MoeModuleFormat format, MoeModule **module);

/// Accepts null.
MOE_EXPORT void moeModuleDestroy(MoeModule *module);

/// Returns the text or bytecode. A zero byte follows it.
MOE_EXPORT const char *moeModuleGetData(const MoeModule *module);

MOE_EXPORT size_t moeModuleGetSize(const MoeModule *module);

/// Returns the warnings and remarks of the passes, or "".
MOE_EXPORT const char *moeModuleGetDiagnostics(const MoeModule *module);

#ifdef __cplusplus
}
#endif

#endif // MOE_C_PIPELINE_H
