//===- DeviceTest.cpp - Tests of the device helpers -----------------------===//

#include "moe/Runtime/Device.h"

#include "MockDriver.h"
#include "TestSupport.h"

TEST(DeviceTest, DescribesDevices) {
  int32_t count = 0;
  ASSERT_TRUE(succeeds(moeDeviceGetCount(&count)));
  EXPECT_EQ(count, 3);

  MoeDeviceInfo info;
  ASSERT_TRUE(succeeds(moeDeviceGetInfo(2, &info)));
  EXPECT_STREQ(info.name, "Mock 2");
  EXPECT_EQ(info.computeCapability, 80);
  EXPECT_EQ(info.multiprocessorCount, 114);
  EXPECT_TRUE(fails(moeDeviceGetInfo(3, &info), "there is no GPU 3"));
  EXPECT_TRUE(fails(moeDeviceGetInfo(0, nullptr), "'info' is null"));
}

TEST(DeviceTest, FillsAndCopiesWithoutACurrentContext) {
  void *memory = nullptr;
  char text[] = "abcd";
  ASSERT_TRUE(succeeds(moeDeviceAllocate(1, 4, &memory)));
  EXPECT_TRUE(succeeds(moeDeviceCopy(1, memory, text, 4, nullptr)));
  EXPECT_TRUE(succeeds(moeDeviceFill(1, memory, 'z', 2, nullptr)));
  EXPECT_TRUE(succeeds(moeDeviceCopy(1, text, memory, 4, nullptr)));
  EXPECT_TRUE(succeeds(moeDeviceFree(1, memory)));
  EXPECT_STREQ(text, "zzcd");

  CUcontext current = nullptr;
  cuCtxGetCurrent(&current);
  EXPECT_EQ(current, nullptr);
}

TEST(DeviceTest, AllocatesNothingOrTooMuch) {
  void *memory = &memory;
  EXPECT_TRUE(succeeds(moeDeviceAllocate(0, 0, &memory)));
  EXPECT_EQ(memory, nullptr);
  EXPECT_TRUE(succeeds(moeDeviceFree(0, memory)));
  EXPECT_TRUE(fails(moeDeviceAllocate(0, size_t(1) << 32, &memory),
                    "cannot allocate 4294967296 bytes",
                    MOE_STATUS_OUT_OF_MEMORY));
}

TEST(DeviceTest, TimingEndsItsCaptureAfterAFailure) {
  void *stream = nullptr;
  double seconds = 0;
  ASSERT_TRUE(succeeds(moeStreamCreate(0, &stream)));
  auto refuse = [](void *) {
    return moeSetLastError(MOE_STATUS_INVALID_ARGUMENT, "no work");
  };
  EXPECT_TRUE(
      fails(moeStreamTime(0, stream, refuse, nullptr, &seconds), "no work"));

  auto accept = [](void *) { return MOE_STATUS_SUCCESS; };
  EXPECT_TRUE(succeeds(moeStreamTime(0, stream, accept, nullptr, &seconds)));
  EXPECT_DOUBLE_EQ(seconds, 0.002);
  EXPECT_TRUE(succeeds(moeStreamDestroy(0, stream)));
}
