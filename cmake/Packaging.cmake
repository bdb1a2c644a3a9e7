include(GNUInstallDirs)

# The launcher looks for the other two programs in its own folder, so all three are installed together.
install(TARGETS hive-launch hive-launch-proxy hive-launch-helper)
install(DIRECTORY containers/chart DESTINATION ${CMAKE_INSTALL_DATADIR}/hive-launch)
# The profile does not go into /etc/apparmor.d, because an AppArmor older than version 4 would fail to load it.
install(FILES packaging/hive-launch.apparmor backends.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/hive-launch)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# Installs what `hive-launch describe WHAT` prints.
function(hive_described what destination)
  cmake_path(GET destination PARENT_PATH folder)
  cmake_path(GET destination FILENAME name)
  add_custom_command(OUTPUT described.${what} COMMAND hive-launch describe ${what} >described.${what} DEPENDS hive-launch)
  add_custom_target(describe-${what} ALL DEPENDS described.${what})
  install(FILES ${PROJECT_BINARY_DIR}/described.${what} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endfunction()
hive_described(man man/man1/hive-launch.1)
hive_described(bash bash-completion/completions/hive-launch)
hive_described(zsh zsh/vendor-completions/_hive-launch)
hive_described(fish fish/vendor_completions.d/hive-launch.fish)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The hive-launch project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Starts coding agents inside a real boundary")
set(CPACK_PACKAGE_DESCRIPTION "A launcher for coding-agent CLIs, with a jail, hardened containers and a push broker.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "git, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bubblewrap, socat, podman")
include(CPack)
