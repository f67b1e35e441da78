nodetide_library(planning "cluster;fit;templates;scale_up;scale_up/origins;scale_down;scale_down/methods;scale_down/gates"
                 PUBLIC messages PRIVATE PkgConfig::RE2)
