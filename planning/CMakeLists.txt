nodetide_library(planning "cluster;cost;fit;templates;scale_up;scale_up/origins;scale_down;scale_down/methods;scale_down/gates;scale_down/moves"
                 PUBLIC messages PRIVATE PkgConfig::RE2)
