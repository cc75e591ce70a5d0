# What pip installs in the package cxclient besides Python: cxd, its modules, cxctl, and the
# libraries that they need. Their folders are those of `cmake --install`, where they look for them.
add_custom_target(wheel_contents)
add_dependencies(wheel_contents python_module)

# Unlike a run path, an RPATH serves the libraries' own libraries too.
function(carry target folder)
  add_dependencies(wheel_contents ${target})
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS ${target} DESTINATION cxclient/${folder})
  install(CODE "list(APPEND carried $<TARGET_FILE:${target}>)")
endfunction()

foreach(program cxd cxctl)
  carry(${program} bin)
  set_property(TARGET ${program} PROPERTY INSTALL_RPATH $ORIGIN/../lib)
  install(PROGRAMS launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${program})
endforeach()

# NVIDIA's wheels come before a toolkit. From CUDA 13 they share one folder.
set(nvidia_wheels cu13 cuda_nvrtc cufft cublas)
list(TRANSFORM nvidia_wheels REPLACE ".+" "$ORIGIN/../../../nvidia/\\0/lib")

foreach(module ${CXD_MODULES})
  if(TARGET ${module})
    carry(${module} lib/cxd)
    get_property(folders TARGET ${module} PROPERTY INSTALL_RPATH)
    if(module MATCHES "^cuda")
      set(folders ${nvidia_wheels} ${folders} /usr/local/cuda/lib64)
    endif()
    set_property(TARGET ${module} PROPERTY INSTALL_RPATH ${folders} $ORIGIN/..)
  endif()
endforeach()

install(CODE "set(loaded [[${BLIS}]])") # when first needed, so no file lists it
install(CODE "set(licences [[${SKBUILD_METADATA_DIR}/licenses/libraries]])")
install(SCRIPT libraries.cmake)
