# What `cmake --install` installs, and where.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS cxd cxctl)
file(RELATIVE_PATH programs_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(cxctl PROPERTIES INSTALL_RPATH $ORIGIN/${programs_to_libraries})

# cxd looks in ../lib/cxd from its own folder, whatever the folder of libraries is called.
cmake_path(SET module_dir NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib/cxd)
foreach(module ${CXD_MODULES})
  if(TARGET ${module})
    install(TARGETS ${module} DESTINATION ${module_dir})
  endif()
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cxclient)
install(TARGETS cxclient EXPORT cxclient INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ../client/include/cxclient.h TYPE INCLUDE)
install(EXPORT cxclient NAMESPACE cxclient:: FILE cxclientConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(cxclientConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cxclientConfigVersion.cmake DESTINATION ${package_dir})

if(TARGET cxmpi)
  install(TARGETS cxmpi)
  set_target_properties(cxmpi PROPERTIES INSTALL_RPATH $ORIGIN)
  install(FILES ../client/mpi/include/cxmpi.h TYPE INCLUDE)
endif()
install(CODE "set(has_cxmpi $<TARGET_EXISTS:cxmpi>)")

install(FILES systemd/cxd.socket systemd/cxd-nvidia.service DESTINATION lib/systemd/system)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME cxd.conf)
# Unlike lib, systemd searches share under ~/.local too.
install(FILES systemd/user/cxd.socket DESTINATION share/systemd/user)

install(FILES completions/cxctl.bash RENAME cxctl
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completions/_cxctl DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

foreach(name PROJECT_VERSION CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR
             CMAKE_INSTALL_SYSCONFDIR)
  install(CODE "set(${name} [[${${name}}]])")
endforeach()
install(SCRIPT install_with_prefix.cmake)

add_subdirectory(man)
