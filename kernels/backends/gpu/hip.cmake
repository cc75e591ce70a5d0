# The modules for AMD's GPUs, on Debian's ROCm or on AMD's own.
if(NOT CXD_HIP)
  return()
endif()
set(rocm HINTS ENV ROCM_PATH /opt/rocm)
find_path(HIP_INCLUDE_DIR hip/hiprtc.h ${rocm} PATH_SUFFIXES include)
find_path(COMGR_INCLUDE_DIR amd_comgr.h ${rocm} PATH_SUFFIXES amd_comgr include/amd_comgr include)
find_path(VKFFT_INCLUDE_DIR vkFFT.h PATH_SUFFIXES vkFFT)
find_library(HIP_LIBRARY amdhip64 ${rocm} PATH_SUFFIXES lib)
find_library(COMGR_LIBRARY amd_comgr ${rocm} PATH_SUFFIXES lib)
# Early releases have hipRTC within their one library.
find_library(HIPRTC_LIBRARY NAMES hiprtc amdhip64 NAMES_PER_DIR ${rocm} PATH_SUFFIXES lib)
if(NOT (HIP_INCLUDE_DIR AND COMGR_INCLUDE_DIR AND VKFFT_INCLUDE_DIR AND HIP_LIBRARY
        AND COMGR_LIBRARY))
  message(STATUS "No ROCm with VkFFT in use: leaving out the HIP module")
  return()
endif()
file(READ ${HIP_INCLUDE_DIR}/hip/hip_version.h hip_version)
string(REGEX REPLACE ".*define HIP_VERSION_MAJOR ([0-9]+).*define HIP_VERSION_MINOR ([0-9]+).*"
       "\\1.\\2" hip_version "${hip_version}")
if(hip_version VERSION_LESS 5.2)
  message(WARNING "ROCm ${hip_version} is older than 5.2: leaving out the HIP module")
  return()
endif()

add_library(hip_headers INTERFACE)
target_compile_definitions(hip_headers INTERFACE GPU_HIP __HIP_PLATFORM_AMD__)
target_include_directories(hip_headers SYSTEM INTERFACE ${HIP_INCLUDE_DIR} ${COMGR_INCLUDE_DIR}
                                                        ${VKFFT_INCLUDE_DIR})
gpu_objects(hip)
if(TARGET cuda_objects) # clang-tidy would go through each file twice
  set_target_properties(hip_compiling hip_objects PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

# VkFFT's 30,000 lines only write kernels' source, and are slow to optimise.
function(vkfft_objects name)
  add_library(${name}_fft OBJECT ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/vkfft.c)
  target_compile_options(${name}_fft PRIVATE -O0 -g0 -U_FORTIFY_SOURCE)
  target_link_libraries(${name}_fft PRIVATE ${name}_headers)
endfunction()
vkfft_objects(hip)
add_library(hip_inspecting OBJECT inspector.c usage_amd.c)
target_link_libraries(hip_inspecting PUBLIC hip_compiling)

cmake_path(GET HIP_LIBRARY PARENT_PATH run_path)
if(run_path IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  set(run_path "")
endif()
gpu_module(hip_module lib/cxd/hip.so "${run_path}"
           hip_objects hip_compiling hip_fft ${HIP_LIBRARY} ${HIPRTC_LIBRARY} ${COMGR_LIBRARY})
gpu_module(hip_compiler lib/cxd/hip-compiler.so "${run_path}"
           hip_inspecting hip_compiling ${HIPRTC_LIBRARY} ${COMGR_LIBRARY})
gpu_probe(hip_probe lib/cxd/hiprtc-probe "${run_path}"
          hip_compiling ${HIPRTC_LIBRARY} ${COMGR_LIBRARY})
