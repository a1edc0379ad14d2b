# Turns descriptor_set.pb into C.
file(READ descriptor_set.pb hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE descriptor_set.c
     "#include \"rpc/services/descriptor_set.h\"\n"
     "static const uint8_t data[] = {${bytes}};\n"
     "const struct bytes descriptor_set = {data, sizeof data};\n")
