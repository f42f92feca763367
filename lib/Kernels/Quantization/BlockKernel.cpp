//===- BlockKernel.cpp - One pass over a blocked tensor -------------------===//

#include "BlockKernel.h"

#include "moe/Kernels/Formats.h"

#include <limits>
#include <numeric>

using namespace mlir;
using namespace mlir::moe;
using namespace mlir::moe::kernels;

namespace {
/// A chunk with its floats, or with what its codes stand for.
struct LoadedChunk : Chunk {
  SmallVector<F32> values;
};
using Batch = SmallVector<LoadedChunk, 4>;

class BlockKernel : public PieceKernel {
public:
  BlockKernel(Host &host, const BlockPass &pass, const PiecePlan &plan)
      : PieceKernel(host, pass.name, pass.grid, plan), pass(pass),
        format(pass.result.format), length(plan.chunkLength),
        input(capture(pass.input)), output(capture(pass.output)),
        codes(capture(pass.result.codes)), scales(capture(pass.result.scales)),
        zeroPoints(capture(pass.result.zeroPoints)),
        offsets(capture(pass.offsets)) {}

  void emit();

private:
  /// A piece, and its elements if they fit the registers.
  struct Work : Piece {
    Batch held;
  };
  void visit(const Work &work, function_ref<void(const Batch &)> body);

  // Groups
  I32 reduceOffsets(Reduction kind, function_ref<I32(I32, I32)> map);
  I32 findGroup(I32 row);
  Pred isGrouped(I32 row) const { return offsets ? row < groupsEnd : true; }

  // Elements
  I64 getIndex(const Chunk &chunk) const {
    return widen(chunk.row) * grid.columns + widen(chunk.column);
  }
  /// Returns where the chunk's codes are, and how many integers they make.
  std::pair<Ptr, int> locateCodes(const Chunk &chunk);
  Batch load(ArrayRef<Chunk> chunks);
  SmallVector<F32> loadFloats(const Chunk &chunk);
  SmallVector<F32> loadCodes(const Chunk &chunk);
  void store(const LoadedChunk &chunk, const BlockScale &scale);
  void storeNibble(const Chunk &chunk, I32 byte);

  // Parameters
  I32 getMatrixIndex(const Piece &piece, Buffer parameter);
  F32 loadGlobalScale(const Piece &piece);
  BlockScale loadBlockScale(const Piece &piece);
  ValueBounds findRange(const Work &work);
  BlockScale computeBlockScale(const Work &work);
  void storeParameters(const Piece &piece, const BlockScale &scale);

  const BlockPass &pass;
  const FormatAttr format;
  const int length;
  const Ptr input, output, codes, scales, zeroPoints, offsets;
  /// The first row in no group.
  I32 groupsEnd = 0;
};
} // namespace

static int64_t getRank(Buffer buffer) { return buffer.getType().getRank(); }

static SmallVector<F32> zeroUnless(Pred condition, ArrayRef<F32> values) {
  return llvm::map_to_vector(values,
                             [&](F32 x) { return select(condition, x, 0); });
}

//===----------------------------------------------------------------------===//
// Groups
//===----------------------------------------------------------------------===//

/// Reduces `map(group, offsets[group])` over all groups, a warp at a time.
I32 BlockKernel::reduceOffsets(Reduction kind,
                               function_ref<I32(I32, I32)> map) {
  int64_t count = getRowLength(pass.offsets);
  SmallVector<I32> values;
  for (int64_t first = 0; first < count; first += kWarpSize) {
    I32 group = min(lane + first, count - 1);
    values.push_back(map(group, (offsets + group).loadInt()));
  }
  return reduceWarp(*this, kind, reduceThread<I32>(kind, values));
}

