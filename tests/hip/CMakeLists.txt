# One more build of the HIP sources, which only tests use.
if(NOT TARGET hip_objects)
  return()
endif()

# The back end for HIP's NVIDIA platform, which runs on an NVIDIA card. It shares CUDA's context and
# faults, so it is built on demand, where cxd does not look unless `module_dir` says so.
set(header hip/nvidia_detail/nvidia_hip_runtime_api.h)
if(NOT TARGET cuda_objects OR NOT EXISTS ${HIP_INCLUDE_DIR}/${header})
  return()
endif()

# CUDA 13 has changed three calls and dropped some properties. cxd uses none of them.
file(READ ${HIP_INCLUDE_DIR}/${header} text)
string(REGEX REPLACE "(cudaMemAdvise|cudaMemPrefetchAsync|cuCtxCreate)\\(" "NOT_CALLED(" text "${text}")
set(dropped clockRate memoryClockRate computeMode kernelExecTimeoutEnabled maxTexture1DLinear
            cooperativeMultiDeviceLaunch)
list(JOIN dropped "|" dropped)
string(REGEX REPLACE "cdprop\\.(${dropped})" "(int){0}" text "${text}")
string(REPLACE cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrMax text "${text}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/patched.h "#define NOT_CALLED(...) 1\n${text}")
configure_file(${CMAKE_CURRENT_BINARY_DIR}/patched.h ${header} COPYONLY)

add_library(hip_nvidia_headers INTERFACE)
target_compile_definitions(hip_nvidia_headers INTERFACE GPU_HIP __HIP_PLATFORM_NVIDIA__)
target_include_directories(hip_nvidia_headers SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}
                           ${HIP_INCLUDE_DIR} ${VKFFT_INCLUDE_DIR})
target_link_libraries(hip_nvidia_headers INTERFACE cuda_headers)
gpu_objects(hip_nvidia)
vkfft_objects(hip_nvidia)
gpu_module(hip_nvidia tests/hip_nvidia/hip.so ${CUDAToolkit_LIBRARY_DIR}
           hip_nvidia_objects hip_nvidia_compiling hip_nvidia_fft CUDA::cuda_driver CUDA::cudart)
set_target_properties(hip_nvidia hip_nvidia_compiling hip_nvidia_objects hip_nvidia_fft
                      PROPERTIES EXPORT_COMPILE_COMMANDS OFF EXCLUDE_FROM_ALL ON)
link_modules(tests/hip_nvidia lib/cxd/cuda.so lib/cxd/cuda-compiler.so lib/cxd/nvrtc-probe)
