# cleave_embed(FILE) makes generated/FILE.inc, which holds the file's text as a C++ string literal.
function(cleave_embed file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  file(READ ${PROJECT_SOURCE_DIR}/${file} text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${file}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
endfunction()