/// The lanes hold a few neighbouring rows, and search for each together.
I32 BlockKernel::findGroup(I32 row) {
  I32 last = getRowLength(pass.offsets) - 1;
  Var<I32> found(*this, 0);
  I32 begin = reduceWarp(*this, Reduction::Min, row);
  loop(begin, reduceWarp(*this, Reduction::Max, row) + 1, 1, [&](I32 sought) {
    I32 first = reduceOffsets(Reduction::Min, [&](I32 group, I32 end) {
      return select(sought < end, group, last);
    });
    found = select(row == sought, first, *found);
  });
  return *found;
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

std::pair<Ptr, int> BlockKernel::locateCodes(const Chunk &chunk) {
  int bits = std::max<int>(length * format.getBitWidth(), 8);
  Ptr first = codes + getIndex(chunk) / (format.isPacked() ? 2 : 1);
  return {first.as(getIntegerType(std::min(bits, 32))), std::max(bits / 32, 1)};
}

SmallVector<F32> BlockKernel::loadFloats(const Chunk &chunk) {
  I32 row = chunk.row, column = chunk.column;
  Pred exists = pass.skipsUngroupedRows ? true : isGrouped(row);
  if (pass.sourceRows) {
    row = (capture(pass.sourceRows) + row).loadInt();
    Pred isValid =
        inRange(row, captureCount(getHost().getRowCount(pass.input)));
    row = select(isValid, row, 0);
    exists = exists & isValid;
  }
  // What is not needed may as well come from the cache.
  if (!pass.isSmall)
    row = select(isGrouped(chunk.row), row, 0);
  int64_t columns = getRowLength(pass.input);
  if (columns < grid.columns) {
    exists = exists & (column < columns);
    column = min(column, columns - length);
  }
  Ptr first = input + (widen(row) * columns + widen(column));
  return zeroUnless(exists, first.loadFloats(length));
}

SmallVector<F32> BlockKernel::loadCodes(const Chunk &chunk) {
  auto [address, count] = locateCodes(chunk);
  SmallVector<I32> words = address.loadInts(count);
  if (length > 1 || !format.isPacked())
    return decodeCodes(*this, format, words, length);
  SmallVector<F32> pair = decodeCodes(*this, format, words, 2);
  return {select(chunk.column % 2 == 0, pair[0], pair[1])};
}

Batch BlockKernel::load(ArrayRef<Chunk> chunks) {
  Batch batch;
  for (const Chunk &chunk : chunks)
    batch.push_back({chunk, input ? loadFloats(chunk) : loadCodes(chunk)});
  return batch;
}

/// Both halves of `byte` hold the code.
void BlockKernel::storeNibble(const Chunk &chunk, I32 byte) {
  Ptr address = locateCodes(chunk).first;
  when(chunk.column % 2 == int(pass.mergesOddColumns), [&] {
    int even = format.getPacking() == Packing::HighFirst ? 0xF0 : 0x0F;
    if (pass.mergesOddColumns)
      byte = (address.loadInts(1).front() & even) | (byte & ~even);
    address.storeInts(byte);
  });
}

void BlockKernel::store(const LoadedChunk &chunk, const BlockScale &scale) {
  SmallVector<F32> values = chunk.values;
  bool isNibble = length == 1 && format.isPacked();
  SmallVector<I32> words;
  if (input) {
    if (isNibble)
      values.push_back(chunk.values.front());
    words = scale.quantize(*this, values);
  }
  if (output) {
    if (input)
      values = decodeCodes(*this, format, words, length);
    values = scale.dequantize(values);
    if (!pass.skipsUngroupedRows)
      values = zeroUnless(isGrouped(chunk.row), values);
  }
  when(chunk.isReal, [&] {
    if (output)
      (output + getIndex(chunk)).storeFloats(values);
    else if (isNibble)
      storeNibble(chunk, words.front());
    else
      locateCodes(chunk).first.storeInts(words);
  });
}

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

/// Returns the piece's place in a parameter that is per matrix.
I32 BlockKernel::getMatrixIndex(const Piece &piece, Buffer parameter) {
  if (getRank(parameter) == 0)
    return 0;
  if (!pass.hasExperts)
    return piece.part;
  I32 expert = offsets ? findGroup(piece.row) : piece.matrix;
  return getRank(parameter) == 1 ? expert : expert * grid.parts + piece.part;
}

F32 BlockKernel::loadGlobalScale(const Piece &piece) {
  Buffer global = pass.result.globalScale;
  return global ? (capture(global) + getMatrixIndex(piece, global)).loadFloat()
                : 1;
}

BlockScale BlockKernel::loadBlockScale(const Piece &piece) {
  auto locate = [&](Buffer parameter) {
    return format.isPerTensor() && getRank(parameter) < 2
               ? widen(getMatrixIndex(piece, parameter))
               : piece.block;
  };
  BlockScale scale = {format, loadScale(*this, format.getScaleType(),
                                        scales + locate(pass.result.scales))};
  if (zeroPoints)
    scale.zeroPoint = (zeroPoints + locate(pass.result.zeroPoints)).loadFloat();
  scale.globalScale = loadGlobalScale(piece);
  return scale;
}

ValueBounds BlockKernel::findRange(const Work &work) {
  if (pass.knownRanges) {
    int count = getFloatsPerRange(format);
    Ptr ranges = capture(pass.knownRanges).as(getF32Type());
    SmallVector<F32> bounds = (ranges + work.block * count).loadFloats(count);
    return {bounds.front(), bounds.back()};
  }
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  bool isSigned = format.getZeroPoint();
  Var<F32> high(*this, -kInfinity), low(*this, kInfinity);
  visit(work, [&](const Batch &batch) {
    SmallVector<F32> values;
    for (const LoadedChunk &chunk : batch)
      for (F32 x : chunk.values)
        values.push_back(isSigned ? x : abs(x));
    high = max(*high, reduceThread<F32>(Reduction::Max, values));
    if (isSigned)
      low = min(*low, reduceThread<F32>(Reduction::Min, values));
  });
  auto finish = [&](Reduction kind, F32 bound) {
    return select(work.height > 0, reduceTeam(kind, bound), 0);
  };
  return {finish(Reduction::Max, *high),
          isSigned ? finish(Reduction::Min, *low) : 0};
}

BlockScale BlockKernel::computeBlockScale(const Work &work) {
  F32 globalScale = loadGlobalScale(work);
  return BlockScale::compute(*this, format, pass.floatType, findRange(work),
                             globalScale);
}

void BlockKernel::storeParameters(const Piece &piece, const BlockScale &scale) {
  // Many pieces have the same parameters if those are known from ranges.
  Pred isFirst = true;
  if (pass.knownRanges)
    isFirst = (piece.index == 0) & (format.isRowWise() ? true : piece.row == 0);
  when(leadsTeam() & piece.isReal & isFirst, [&] {
    if (scales)
      storeScale(*this, format.getScaleType(), scales + piece.scale,
                 scale.scale);
    if (zeroPoints)
      (zeroPoints + piece.scale).storeFloat(scale.zeroPoint);
    if (!pass.foundRanges)
      return;
    I64 index =
        plan.takesWholeBlocks()
            ? piece.block
            : widen(piece.row) * grid.getScaleColumns() + widen(piece.index);
    int count = getFloatsPerRange(format);
    F32 bounds[] = {scale.range->high, scale.range->low};
    (capture(pass.foundRanges) + index * count)
        .storeFloats(ArrayRef(bounds, count));
  });
  if (plan.cut == Cut::SwizzledBlocks)
    when(leadsTeam() & piece.hasScale & !piece.isReal, [&] {
      Type bits = getIntegerType(format.getScaleType().getIntOrFloatBitWidth());
      (scales + piece.scale).as(bits).storeInts(I32(0));
    });
}

//===----------------------------------------------------------------------===//
// The kernel
//===----------------------------------------------------------------------===//

void BlockKernel::visit(const Work &work,
                        function_ref<void(const Batch &)> body) {
  if (plan.fitsRegisters)
    body(work.held);
  else
    forEachBatch(work, [&](ArrayRef<Chunk> chunks) { body(load(chunks)); });
}

void BlockKernel::emit() {
  releaseNextKernel();
  SmallVector<Piece, 4> pieces = getPieces();
  if (pass.runsBeside)
    runBesidePreviousKernel();
  else
    waitForPreviousKernel();
  if (offsets)
    groupsEnd =
        reduceOffsets(Reduction::Max, [](I32, I32 end) { return max(end, 0); });

  // No load may follow a store, or it would wait for all that precedes that.
  SmallVector<Work, 4> works;
  for (Piece &piece : pieces) {
    if (offsets && pass.skipsUngroupedRows) {
      if (piece.height.getLiteral() == 1 && plan.fitsRegisters)
        piece.isReal = piece.isReal & isGrouped(piece.row);
      else
        piece.height = min(piece.height, groupsEnd - piece.row);
    }
    works.push_back(
        {piece, plan.fitsRegisters ? load(getChunks(piece)) : Batch()});
  }
  auto blocks = llvm::map_to_vector<4>(works, [&](const Work &work) {
    return pass.hasGivenScales ? loadBlockScale(work) : computeBlockScale(work);
  });

  for (size_t i : llvm::seq(works.size())) {
    if (output || codes)
      visit(works[i], [&](const Batch &batch) {
        for (const LoadedChunk &chunk : batch)
          store(chunk, blocks[i]);
      });
    if (!pass.hasGivenScales)
      storeParameters(works[i], blocks[i]);
  }
  launch();
}

void kernels::launchBlockPass(Host &host, const BlockPass &pass) {
  Buffer floats = pass.output ? pass.output : pass.input;
  int elementBytes = getByteWidth(floats.getType().getElementType());
  int chunkBytes = getChunkBytes(bool(pass.output));
  int maxLength = chunkBytes / elementBytes;
  if (pass.input)
    maxLength = std::gcd<int64_t>(maxLength, getRowLength(pass.input));
  int load = pass.isSmall ? 1 : 4 * kVectorBytes / chunkBytes;
  PiecePlan plan(pass.grid, pass.cut, maxLength, load);
  BlockKernel(host, pass, plan).emit();

  bool storesCodes = pass.result.codes && !pass.output;
  if (storesCodes && pass.result.format.isPacked() && plan.chunkLength == 1) {
    BlockPass odd = pass;
    odd.mergesOddColumns = true;
    odd.runsBeside = false; // It reads what the kernel before it wrote.
    BlockKernel(host, odd, plan).emit();
  }
}
