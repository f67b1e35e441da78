nodetide_library(quota tools/quota PUBLIC edge PRIVATE text)
