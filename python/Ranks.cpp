//===- Ranks.cpp - Python binding of communicators ------------------------===//

#include "Native.h"

#include "moe/Runtime/Communicator.h"

#include <nanobind/stl/vector.h>

#include <cstring>
#include <utility>
#include <vector>

using namespace moe::python;

static nb::object viewMemory(void *data, size_t size) {
  return nb::steal(PyMemoryView_FromMemory(
      static_cast<char *>(data), static_cast<Py_ssize_t>(size), PyBUF_WRITE));
}

template <typename Call>
static MoeStatus callEngine(Call call) {
  nb::gil_scoped_acquire acquire;
  try {
    call();
    return MOE_STATUS_SUCCESS;
  } catch (nb::python_error &error) {
    return moeSetLastError(MOE_STATUS_COMMUNICATION_ERROR,
                           nb::repr(error.value()).c_str());
  }
}

/// `object` has the methods `exchange` and `all_reduce`.
static MoeEngine makeEngine(nb::handle object) {
  auto exchange = [](void *state, const MoeTransfer *transfers, size_t count) {
    return callEngine([&] {
      nb::list list;
      for (const MoeTransfer *t = transfers; t != transfers + count; ++t)
        list.append(nb::make_tuple(viewMemory(t->data, t->size), t->peer,
                                   t->isSend != 0));
      nb::handle(static_cast<PyObject *>(state)).attr("exchange")(list);
    });
  };
  auto allReduce = [](void *state, void *data, size_t count, MoeDType dtype) {
    return callEngine([&] {
      nb::handle(static_cast<PyObject *>(state))
          .attr("all_reduce")(viewMemory(data, count * moeDTypeGetSize(dtype)),
                              moeDTypeGetName(dtype));
    });
  };
  return {object.ptr(), exchange, allReduce};
}

namespace {
/// Destroying one is collective, so only `close` does, and never the garbage
/// collector.
struct Communicator {
  template <typename Create>
  static Communicator create(Create create) {
    Communicator result;
    check(callWithoutGIL([&] { return create(&result.handle); }));
    return result;
  }

  MoeCommunicator *get() const {
    if (!handle)
      throw nb::value_error("the communicator is closed");
    return handle;
  }

  MoeCommunicator *handle = nullptr;
  nb::object engine;
};
} // namespace

static void defineFactories(nb::class_<Communicator> &type) {
  type.def_static("make_nccl_id", [] {
    MoeNCCLId id;
    check(moeMakeNCCLId(&id));
    return nb::bytes(id.bytes, sizeof(id.bytes));
  });
  type.def_static("nccl", [](const nb::bytes &bytes, int32_t index,
                             int32_t numRanks, int32_t device, double timeout) {
    MoeNCCLId id;
    if (bytes.size() != sizeof(id.bytes))
      throw nb::value_error("this is not an id of NCCL's");
    std::memcpy(id.bytes, bytes.data(), bytes.size());
    return Communicator::create([&](MoeCommunicator **created) {
      return moeCommunicatorCreateNCCL(&id, index, numRanks, device, timeout,
                                       created);
    });
  });
  // An empty group stands for the world.
  type.def_static("mpi", [](const std::vector<int32_t> &group, double timeout) {
    return Communicator::create([&](MoeCommunicator **created) {
      return moeCommunicatorCreateMPI(group.empty() ? nullptr : group.data(),
                                      static_cast<int32_t>(group.size()),
                                      timeout, created);
    });
  });
  type.def_static("custom", [](nb::handle object, int32_t index,
                               int32_t numRanks) {
    MoeEngine engine = makeEngine(object);
    Communicator result = Communicator::create([&](MoeCommunicator **created) {
      return moeCommunicatorCreate(&engine, index, numRanks, created);
    });
    result.engine = nb::borrow(object);
    return result;
  });
}

/// Returns whether the function splits tokens and needs their counts, and the
/// ranges of its shards.
static nb::tuple describePartition(const Function &function) {
  if (!moeFunctionGetPartition(function.function))
    throw nb::value_error("the function has no collectives");
  const MoePartition &partition = *moeFunctionGetPartition(function.function);
  nb::list ranges;
  for (int32_t i = 0; i < partition.numRanges; ++i) {
    auto [input, axis, begin, end] = partition.ranges[i];
    ranges.append(nb::make_tuple(input, axis, begin, end));
  }
  return nb::make_tuple(partition.splitsTokens != 0,
                        partition.needsTokenCounts != 0, ranges);
}

void moe::python::defineCommunicator(nb::module_ &module) {
  nb::class_<Communicator> type(module, "Communicator");
  defineFactories(type);
  type.def_prop_ro("index", [](const Communicator &self) {
    return moeCommunicatorGetIndex(self.get());
  });
  type.def_prop_ro("num_ranks", [](const Communicator &self) {
    return moeCommunicatorGetNumRanks(self.get());
  });
  type.def_prop_ro("traffic", [](const Communicator &self) {
    auto [sent, received, reduced] = moeCommunicatorGetTraffic(self.get());
    return nb::make_tuple(sent, received, reduced);
  });
  type.def("check_open", [](const Communicator &self) { self.get(); });
  type.def("close", [](Communicator &self) {
    MoeCommunicator *handle = std::exchange(self.handle, nullptr);
    nb::gil_scoped_release release;
    moeCommunicatorDestroy(handle);
  });
  type.def("wait",
           [](const Communicator &self, uintptr_t stream, double timeout) {
             MoeCommunicator *handle = self.get();
             check(callWithoutGIL([&] {
               return moeCommunicatorWait(
                   handle, reinterpret_cast<void *>(stream), timeout);
             }));
           });
  type.def("set_token_counts", [](const Communicator &self,
                                  const std::vector<int64_t> &counts) {
    check(moeCommunicatorSetTokenCounts(self.get(), counts.data(),
                                        static_cast<int32_t>(counts.size())));
  });
  type.def(
      "connect",
      [](const Communicator &self, const Function &function) {
        MoeCommunicator *handle = self.get();
        Function connected = {};
        check(callWithoutGIL([&] {
          return moeFunctionConnect(function.function, handle,
                                    &connected.function);
        }));
        return connected;
      },
      nb::keep_alive<0, 2>());
  type.def_static("describe", describePartition);
  type.def("share_sizes", [](const Communicator &self, const Function &function,
                             const std::vector<const Tensor *> &inputs) {
    self.get();
    std::vector<MoeTensor> views;
    for (const Tensor *input : inputs)
      views.push_back(input->view);
    check(callWithoutGIL([&] {
      return moeFunctionShareSizes(function.function, views.data(),
                                   static_cast<int32_t>(views.size()));
    }));
  });
}
