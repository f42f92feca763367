//===- BareContextTest.cpp - Each pass declares all that it needs ---------===//

#include "../Sources.h"
#include "moe/Compiler/Registration.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"
#include "gtest/gtest.h"

#include <set>

using namespace mlir;

namespace {

/// A pass with its options, and the module that it is to run on.
struct Step {
  std::string pass, source;
};

/// Calls a function before each pass.
struct BeforePass final : PassInstrumentation {
  using Callback = std::function<void(Pass *, Operation *)>;
  explicit BeforePass(Callback callback) : callback(std::move(callback)) {}
  void runBeforePass(Pass *pass, Operation *op) final { callback(pass, op); }
  Callback callback;
};

std::string print(Operation *op) {
  std::string text;
  llvm::raw_string_ostream(text) << *op;
  return text;
}

/// Returns the resulting module.
std::string run(const DialectRegistry &registry, const Step &step,
                BeforePass::Callback observe = nullptr) {
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  auto module = parseSourceString<ModuleOp>(step.source, &context);
  PassManager pm(&context, "builtin.module", PassManager::Nesting::Implicit);
  if (!module || failed(parsePassPipeline(step.pass, pm))) {
    ADD_FAILURE() << "cannot parse the pass or its input";
    return "";
  }

  // Loading a dialect later would race with a threaded pipeline.
  std::vector<Dialect *> declared;
  pm.addInstrumentation(
      std::make_unique<BeforePass>([&](Pass *pass, Operation *op) {
        if (declared.empty())
          declared = context.getLoadedDialects();
        if (observe)
          observe(pass, op);
      }));
  EXPECT_TRUE(succeeded(pm.run(*module)));
  EXPECT_EQ(context.getLoadedDialects(), declared);
  return print(*module);
}

/// The generated reference is the one list of all our passes.
std::set<std::string> getOurPasses() {
  std::set<std::string> names;
  std::string page = readSource("docs/passes.md");
  for (StringRef line : llvm::split(page, '\n'))
    if (line.consume_front("### `-"))
      names.insert(line.split('`').first.str());
  return names;
}

/// Gives each pass the input that it meets in the pipelines, if it is in one.
std::vector<Step> collectSteps(const DialectRegistry &registry,
                               const std::string &source) {
  const std::set<std::string> ours = getOurPasses();
  std::set<std::string> unseen = ours;
  std::vector<Step> steps;
  auto record = [&](Pass *pass, Operation *op) {
    if (!ours.count(pass->getArgument().str()))
      return;
    unseen.erase(pass->getArgument().str());
    std::string text;
    llvm::raw_string_ostream stream(text);
    pass->printAsTextualPipeline(stream);
    for (; op->getParentOp(); op = op->getParentOp())
      text = (op->getName().getStringRef() + "(" + text + ")").str();
    steps.push_back({text, print(op)});
  };
  run(registry, {"moe-lower-to-cpu", source}, record);
  run(registry, {"moe-lower-to-ptx{gemm-plan=rows:16}", source}, record);
  run(registry,
      {"moe-lower-to-cpu{partition={strategy=all-to-all rank=1 "
       "rank-group=0,1}}",
       source},
      record);
  for (const std::string &name : unseen)
    steps.push_back({name, source});
  return steps;
}

TEST(BareContextTest, EachPassDoesWhatItDoesInAFullContext) {
  moe::registerAllPasses();
  DialectRegistry full;
  moe::registerAllDialects(full);

  // It can parse the inputs, but has no interface models or translations.
  DialectRegistry bare;
  MLIRContext dialects(full, MLIRContext::Threading::DISABLED);
  for (StringRef name : full.getDialectNames())
    bare.insert(dialects.getOrLoadDialect(name)->getTypeID(), name,
                full.getDialectAllocator(name));

  ASSERT_FALSE(getOurPasses().empty());
  for (const Step &step :
       collectSteps(full, readSource("examples/decoder.mlir"))) {
    SCOPED_TRACE(step.pass);
    EXPECT_TRUE(run(bare, step) == run(full, step));
  }
}

} // namespace
