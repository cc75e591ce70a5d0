# The modules for NVIDIA's GPUs.
if(CXD_CUDA)
  find_package(CUDAToolkit QUIET)
endif()
if(NOT TARGET CUDA::nvrtc OR NOT TARGET CUDA::cufft OR NOT TARGET CUDA::cuda_driver)
  message(STATUS "No CUDA toolkit in use: leaving out the CUDA module")
  return()
endif()
if(CUDAToolkit_VERSION VERSION_LESS 12.0)
  message(WARNING "CUDA ${CUDAToolkit_VERSION} is older than 12.0: leaving out the CUDA module")
  return()
endif()

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(cuda_headers INTERFACE CUDA::nvrtc) # which the emulator keeps
gpu_objects(cuda)
target_sources(cuda_objects PRIVATE cublas.c cufft.c)

gpu_module(cuda_module lib/cxd/cuda.so ${CUDAToolkit_LIBRARY_DIR}
           cuda_objects CUDA::cuda_driver CUDA::cufft)
add_library(cuda_inspecting OBJECT inspector.c usage_nvidia.c)
target_link_libraries(cuda_inspecting PUBLIC cuda_compiling)
gpu_module(cuda_compiler lib/cxd/cuda-compiler.so ${CUDAToolkit_LIBRARY_DIR} cuda_inspecting)
gpu_probe(cuda_probe lib/cxd/nvrtc-probe ${CUDAToolkit_LIBRARY_DIR} cuda_compiling)
