# What `cmake --install` installs, and the .deb that `cpack` makes of it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Cleave)
set(data_folder ${CMAKE_INSTALL_DATADIR}/cleave)
set(docs_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/cleave)

target_include_directories(cleave_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(cleave_shared INTERFACE
  $<INSTALL_INTERFACE:CLEAVE_WORKER_BINARY="$<INSTALL_PREFIX>/${CMAKE_INSTALL_BINDIR}/cleave">)

install(TARGETS cleave)
install(TARGETS cleave_shared EXPORT Cleave)
install(DIRECTORY include/cleave TYPE INCLUDE)

# The library's own dependencies are private, so its users have nothing else to find.
install(EXPORT Cleave NAMESPACE Cleave:: FILE CleaveConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(CleaveConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/CleaveConfigVersion.cmake DESTINATION ${package_folder})

# Slim systems drop share/doc, so the examples live outside it. The docs reach them through a link.
install(DIRECTORY examples DESTINATION ${data_folder} PATTERN build EXCLUDE)
install(DIRECTORY docs DESTINATION ${docs_folder})
file(CREATE_LINK ../../cleave/examples ${PROJECT_BINARY_DIR}/generated/examples SYMBOLIC)
install(FILES README.md CHANGELOG.md ${PROJECT_BINARY_DIR}/generated/examples DESTINATION ${docs_folder})

# The command writes its own manual page. With `-n`, gzip stores no time, so the package is reproducible.
set(manual_page ${PROJECT_BINARY_DIR}/generated/cleave.1)
add_custom_command(OUTPUT ${manual_page}.gz DEPENDS cleave COMMENT "Writing the manual page" VERBATIM
  COMMAND cleave manual > ${manual_page}
  COMMAND gzip -9 -n -f ${manual_page})
add_custom_target(manual_page ALL DEPENDS ${manual_page}.gz)
install(FILES ${manual_page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

install(DIRECTORY editors DESTINATION ${data_folder})
install(FILES cli/shells/cleave.bash DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions RENAME cleave)
install(FILES cli/shells/cleave.fish DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/fish/vendor_completions.d)
# Debian's zsh has a folder of its own under /usr. The prefix is known only while installing.
install(CODE [[
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES "/usr$")
    set(zsh_folder vendor-completions)
  endif()
]])
install(FILES cli/shells/cleave.zsh DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/zsh/\${zsh_folder} RENAME _cleave)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT Cleave)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Cleave shards a job, compiles it to native code and runs it as several
processes. The output is the same bytes at any shard count. This package
has the command, the C++ library, the manual, the examples, completion
for shells and a grammar for editors.")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Every job is compiled with cc. Those that use s3:// or https:// load libcurl and expat, which nothing links, and trust
# the system's certificates. Pictures of plans need dot, and --hosts needs ssh.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc, libc6-dev, libcurl4 (>= 7.88), libexpat1, ca-certificates")
# Those that use kafka:// load librdkafka.
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", librdkafka1 (>= 2.0.2)")
# A codec of files or of Parquet pages is loaded by a job that meets it.
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libisal2, libzstd1, libbz2-1.0, liblzma5, liblz4-1, libbrotli1")
# The launcher of a job that names a time zone loads its rules.
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libcctz2, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS graphviz)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS openssh-client)
include(CPack)
