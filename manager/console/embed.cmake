# cmake -DDIST=folder -DSOURCE=file -P embed.cmake writes C++ that holds the folder's files.
file(GLOB_RECURSE files RELATIVE ${DIST} ${DIST}/*)
foreach(file IN LISTS files)
  # ccache does not know #embed, so each array's name changes with its content.
  file(SHA1 ${DIST}/${file} sum)
  string(MAKE_C_IDENTIFIER "k_${file}_${sum}" name)
  string(APPEND arrays "const unsigned char ${name}[] = {\n#embed \"${DIST}/${file}\"\n};\n")
  string(APPEND entries "    {\"/${file}\", ${name}},\n")
endforeach()
file(WRITE ${SOURCE} "#include \"manager/kubectl/console/assets.h\"
namespace kferry::kubectl::console {
namespace {
${arrays}const Asset kAssets[] = {
${entries}};
}
std::span<const Asset> assets() { return kAssets; }
}
")
