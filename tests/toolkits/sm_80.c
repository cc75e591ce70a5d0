/* Makes a later GPU say that it is an sm_80, and gives its driver that chip's PTX to translate. */
#include "kernels/backends/gpu/vendor.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's --wrap names
__typeof__(cuDeviceGetAttribute) __real_cuDeviceGetAttribute, __wrap_cuDeviceGetAttribute;
__typeof__(nvrtcGetCUBINSize) __wrap_nvrtcGetCUBINSize;
__typeof__(nvrtcGetCUBIN) __wrap_nvrtcGetCUBIN;

CUresult __wrap_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    CUresult result = __real_cuDeviceGetAttribute(value, attribute, device);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = 8;
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = 0;
    return result;
}

nvrtcResult __wrap_nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
    return nvrtcGetPTXSize(program, size);
}

nvrtcResult __wrap_nvrtcGetCUBIN(nvrtcProgram program, char *binary) {
    return nvrtcGetPTX(program, binary);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
